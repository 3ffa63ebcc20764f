"""Runs a saved model in true fp16, as `crosspin scan --run` does. A processor would hide an overflow in float32."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

from crosspin.cell.conversion.distance import TOLERANCES
from crosspin.cell.evaluator.diagnosis import diagnose
from crosspin.cell.evaluator.graph import Graph, NotEvaluated, Op
from crosspin.cell.exporting.parity import compare_outputs
from crosspin.cell.fixture import Probe
from crosspin.cell.fp16 import named_as, report_fault

KEEP = "keep-fp32 "  # starts the name of a fact: the type or the name of ops that must stay in float32
_CHECK = "parity-in-fp16"
_WITH_WEIGHTS = ("conv", "gather", "gemm", "linear", "matmul")


def check_in_fp16(
    probe: Probe, path: Path, inputs: Mapping[str, Any], expected: Mapping[str, Any], tolerance: float = TOLERANCES[16]
) -> None:
    """Compare the outputs with PyTorch's, or name the op that spoils them."""
    try:
        graph = _graph(path)
        found = diagnose(graph, {name: tensor.numpy() for name, tensor in named_as(graph.inputs, inputs).items()})
    except NotEvaluated as reason:
        probe.untestable(f"The outputs were not compared in fp16: {reason}.")
    for name in sorted(set(map(_type_or_name, found.keep))):
        probe.fact(KEEP + name, True)
    if not found.is_harmless and (fault := next((fault for fault in found.faults if fault.is_learned), None)):
        probe.record(_CHECK, "non-finite", str(report_fault(probe, graph, fault)), basis="emulated")
    elif not found.outputs:
        probe.record(_CHECK, "inaccurate", "Rounding to fp16 spoils an index or a size.", basis="emulated")
    else:
        compare_outputs(probe, _CHECK, expected, list(found.outputs.values()), tolerance, "emulated")


def _graph(path: Path) -> Graph:
    if path.suffix == ".onnx":
        from crosspin.cell.evaluator import onnx_graph

        return onnx_graph.read(path, path.parent)
    from coremltools.models.utils import load_spec

    from crosspin.cell.evaluator.coreml import program

    return program.read(load_spec(str(path)), path / "Data/com.apple.CoreML/weights")


def _type_or_name(op: Op) -> str:
    """A type keeps a script short, and covers the layers that these inputs spared. Weights would double in size."""
    return op.name if op.type.lower() in _WITH_WEIGHTS else op.type
