"""OpenVINO's IR, run on the CPU."""

from __future__ import annotations

import openvino
import torch

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.openvino import predict
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Convert to OpenVINO, and save it with fp16 weights.",
    "needs": ["openvino"],
    "toolchain": ["torch==2.7.1", "numpy==2.3.5", "openvino==2026.5.1"],
    "format": "openvino",
}


def export(probe: Probe, subject: Subject) -> None:
    source = subject.module
    if not hasattr(torch.jit, "trace"):  # which is what OpenVINO calls on a plain module
        probe.stage("trace")
        source = torch.export.export(subject.module, subject.arguments)
    probe.stage("convert")
    model = openvino.convert_model(source, example_input=subject.arguments)

    probe.stage("quantize")
    path = probe.folder / "fp16.xml"
    openvino.save_model(model, path, compress_to_fp16=True)
    probe.scan(path, "fp16")

    probe.stage("run")
    check_parity(probe, "fp16", subject, predict(path, subject.inputs))
