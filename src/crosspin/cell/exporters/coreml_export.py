"""Core ML from torch.export."""

from __future__ import annotations

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting import capture, coreml
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Capture with torch.export, convert to fp16 Core ML and palettize.",
    "needs": ["coremltools", "scikit-learn", "setuptools"],
    "toolchain": ["torch==2.7.1", "coremltools==9.0", "numpy==2.3.5", "scikit-learn"],
    "format": "coreml",
}


def require(probe: Probe) -> None:
    if torch.__version__ < "2.3":  # which compares as a version
        probe.untestable("This probe needs torch.export as it is from torch 2.3 on.")


def export(probe: Probe, subject: Subject) -> None:
    probe.stage("trace")
    graph = capture.exported(subject)
    coreml.convert_once(probe, subject, graph.program.run_decompositions({}), graph.content)  # as coremltools asks
