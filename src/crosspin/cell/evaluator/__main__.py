"""Diagnoses one model, and writes the result as JSON. The request is the JSON on standard input."""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from typing import Any

from crosspin.cell.evaluator import inputs
from crosspin.cell.evaluator.diagnosis import Diagnosis, diagnose
from crosspin.cell.evaluator.evaluate import as_stored
from crosspin.cell.evaluator.graph import Graph, NotEvaluated
from crosspin.cell.evaluator.watch import Fault


def _read(format: str, file: Path, folder: Path) -> Graph:
    if format == "onnx":
        from crosspin.cell.evaluator import onnx_graph

        return onnx_graph.read(file, folder)
    if format == "tflite":
        from crosspin.cell.evaluator import tflite_graph

        return tflite_graph.read(file)
    # coremltools imports each of these that it finds, which takes seconds.
    sys.modules.update(dict.fromkeys(("sklearn", "tensorflow", "torch", "transformers")))  # type: ignore[arg-type]
    from coremltools.proto.Model_pb2 import Model

    from crosspin.cell.evaluator.coreml import program

    return program.read(Model.FromString(file.read_bytes()), folder / "weights")


def _report(graph: Graph, found: Diagnosis) -> dict[str, Any]:
    readers: dict[str, list[str]] = {fault.tensor: [] for fault in found.faults}
    for op in graph.ops:
        for name in readers.keys() & set(op.reads):
            readers[name].append(f"{op.type} ({op.name})")
    in_float32 = {fault.tensor for fault in found.in_float32}

    def finding(fault: Fault) -> dict[str, Any]:
        cause = "rounding" if not fault.is_finite_unrounded else "overflow"
        if fault.tensor in in_float32:
            cause = "non-finite-in-float32" if fault.is_learned else "position-arithmetic"
        return {
            "tensor": fault.tensor,
            "kind": "activation",
            "dtype": "float32" if fault.tensor in in_float32 else fault.dtype,
            "shape": fault.shape,
            **fault.counts,
            "consumers": readers[fault.tensor],
            "producer": f"{fault.op.type} ({fault.op.name})",
            "module": fault.op.module,
            "largest": fault.largest,
            "cause": cause,
        }

    return {
        "precision": "converted" if graph.is_float32 else "stored" if as_stored(graph).half else "quantized",
        "findings": list(map(finding, found.faults)),
        "harmless": found.is_harmless,
        "error": found.error if math.isfinite(found.error) else None,
        "keep_fp32": list(dict.fromkeys(op.name for op in found.keep)),
        "error_with_keep_fp32": found.error_with_keep,
        "not_run": [f"{part}, as only the first is run" for part in graph.left_out],
    }


def main(request: dict[str, str]) -> dict[str, Any]:
    hint = ""
    try:
        graph = _read(request["format"], Path(request["file"]), Path(request["folder"]))
        values = inputs.given(graph, Path(request["inputs"])) if request["inputs"] else inputs.generated(graph)
        hint = "" if request["inputs"] else " If the generated inputs are at fault, give real ones with --inputs."
        return _report(graph, diagnose(graph, values))
    except inputs.UnusableInputs as error:
        return {"bad_inputs": str(error)}
    except NotEvaluated as error:
        return {"not_run": [f"{str(error).strip().rstrip('.')}.{hint}"]}


if __name__ == "__main__":
    json.dump(main(json.load(sys.stdin)), sys.stdout)
