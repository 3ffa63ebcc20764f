"""ONNX through torch's TorchScript exporter."""

from __future__ import annotations

import inspect

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting.onnx import export_and_run
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Export to ONNX by tracing, at opset 17, and cast to fp16.",
    "needs": ["onnx", "onnxruntime"],
    "toolchain": ["torch==2.7.1", "numpy==2.3.5", "onnx==1.24.0", "onnxruntime==1.32.0"],
}


def export(probe: Probe, subject: Subject) -> None:
    # This exporter is the only one before torch 2.5, and no longer the default from 2.9.
    choice = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    export_and_run(probe, subject, opset_version=17, **choice)
