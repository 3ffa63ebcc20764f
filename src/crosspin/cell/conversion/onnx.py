"""ONNX, by torch's two exporters and ONNX Runtime's tools."""

from __future__ import annotations

import inspect
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxruntime
import torch

from crosspin.cell.conversion.capture import dynamic_shapes, length_name

SUFFIX = ".onnx"
QUANTIZERS = {
    "fp32": {"bits": 32},
    "fp16": {"bits": 16},
    "int8": {"bits": 8},
    "int8-static": {"bits": 8},
    "int4": {"bits": 4, "needs": ["onnx-ir"]},
}


def onnx_script(
    module: Any, example: dict[str, Any], outputs: list[str], lengths: dict[str, int], source: Path
) -> None:
    # This exporter is the only one before torch 2.5, and no longer the default from 2.9.
    choice = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    axes = {name: {1: length_name(name)} for name in lengths}
    names = {"input_names": list(example), "output_names": outputs, "dynamic_axes": axes}
    torch.onnx.export(module, tuple(example.values()), str(source), opset_version=17, **names, **choice)


def onnx_dynamo(
    module: Any, example: dict[str, Any], outputs: list[str], lengths: dict[str, int], source: Path
) -> None:
    names = {"input_names": list(example), "output_names": outputs, "dynamic_shapes": dynamic_shapes(example, lengths)}
    torch.onnx.export(module, tuple(example.values()), str(source), dynamo=True, verbose=False, **names)


def save_onnx(model: Any, target: Path) -> None:
    is_large = sum(len(weight.raw_data) for weight in model.graph.initializer) > 1.9e9  # one file holds 2 GiB
    onnx.save(model, str(target), save_as_external_data=is_large, location=f"{target.name}.data")


def fp32(source: Path, target: Path) -> None:
    save_onnx(onnx.load(str(source)), target)


def fp16(source: Path, target: Path, keep: list[str]) -> None:
    from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    kept = {"op_block_list": DEFAULT_OP_BLOCK_LIST + keep, "node_block_list": keep}
    model = OnnxModel(convert_float_to_float16(str(source), keep_io_types=True, **kept))  # by path, for over 2 GB
    model.topological_sort()
    model.remove_cascaded_cast_nodes()  # or values between float32 ops still pass through fp16
    model.remove_useless_cast_nodes()
    save_onnx(model.model, target)


def int8(source: Path, target: Path) -> None:
    """Quantize the weights now, and the activations as the model runs."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(source, target, weight_type=QuantType.QUInt8)


def int8_static(source: Path, target: Path, example: dict[str, Any]) -> None:
    """Quantize the matrix products and convolutions, with ranges from the example. Calibrate on your own data."""
    from onnxruntime.quantization import quantize_static

    samples = iter([onnx_feed(onnxruntime.InferenceSession(str(source)), example)])
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    quantize_static(source, target, reader, op_types_to_quantize=["Conv", "Gemm", "MatMul"])


def int4(source: Path, target: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(str(source)), block_size=32, is_symmetric=False)
    quantizer.process()
    save_onnx(quantizer.model.model, target)


def onnx_feed(session: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    """Give arrays for the inputs that the model still has: an exporter drops one that is not used."""
    return {item.name: inputs[item.name].numpy() for item in session.get_inputs()}


def predict(target: Path, inputs: dict[str, Any]) -> list[Any]:
    session = onnxruntime.InferenceSession(str(target), providers=["CPUExecutionProvider"])
    return list(session.run(None, onnx_feed(session, inputs)))


def quantized_weights(target: Path, bits: int) -> int:
    graph = onnx.load(str(target), load_external_data=False).graph
    if bits == 4:
        return sum(node.op_type == "MatMulNBits" for node in graph.node)
    integers = (onnx.TensorProto.INT8, onnx.TensorProto.UINT8)
    return sum(weight.data_type in integers and len(weight.dims) > 1 for weight in graph.initializer)
