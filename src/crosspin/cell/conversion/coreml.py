"""Core ML, by coremltools."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

import coremltools as ct
import coremltools.optimize.coreml as optimize
import numpy as np

from crosspin.cell.conversion.capture import export_program, length_name, trace

SUFFIX = ".mlpackage"
QUANTIZERS = {
    "fp16": {"bits": 16},
    "int8": {"bits": 8},
    "int4": {"bits": 4, "settings": {"system": "iOS18"}},
    "palette8": {"bits": 8},
    "palette6": {"bits": 6},
    "palette4": {"bits": 4},
}


def to_coreml(
    program: Any, example: dict[str, Any], outputs: list[str], lengths: dict[str, int], keep: list[str], system: str
) -> Any:
    def in_fp16(op: Any) -> bool:
        name = ("var_" if op.name[0].isdigit() else "") + op.name.replace(".", "_")
        return not {op.op_type, name, f"{name}_cast_fp16"} & set(keep)

    inputs = []
    sizes = {length_name(name): ct.RangeDim(1, most, example[name].shape[1]) for name, most in lengths.items()}
    for name, tensor in example.items():
        shape = [1, sizes[length_name(name)]] if name in lengths else list(tensor.shape)
        inputs.append(ct.TensorType(name, shape, np.float32 if tensor.is_floating_point() else np.int32))
    return ct.convert(
        program,
        inputs=inputs,
        outputs=[ct.TensorType(name, dtype=np.float32) for name in outputs],
        minimum_deployment_target=ct.target[system],
        compute_precision=ct.transform.FP16ComputePrecision(in_fp16) if keep else ct.precision.FLOAT16,
    )


def coreml_trace(
    module: Any,
    example: dict[str, Any],
    outputs: list[str],
    lengths: dict[str, int],
    source: Path,
    keep: list[str],
    system: str = "macOS13",
) -> None:
    to_coreml(trace(module, example), example, outputs, lengths, keep, system).save(str(source))


def coreml_export(
    module: Any,
    example: dict[str, Any],
    outputs: list[str],
    lengths: dict[str, int],
    source: Path,
    keep: list[str],
    system: str = "macOS13",
) -> None:
    program = export_program(module, example, lengths).run_decompositions({})
    to_coreml(program, example, outputs, lengths, keep, system).save(str(source))


def fp16(source: Path, target: Path) -> None:
    """Copy the model, which was converted to fp16 from the start."""
    shutil.copytree(source, target)


def int8(source: Path, target: Path) -> None:
    config = optimize.OptimizationConfig(optimize.OpLinearQuantizerConfig(mode="linear_symmetric"))
    optimize.linear_quantize_weights(ct.models.MLModel(str(source)), config).save(str(target))


def int4(source: Path, target: Path) -> None:
    linear = optimize.OpLinearQuantizerConfig(dtype="int4", granularity="per_block", block_size=32)
    config = optimize.OptimizationConfig(linear)
    optimize.linear_quantize_weights(ct.models.MLModel(str(source)), config).save(str(target))


def palettize(source: Path, target: Path, bits: int) -> None:
    config = optimize.OptimizationConfig(optimize.OpPalettizerConfig("kmeans", bits))
    optimize.palettize_weights(ct.models.MLModel(str(source)), config).save(str(target))


def palette8(source: Path, target: Path) -> None:
    palettize(source, target, 8)


def palette6(source: Path, target: Path) -> None:
    palettize(source, target, 6)


def palette4(source: Path, target: Path) -> None:
    palettize(source, target, 4)


def predict(target: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any] | None:
    """Run the saved model. None off macOS, where Core ML cannot."""
    if sys.platform != "darwin":
        return None
    model = ct.models.MLModel(str(target), compute_units=ct.ComputeUnit.CPU_ONLY)
    results = model.predict({name: (x if x.is_floating_point() else x.int()).numpy() for name, x in inputs.items()})
    return [results[name] for name in outputs]


def quantized_weights(target: Path, bits: int) -> int:
    blocks = ct.utils.load_spec(str(target)).mlProgram.functions["main"].block_specializations.values()
    return sum(op.type.startswith("constexpr_") for block in blocks for op in block.operations)
