"""Converts and quantizes for an `EXPORTER:ARCHITECTURE@QUANTIZER`, and checks the saved model."""

from __future__ import annotations

import importlib
import inspect
from pathlib import Path
from typing import Any, Mapping

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.exporting.in_fp16 import check_in_fp16
from crosspin.cell.exporting.parity import compare_outputs
from crosspin.cell.exporting.tolerance import tolerance_for
from crosspin.cell.fixture import Probe


def call(probe: Probe, function: str, **values: Any) -> Any:
    """Call a function of the exporter's format, with those of the values that it names."""
    found = getattr(importlib.import_module(f"crosspin.cell.conversion.{probe.options['format']}"), function)
    values = {**values, **probe.options["settings"]}
    return found(**{name: values[name] for name in inspect.signature(found).parameters if name in values})


def export_quantized(probe: Probe, subject: Subject) -> None:
    probe.stage("import")
    suffix = importlib.import_module(f"crosspin.cell.conversion.{probe.options['format']}").SUFFIX
    values: dict[str, Any] = {"module": subject.module, "example": subject.example, "outputs": list(subject.expected)}
    values.update(lengths={}, keep=[], source=probe.folder / f"source{suffix}", target=probe.folder / f"model{suffix}")
    probe.stage("convert")
    call(probe, probe.options["converter"], **values)
    probe.scan(values["source"], "unquantized")  # it names the tensor, if one stops the quantizer
    probe.stage("quantize")
    # One other sample would leave ranges too narrow, and the quantizer would get the blame for that.
    call(probe, probe.options["quantizer"].replace("-", "_"), **{**values, "example": subject.inputs})
    tolerance = tolerance_for(subject, probe.options["bits"], is_trained=bool(probe.model))
    check_saved(probe, values["target"], subject.inputs, subject.expected, tolerance)


def check_saved(
    probe: Probe, target: Path, inputs: Mapping[str, Any], expected: Mapping[str, Any], tolerance: float
) -> None:
    """Scan a quantized model, prove that it is quantized, and compare its outputs with PyTorch's."""
    name, bits, format = probe.options["quantizer"], probe.options["bits"], probe.options["format"]
    probe.scan(target, name)
    if bits < 16:
        check_quantized(probe, call(probe, "quantized_weights", target=target, bits=bits))
    probe.stage("run")
    outputs = call(probe, "predict", target=target, inputs=inputs, outputs=list(expected))
    if outputs is not None:
        compare_outputs(probe, f"parity-{name}", expected, outputs, tolerance, "measured")
    if format == "coreml" or (format == "onnx" and bits == 16):
        check_in_fp16(probe, target, inputs, expected, tolerance)


def check_quantized(probe: Probe, weights: int) -> None:
    assert weights, "The quantizer left every weight as it was."
    probe.record("quantized", "pass", weights=weights)
