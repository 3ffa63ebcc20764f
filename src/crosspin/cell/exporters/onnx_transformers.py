"""ONNX through transformers' own exporter, which patches what torch's cannot take."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any

import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting.onnx import export_and_run
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Export to ONNX with transformers' OnnxExporter, and cast to fp16.",
    "needs": ["onnx", "onnxruntime", "onnxscript"],
    "toolchain": ["torch==2.16.0", "onnx==1.24.0", "onnxruntime==1.32.0", "onnxscript==0.7.2"],
}


def export(probe: Probe, subject: Subject) -> None:
    if not type(subject.module.model).__module__.startswith("transformers."):
        probe.untestable("This exporter takes only transformers' models.")
    if not importlib.util.find_spec("transformers.exporters") or torch.__version__ < "2.11":
        probe.untestable("This probe needs torch 2.11 or later, and a transformers that has `exporters`.")
    export_and_run(probe, subject, _export)


def _export(module: Any, example: dict[str, Any], outputs: list[str], lengths: dict[str, int], source: Path) -> None:
    from transformers.exporters.exporter_onnx import OnnxConfig, OnnxExporter

    model = OnnxExporter().export(module.model, example, config=OnnxConfig()).program
    given = {f"out_{value.name}": value for value in model.graph.outputs}  # all that the model returns
    model.graph.outputs.clear()
    model.graph.outputs.extend(given[name] for name in outputs)
    OnnxExporter.save_program(model, source)
