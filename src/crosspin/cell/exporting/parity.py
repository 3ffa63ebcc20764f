"""Compares the outputs of a converted model with PyTorch's."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.compare import compare
from crosspin.cell.conversion.distance import distance
from crosspin.cell.fixture import Probe

# Single int8 values stray far while the direction holds.
BOUNDS = {"fp32": {"max_relative_error": 1e-3}, "fp16": {"max_relative_error": 0.02}, "int8": {"min_cosine": 0.99}}


def check_parity(probe: Probe, precision: str, subject: Subject, outputs: Sequence[Any]) -> None:
    assert len(outputs) == len(subject.expected), f"The model has {len(outputs)} of {len(subject.expected)} outputs."
    for (name, expected), actual in zip(subject.expected.items(), outputs):
        compare(probe, f"parity-{precision} {name}", expected, actual, **BOUNDS[precision])


def compare_outputs(
    probe: Probe, check: str, expected: Mapping[str, Any], outputs: Sequence[Any], tolerance: float, basis: str
) -> None:
    """Record a check for each output, by its distance from the expected one."""
    assert len(outputs) == len(expected), f"The model has {len(outputs)} of {len(expected)} outputs."
    for (name, wanted), actual in zip(expected.items(), outputs):
        found, status, detail = float(f"{distance(wanted, actual):.3g}"), "pass", ""
        if not probe.finite(name, actual):
            status, detail = "non-finite", f"{name} holds inf or NaN."
        elif found > tolerance:
            status, detail = "inaccurate", f"{name} differs from PyTorch's by {found}; the tolerance is {tolerance}."
        probe.record(f"{check} {name}", status, detail, basis=basis, distance=found, tolerance=tolerance)
