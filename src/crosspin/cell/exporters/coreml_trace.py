"""Core ML from a TorchScript trace."""

from __future__ import annotations

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting import capture, coreml
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Trace, convert to fp16 Core ML and palettize.",
    "needs": ["coremltools", "scikit-learn", "setuptools"],
    "toolchain": ["torch==2.7.1", "coremltools==9.0", "numpy==2.3.5", "scikit-learn"],
    "format": "coreml",
}


def export(probe: Probe, subject: Subject) -> None:
    probe.stage("trace")
    if not hasattr(torch.jit, "trace"):
        raise RuntimeError("This torch has no torch.jit.trace; coreml-export goes through torch.export.")
    coreml.convert_once(probe, subject, *capture.traced(subject))
