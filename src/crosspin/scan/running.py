"""Runs a model in the evaluator, which has a process of its own: a runtime can crash on a damaged model."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.scan.result import Run

RUNNABLE = {"coreml": "Core ML", "onnx": "ONNX", "tflite": "TFLite"}
ADVICE = {
    "non-finite-in-float32": (
        "This is not finite in float32 either, so a quantizer that calibrates can give it no scale. "
        "Clamp the input of this op, keep the op in float, or quantize only the weights."
    ),
    "position-arithmetic": "No weight goes into this. Models such as T5 compute it for every position, and discard it.",
    "rounding": "In float32 this is finite. Rounding has made a divisor 0 or a mask infinite.",
}


def run_model(path: Path, format: str, inputs: Path | None) -> Run:
    """Run a model that has been scanned, and so names no file outside its folder."""
    if format not in RUNNABLE:
        return Run(not_run=(f"only {', '.join(RUNNABLE.values())} models are run",))
    with tempfile.TemporaryDirectory() as scratch:
        file = _graph_file(path, format, Path(scratch))
        folder = (path if format == "onnx" else file).parent
        answer = _ask({"format": format, "file": str(file), "folder": str(folder), "inputs": str(inputs or "")})
    if "bad_inputs" in answer:
        raise BadInput(f"{inputs} does not fit {path}: {answer['bad_inputs']}")
    run = msgspec.convert(answer, Run)
    findings = tuple(replace(finding, advice=ADVICE.get(finding.cause, "")) for finding in run.findings)
    ranked = sorted(findings, key=lambda finding: finding.cause == "position-arithmetic")
    return replace(run, findings=findings, first=next(iter(ranked), None))


def _graph_file(path: Path, format: str, scratch: Path) -> Path:
    if format == "onnx":
        from crosspin.scan.formats.onnx.outline import outline
        from crosspin.scan.storage import InFile

        (scratch / "outline.onnx").write_bytes(outline(InFile.whole(path), path.name))
        return scratch / "outline.onnx"
    if path.is_dir():
        from crosspin.scan.formats.coreml import root_model

        return root_model(path)
    return path


def _ask(request: dict[str, str]) -> Any:
    command = [sys.executable, "-P", "-m", "crosspin.cell.evaluator"]
    variables = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(1 << 20)}  # or glibc keeps the memory of freed arrays
    done = subprocess.run(command, input=json.dumps(request), env=variables, capture_output=True, errors="replace")
    if done.returncode < 0:
        return {"not_run": [f"the runtime was ended by signal {-done.returncode}"]}
    if done.returncode:
        return {"not_run": [f"the evaluator failed: {done.stderr.strip().rpartition(chr(10))[2]}"]}
    return json.loads(done.stdout)
