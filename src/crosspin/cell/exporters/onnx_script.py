"""ONNX through torch's TorchScript exporter."""

from __future__ import annotations

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.onnx import onnx_script
from crosspin.cell.exporting.onnx import export_and_run
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Export to ONNX by tracing, at opset 17, and cast to fp16.",
    "needs": ["onnx", "onnxruntime"],
    "toolchain": ["torch==2.7.1", "numpy==2.3.5", "onnx==1.24.0", "onnxruntime==1.32.0"],
    "format": "onnx",
}


def export(probe: Probe, subject: Subject) -> None:
    export_and_run(probe, subject, onnx_script)
