"""OpenVINO's IR, with NNCF's compression of weights."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import openvino as ov
import torch

SUFFIX = ".xml"
QUANTIZERS = {"fp16": {"bits": 16}, "int8": {"bits": 8, "needs": ["nncf"]}, "int4": {"bits": 4, "needs": ["nncf"]}}


def openvino(module: Any, example: dict[str, Any], source: Path) -> None:
    arguments = tuple(example.values())
    program = module if hasattr(torch.jit, "trace") else torch.export.export(module, arguments)
    ov.save_model(ov.convert_model(program, example_input=arguments), source, compress_to_fp16=False)


def fp16(source: Path, target: Path) -> None:
    ov.save_model(ov.Core().read_model(source), target, compress_to_fp16=True)


def int8(source: Path, target: Path) -> None:
    import nncf

    ov.save_model(nncf.compress_weights(ov.Core().read_model(source), mode=nncf.CompressWeightsMode.INT8_ASYM), target)


def int4(source: Path, target: Path) -> None:
    """Quantize in groups of 32. A layer whose width that does not divide stays as it is."""
    import nncf

    more = nncf.AdvancedCompressionParameters(group_size_fallback_mode=nncf.GroupSizeFallbackMode.IGNORE)
    options = {"mode": nncf.CompressWeightsMode.INT4_ASYM, "group_size": 32, "advanced_parameters": more}
    ov.save_model(nncf.compress_weights(ov.Core().read_model(source), **options), target)


def predict(target: Path, inputs: dict[str, Any]) -> list[Any]:
    # Left to itself, it computes in bfloat16 on some processors, and the outcome would depend on the machine.
    compiled = ov.Core().compile_model(target, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return list(compiled([tensor.numpy() for tensor in inputs.values()]).to_tuple())


def quantized_weights(target: Path, bits: int) -> int:
    constants = (op for op in ov.Core().read_model(target).get_ops() if op.get_type_name() == "Constant")
    return sum(op.get_element_type().get_type_name() in (f"i{bits}", f"u{bits}") for op in constants)
