from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from crosspin.matrix.load import load_matrix
from crosspin.matrix.names import Choice, format_name, parse_name

MATRIX = load_matrix(Path(__file__).parents[2] / "matrix" / "coreml.toml")
VERSIONS = st.tuples(st.integers(0, 12), st.integers(0, 120), st.integers(0, 20)).map(
    lambda parts: Version(".".join(map(str, parts)))
)
CHOICES = VERSIONS.map(Choice.minor_of) | VERSIONS.map(lambda version: Choice(version, exact=True))


@given(st.fixed_dictionaries({"transformers": CHOICES, "diffusers": CHOICES}, optional={"coremltools": CHOICES}))
def test_a_name_reads_back_in_any_order_and_case(choices):
    name = format_name(choices, MATRIX)
    assert parse_name(name, MATRIX) == choices
    assert parse_name("_".join(reversed(name.upper().split("-"))), MATRIX) == choices


@pytest.mark.parametrize(
    ("factor", "version", "exact"),
    [("tf434", "4.34", False), ("tf50", "5.0", False), ("tf10.0", "10.0", False), ("tf4.35.0", "4.35.0", True)],
)
def test_what_a_factor_means(factor, version, exact):
    assert parse_name(f"{factor}-diffusers029", MATRIX)["transformers"] == Choice(Version(version), exact)


@pytest.mark.parametrize("name", ["tf434", "tf434-tf435-diffusers029", "tf4-diffusers029", "tf434-diffuser029", ""])
def test_a_malformed_name_is_refused(name):
    with pytest.raises(ValueError):
        parse_name(name, MATRIX)
