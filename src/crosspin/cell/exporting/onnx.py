"""Exports to ONNX, makes an fp16 copy with onnxruntime's own tool, and runs both."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.onnx import predict
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe


def export_and_run(probe: Probe, subject: Subject, export: Callable[..., None]) -> None:
    fp32, fp16 = probe.folder / "fp32.onnx", probe.folder / "fp16.onnx"
    probe.stage("convert")
    export(subject.module, subject.example, list(subject.expected), {}, fp32)
    _run(probe, fp32, subject)

    probe.stage("quantize")
    with probe.check("fp16"):
        onnx.save(convert_float_to_float16(onnx.load(str(fp32)), keep_io_types=True), str(fp16))
        _run(probe, fp16, subject)


def _run(probe: Probe, path: Path, subject: Subject) -> None:
    probe.scan(path, path.stem)
    probe.stage("run")
    check_parity(probe, path.stem, subject, predict(path, subject.inputs))
