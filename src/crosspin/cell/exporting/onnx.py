"""Exports to ONNX, makes an fp16 copy, and runs both."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion import onnx
from crosspin.cell.exporting.in_fp16 import check_in_fp16
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe


def export_and_run(probe: Probe, subject: Subject, export: Callable[..., None]) -> None:
    fp32, fp16 = probe.folder / "fp32.onnx", probe.folder / "fp16.onnx"
    probe.stage("convert")
    export(subject.module, subject.example, list(subject.expected), {}, fp32)
    _run(probe, fp32, subject)

    probe.stage("quantize")
    with probe.check("fp16"):
        onnx.fp16(fp32, fp16, keep=[])
        _run(probe, fp16, subject)
        check_in_fp16(probe, fp16, subject.inputs, subject.expected)


def _run(probe: Probe, path: Path, subject: Subject) -> None:
    probe.scan(path, path.stem)
    probe.stage("run")
    check_parity(probe, path.stem, subject, onnx.predict(path, subject.inputs))
