"""ExecuTorch with the XNNPACK backend."""

from __future__ import annotations

from typing import Any

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting import capture
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Capture with torch.export, quantize linear layers to dynamic int8, and lower to ExecuTorch's XNNPACK.",
    "needs": ["executorch"],
    "toolchain": ["torch==2.15.0", "executorch==1.6.0"],
}


def export(probe: Probe, subject: Subject) -> None:
    probe.stage("trace")
    graph = capture.exported(subject)
    probe.once(lambda: _step(probe, subject, graph.program), content=graph.content, packages=["executorch", "torch"])


def _step(probe: Probe, subject: Subject, program: Any) -> None:
    with probe.check("converts"):  # a step that raises would not be remembered
        probe.stage("quantize")
        config = get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
        observed = prepare_pt2e(program.module(), XNNPACKQuantizer().set_global(config))
        observed(*subject.arguments)
        quantized = torch.export.export(convert_pt2e(observed), subject.arguments)

        probe.stage("convert")
        path = probe.folder / "int8.pte"
        lowered = to_edge_transform_and_lower(quantized, partitioner=[XnnpackPartitioner()])
        path.write_bytes(lowered.to_executorch().buffer)
        probe.scan(path, "int8")

        probe.stage("run")
        outputs = Runtime.get().load_program(path).load_method("forward").execute(list(subject.inputs.values()))
        check_parity(probe, "int8", subject, [each.detach().numpy() for each in outputs])
