"""Apple's Core AI, in float32."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

import coreai_torch
from coreai.authoring import AIModelAsset
from coreai.runtime import NDArray

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.capture import export_program
from crosspin.cell.exporting.parity import check_parity
from crosspin.cell.fixture import Probe

EXPORTER = {
    "summary": "Capture with torch.export, convert to Core AI in float32, and run it.",
    "needs": ["coreai-torch", "pillow"],
    "toolchain": ["torch==2.16.0", "coreai-torch==0.4.3"],
    "glibc": "2.34",
}


def export(probe: Probe, subject: Subject) -> None:
    probe.stage("trace")
    program = export_program(subject.module, subject.example, {}).run_decompositions(coreai_torch.get_decomp_table())

    probe.stage("convert")
    path = probe.folder / "fp32.aimodel"
    names = {"input_names": list(subject.example), "output_names": list(subject.expected)}
    coreai_torch.TorchConverter().add_exported_program(program, **names).to_coreai().save_asset(path)
    probe.note("crosspin cannot read an .aimodel, so its outputs were checked, and not its stored values.")

    probe.stage("run")
    check_parity(probe, "fp32", subject, asyncio.run(_predict(path, subject)))


async def _predict(path: Path, subject: Subject) -> list[Any]:
    async with AIModelAsset.load(path).executable() as model:
        function = model.load_function("main")
        outputs = await function({name: NDArray(array) for name, array in subject.int32_arrays.items()})
        return [outputs[name].numpy().copy() for name in subject.expected]
