"""Converts a graph to fp16 Core ML and palettizes it, once per distinct content."""

from __future__ import annotations

from typing import Any

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.coreml.options import OPTIONS, PACKAGES
from crosspin.cell.coreml.tracing import Traced
from crosspin.cell.fixture import Probe


def convert_once(probe: Probe, subject: Subject, program: Any, content: str) -> None:
    traced = Traced(program, subject.int32_arrays, subject.expected)
    probe.once(lambda: _step(probe, traced), content=content, packages=PACKAGES)


def _step(probe: Probe, traced: Traced) -> None:
    with probe.check("converts"):  # a step that raises would not be remembered
        _convert(probe, traced)


def _convert(probe: Probe, traced: Traced) -> None:
    probe.stage("import")
    from crosspin.cell.coreml import convert, parity

    probe.stage("convert")
    model = convert.convert(traced)
    _save(probe, model, "fp16")
    probe.stage("run")
    parity.check(probe, "fp16", model, traced.inputs, traced.expected, 16)

    probe.stage("quantize")
    with probe.check("palettize"):
        palettized = convert.palettize(model)
        if not convert.compressed_weights(palettized):
            probe.untestable("The model has no weight that is large enough to palettize.")
        _save(probe, palettized, "palettized")
        probe.stage("run")
        parity.check(probe, "palettized", palettized, traced.inputs, traced.expected, OPTIONS.palette_bits)


def _save(probe: Probe, model: Any, label: str) -> None:
    path = probe.folder / f"{label}.mlpackage"
    model.save(str(path))
    probe.scan(path, label)
