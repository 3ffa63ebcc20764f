"""Compares the outputs of a model that a real runtime has run with PyTorch's."""

from __future__ import annotations

from typing import Any, Sequence

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.compare import compare
from crosspin.cell.fixture import Probe

# Single int8 values stray far while the direction holds.
BOUNDS = {"fp32": {"max_relative_error": 1e-3}, "fp16": {"max_relative_error": 0.02}, "int8": {"min_cosine": 0.99}}


def check_parity(probe: Probe, precision: str, subject: Subject, outputs: Sequence[Any]) -> None:
    assert len(outputs) == len(subject.expected), f"The model has {len(outputs)} of {len(subject.expected)} outputs."
    for (name, expected), actual in zip(subject.expected.items(), outputs):
        compare(probe, f"parity-{precision} {name}", expected, actual, **BOUNDS[precision])
