"""What every Core ML probe does with its trace: convert, compress, scan and compare, once per distinct content."""

from __future__ import annotations

from typing import Any

from crosspin.cell.coreml.fingerprint import fingerprint
from crosspin.cell.coreml.options import OPTIONS, PACKAGES
from crosspin.cell.coreml.tracing import Traced
from crosspin.cell.fixture import Probe


def convert_once(probe: Probe, traced: Traced) -> None:
    probe.once(lambda: _convert_and_check(probe, traced), content=fingerprint(traced, OPTIONS), packages=PACKAGES)


def _convert_and_check(probe: Probe, traced: Traced) -> None:
    probe.stage("convert")
    try:
        from crosspin.cell.coreml import convert, parity
    except Exception:
        probe.stage("import")
        raise
    model = convert.convert(traced)
    _save(probe, model, "fp16")
    saved = [("fp16", model, 16)]

    probe.stage("quantize")
    for check, label, compress, bits in (
        ("palettize", "palettized", convert.palettize, OPTIONS.palette_bits),
        ("linear", "int8", convert.quantize_linearly, 8),
    ):
        with probe.check(check):
            compressed = compress(model)
            assert convert.compressed_weights(compressed), f"The {label} model holds no compressed weight."
            _save(probe, compressed, label)
            saved.append((label, compressed, bits))

    probe.stage("run")
    for label, model, bits in saved:
        parity.check(probe, label, model, traced.inputs, traced.expected, bits)


def _save(probe: Probe, model: Any, label: str) -> None:
    path = probe.folder / f"{label}.mlpackage"
    model.save(str(path))
    probe.scan(path, label)
