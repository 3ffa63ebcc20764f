"""Google's LiteRT, by litert-torch."""

from __future__ import annotations

from pathlib import Path

import litert_torch
from ai_edge_quantizer import quantizer, recipe

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Convert with litert-torch, and quantize to dynamic int8.",
    "needs": ["litert-torch"],
    "toolchain": ["torch==2.14.1", "litert-torch==0.10.0"],
}


def export(probe: Probe, subject: Subject) -> None:
    fp32, int8 = probe.folder / "fp32.tflite", probe.folder / "int8.tflite"
    probe.stage("convert")
    litert_torch.convert(subject.module, subject.arguments).export(str(fp32))
    _run(probe, fp32, subject)

    probe.stage("quantize")
    with probe.check("int8"):
        quantizer.Quantizer(str(fp32), recipe.dynamic_wi8_afp32()).quantize().export_model(str(int8))
        _run(probe, int8, subject)


def _run(probe: Probe, path: Path, subject: Subject) -> None:
    probe.scan(path, path.stem)
    probe.stage("run")
    outputs = litert_torch.load(str(path))(*subject.int32_arrays.values())
    check_parity(probe, path.stem, subject, outputs if isinstance(outputs, tuple) else [outputs])
