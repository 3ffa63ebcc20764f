import json

import numpy as np
import pytest

from crosspin.cell.compare import compare
from crosspin.cell.fixture import Probe


@pytest.fixture
def judge(tmp_path):
    """Returns the findings and the one check that a comparison logs."""

    def run(expected, actual, **bounds):
        compare(Probe("under-test", tmp_path), "output", expected, actual, **bounds)
        *findings, check = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
        return [event["finding"] for event in findings], check

    return run


def test_figures_have_three_significant_digits(judge):
    findings, check = judge([3, 0], [3, 1], max_relative_error=0.5)
    assert (findings, check["name"], check["status"], check["error"]) == ([], "output", "pass", "")
    assert check["figures"] == {"relative_error": 0.333, "cosine": 0.949}


@pytest.mark.parametrize(
    ("expected", "actual", "bounds", "status"),
    [
        ([1, 2], [2, 4], {"min_cosine": 0.999}, "pass"),
        ([1, 2], [2, 4], {"min_cosine": 0.999, "max_relative_error": 0.5}, "inaccurate"),
        ([1, 2], [-1, -2], {"min_cosine": 0}, "inaccurate"),
        ([1, 2], [1, 2], {"max_relative_error": 0}, "pass"),
        ([1, 2], [1, 2.001], {"max_relative_error": 0}, "inaccurate"),
        ([1], [1.10004], {"max_relative_error": 0.1}, "inaccurate"),  # the rounded figure would pass
        ([0, 0], [0, 0], {"min_cosine": 1, "max_relative_error": 0}, "pass"),
        ([1, 2], [0, 0], {"min_cosine": 0.5}, "inaccurate"),
        ([0, 0], [1, 2], {"max_relative_error": 0.5}, "inaccurate"),
        (np.float16([6e4, 6e4]), np.float16([6e4, 6e4]), {"min_cosine": 0.999}, "pass"),
        (np.uint8([200, 100]), np.uint8([199, 100]), {"max_relative_error": 0.01}, "pass"),
        ([], [], {"min_cosine": 0.5}, "untestable"),
    ],
)
def test_verdict(judge, expected, actual, bounds, status):
    _, check = judge(expected, actual, **bounds)
    assert check["status"] == status
    assert np.isfinite(list(check["figures"].values())).all()


def test_a_shape_that_would_broadcast_is_inaccurate(judge):
    _, check = judge(np.ones((1, 3)), np.ones(3), min_cosine=0.5)
    assert (check["status"], check["error"]) == ("inaccurate", "The output has shape (3,), not (1, 3).")


def test_a_non_finite_output_is_a_finding(judge):
    [finding], check = judge([1, 2, 3], np.float16([np.nan, -np.inf, 3]), min_cosine=0.5)
    assert check["status"] == "non-finite"
    assert [finding[key] for key in ("tensor", "dtype", "posinf", "neginf", "nan")] == ["output", "float16", 0, 1, 1]


def test_a_non_finite_original_is_blamed_and_not_the_conversion(judge):
    [finding], check = judge([np.inf], [np.inf], min_cosine=0.5)
    assert (finding["tensor"], check["status"]) == ("output (original)", "non-finite")


def test_a_bound_is_required(judge):
    with pytest.raises(TypeError, match="needs"):
        judge([1], [2])
