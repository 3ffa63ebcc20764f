import pytest

from crosspin.results import verdict
from crosspin.results.model import Check, ProbeResult


@pytest.mark.parametrize(
    ("parity", "error", "expected"),
    [
        (["pass", "pass"], None, verdict.HARMLESS),
        (["pass"], "ValueError: Input X contains infinity", verdict.STOPS_QUANTIZER),
        (["pass", "non-finite"], "softmax makes inf or NaN", verdict.GIVES_NAN),
        (["pass", "untestable"], None, ""),
        (["pass"], "RuntimeError: something else", ""),
        ([], None, ""),
    ],
)
def test_harmless_needs_every_comparison_to_pass(parity, error, expected):
    checks = tuple(Check(name=f"parity-{number}", status=each) for number, each in enumerate(parity))
    result = ProbeResult(probe="openvino:bert", status="non-finite", stage="convert", error=error, checks=checks)
    assert verdict.impact(result) == expected
