"""Exports CLIP to ONNX, shrinks it with onnxruntime's own tools, and runs each file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from crosspin.cell.fixture import Probe

TOOLCHAIN = ["torch==2.7.1", "numpy==2.3.5", "transformers==4.44.2", "onnx==1.24.0", "onnxruntime==1.32.0"]
PROBES = {
    "onnx-clip": {
        "test": "test_clip",
        "summary": "Export CLIP to ONNX, make fp16 and dynamic int8 copies, and run all three with onnxruntime.",
        "needs": ["torch", "numpy", "transformers", "onnx", "onnxruntime"],
    }
}

INPUT, OUTPUTS = "input_ids", ("last_hidden_state", "pooler_output")
# Single int8 values stray far while the direction, which attention reads, holds.
BOUNDS = {"fp32": {"max_relative_error": 1e-4}, "fp16": {"max_relative_error": 0.02}, "int8": {"min_cosine": 0.995}}


def test_clip(probe: Probe) -> None:
    probe.stage("import")
    import onnx
    import torch
    import transformers
    from onnxruntime.quantization import QuantType, quantize_dynamic

    from crosspin.cell.conversion.onnx import fp16 as to_fp16
    from crosspin.cell.conversion.onnx import onnx_script
    from crosspin.cell.exporting.in_fp16 import check_in_fp16
    from crosspin.cell.models import clip

    _ = transformers.CLIPTextModel  # its module is imported when the class is first named

    probe.stage("build")
    model, traced_ids = clip.text_encoder(), clip.token_ids()
    # Another prompt, ending elsewhere, shows whether the export froze values of the traced one.
    ids = traced_ids.roll(clip.TOKENS // 2, dims=1)
    with torch.no_grad():
        output = model(ids)
    expected = {name: output[name].numpy() for name in OUTPUTS}
    fp32, fp16, int8 = (probe.folder / f"{precision}.onnx" for precision in BOUNDS)

    probe.stage("convert")
    onnx_script(model, {INPUT: traced_ids}, list(OUTPUTS), {}, fp32)
    _judge(probe, fp32, onnx.TensorProto.FLOAT, ids.numpy(), expected)

    probe.stage("quantize")
    with probe.check("fp16 converts and runs"):
        to_fp16(fp32, fp16, keep=[])
        _judge(probe, fp16, onnx.TensorProto.FLOAT16, ids.numpy(), expected)
        check_in_fp16(probe, fp16, {INPUT: ids}, expected)

    probe.stage("quantize")
    with probe.check("int8 converts and runs"):
        quantize_dynamic(fp32, int8, weight_type=QuantType.QInt8)
        _judge(probe, int8, onnx.TensorProto.INT8, ids.numpy(), expected)


def _judge(probe: Probe, path: Path, weight_type: int, ids: Any, expected: dict[str, Any]) -> None:
    import onnx
    import onnxruntime

    from crosspin.cell.compare import compare

    probe.scan(path)
    weights = onnx.load(str(path)).graph.initializer
    assert any(weight.data_type == weight_type for weight in weights), f"{path.name} holds no {path.stem} weight."

    probe.stage("run")
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    for name, actual in zip(OUTPUTS, session.run(list(OUTPUTS), {INPUT: ids})):
        compare(probe, f"{path.stem} {name}", expected[name], actual, **BOUNDS[path.stem])
