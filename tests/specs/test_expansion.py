from pathlib import Path

import pytest

from crosspin.errors import BadInput
from crosspin.matrix.model import Axis, Matrix, MatrixFile
from crosspin.specs.expansion import Expansion
from crosspin.specs.lookup import locate

RELEASES = dict.fromkeys(["0.0.1", "0.0.2", "1.0.0", "1.0.1", "1.1.0", "1.1.1", "10.0.0"], "2024-01-01T00:00:00Z")


def expansion(name="main", factor="", cells=(), grid=True, **axis):
    axes = (Axis("acme", "acme", **axis),)
    file = MatrixFile(format=1, cutoff="2025-01-01", axes=axes, probes=(), factor=factor, cells=cells, grid=grid)
    return Expansion(Matrix(Path(f"matrix/{name}.toml"), file), lambda package: RELEASES)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"range": ">=1"}, ["acme10", "acme11", "acme10.0"]),
        ({"range": "<1"}, ["acme0.0.1", "acme0.0.2"]),
        ({"range": ">=1,<1.1.1"}, ["acme10", "acme1.1.0"]),
        ({"versions": ("1.1", "1.0.0"), "factor": "old"}, ["acme11-old", "acme1.0.0-old"]),
        ({"range": ">=1", "grid": False, "cells": ("ACME1.1", "acme11")}, ["acme11"]),
    ],
)
def test_the_cells_of_an_axis(settings, names):
    assert expansion(**settings).names() == names


def test_a_minor_means_its_last_patch_and_a_missing_one_offers_its_neighbours():
    assert expansion(range=">=1").versions("acme10") == {"acme": "1.0.1"}
    with pytest.raises(BadInput, match=r"did you mean acme11 or acme10\.0"):
        expansion(range=">=1").versions("acme15")


def test_a_range_without_a_release_is_refused():
    with pytest.raises(BadInput, match="no release of acme is within"):
        expansion(range=">=11").names()


def test_a_name_that_fits_two_matrices_needs_a_factor():
    one, other = expansion("one", range=">=1"), expansion("other", "old", range=">=1")
    assert locate("OLD_acme11", [one, other]) == (other.matrix, "acme11-old")
    with pytest.raises(BadInput, match=r"fits one\.toml and twin\.toml"):
        locate("acme11", [one, expansion("twin", range=">=1")])
