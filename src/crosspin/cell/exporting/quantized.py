"""Converts and quantizes for an `EXPORTER:ARCHITECTURE@QUANTIZER`, and checks the saved model."""

from __future__ import annotations

import importlib
import inspect
from pathlib import Path
from typing import Any, Mapping, Sequence

from crosspin.cell.architectures.subject import Subject
from crosspin.cell.conversion.distance import TOLERANCES, distance
from crosspin.cell.evaluator.diagnosis import diagnose
from crosspin.cell.evaluator.graph import Graph, NotEvaluated, Op
from crosspin.cell.fixture import Probe
from crosspin.cell.fp16 import report_fault

KEEP = "keep-fp32 "  # starts the name of a fact: the type or the name of ops that must stay in float32
_WITH_WEIGHTS = ("conv", "gather", "gemm", "linear", "matmul")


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
    call(probe, probe.options["quantizer"].replace("-", "_"), **values)
    check_saved(probe, values["target"], subject.inputs, subject.expected)


def check_saved(probe: Probe, target: Path, inputs: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """Scan a quantized model, prove that it is quantized, and compare its outputs with PyTorch's."""
    name, bits, format = probe.options["quantizer"], probe.options["bits"], probe.options["format"]
    probe.scan(target, name)
    if bits < 16:
        check_quantized(probe, call(probe, "quantized_weights", target=target, bits=bits))
    probe.stage("run")
    outputs = call(probe, "predict", target=target, inputs=inputs, outputs=list(expected))
    if outputs is not None:
        compare_outputs(probe, f"parity-{name}", expected, outputs, "measured")
    if format == "coreml" or (format == "onnx" and bits == 16):
        _check_in_fp16(probe, target, inputs, expected)


def check_quantized(probe: Probe, weights: int) -> None:
    assert weights, "The quantizer left every weight as it was."
    probe.record("quantized", "pass", weights=weights)


def compare_outputs(probe: Probe, check: str, expected: Mapping[str, Any], outputs: Sequence[Any], basis: str) -> None:
    assert len(outputs) == len(expected), f"The model has {len(outputs)} of {len(expected)} outputs."
    tolerance = TOLERANCES[probe.options["bits"]]
    for (name, wanted), actual in zip(expected.items(), outputs):
        found, status, detail = float(f"{distance(wanted, actual):.3g}"), "pass", ""
        if not probe.finite(name, actual):
            status, detail = "non-finite", f"{name} holds inf or NaN."
        elif found > tolerance:
            status, detail = "inaccurate", f"{name} differs from PyTorch's by {found}; the tolerance is {tolerance}."
        probe.record(f"{check} {name}", status, detail, basis=basis, distance=found, tolerance=tolerance)


def _check_in_fp16(probe: Probe, target: Path, inputs: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """Run in true fp16, as `crosspin scan --run` does. A processor would compute in float32, and hide an overflow."""
    try:
        graph = _graph(target)
        found = diagnose(graph, {name: tensor.numpy() for name, tensor in inputs.items()})
    except NotEvaluated as reason:
        probe.untestable(f"The outputs were not compared in fp16: {reason}.")
    for name in sorted(set(map(_type_or_name, found.keep))):
        probe.fact(KEEP + name, True)
    if not found.is_harmless and (fault := next((fault for fault in found.faults if fault.is_learned), None)):
        probe.record("parity-in-fp16", "non-finite", str(report_fault(probe, graph, fault)), basis="emulated")
    else:
        compare_outputs(probe, "parity-in-fp16", expected, list(found.outputs.values()), "emulated")


def _graph(target: Path) -> Graph:
    if target.suffix == ".onnx":
        from crosspin.cell.evaluator import onnx_graph

        return onnx_graph.read(target, target.parent)
    from coremltools.models.utils import load_spec

    from crosspin.cell.evaluator.coreml import program

    return program.read(load_spec(str(target)), target / "Data/com.apple.CoreML/weights")


def _type_or_name(op: Op) -> str:
    """A type keeps a script short, and covers the layers that these inputs spared. Weights would double in size."""
    return op.name if op.type.lower() in _WITH_WEIGHTS else op.type
