"""ONNX through torch.export and onnxscript."""

from __future__ import annotations

import inspect

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.onnx import onnx_dynamo
from crosspin.cell.exporting.onnx import export_and_run
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Export to ONNX with dynamo=True, and cast to fp16.",
    "needs": ["onnx", "onnxruntime", "onnxscript"],
    "toolchain": ["torch==2.7.1", "numpy==2.3.5", "onnx==1.24.0", "onnxruntime==1.32.0", "onnxscript==0.7.2"],
    "format": "onnx",
}


def require(probe: Probe) -> None:
    if "dynamo" not in inspect.signature(torch.onnx.export).parameters:
        probe.untestable("torch.onnx.export has no dynamo=True before torch 2.5.")


def export(probe: Probe, subject: Subject) -> None:
    export_and_run(probe, subject, onnx_dynamo)
