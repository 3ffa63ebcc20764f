"""Reads an ML program, from its specification and its weight file, as a graph."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np

from crosspin.cell.evaluator.coreml import arithmetic, images, indexing, layers, movement
from crosspin.cell.evaluator.coreml.values import Tensor, array, tensor
from crosspin.cell.evaluator.graph import Graph, Input, NotEvaluated, Op
from crosspin.cell.evaluator.inputs import TOKENS

OPS = {**arithmetic.OPS, **images.OPS, **indexing.OPS, **layers.OPS, **movement.OPS}
_SIGNATURES = {name: inspect.signature(function) for name, function in OPS.items()}
# These change no value: each result is converted to its declared type anyway.
_IGNORED = ("name", "output_dtype", "output_indices_dtype", "validate_indices")
_WEIGHT = re.compile(r"(?:p_)?(.+?)_(?:weight|bias)(?:_|$)")


def read(spec: Any, weights: Path) -> Graph:
    """Read a model's specification. `weights` is the folder of its weight files."""
    if spec.WhichOneof("Type") != "mlProgram":
        raise NotEvaluated(f"the model is a {spec.WhichOneof('Type')}, not an ML program")
    main = getattr(spec.description, "defaultFunctionName", "") or "main"
    function = spec.mlProgram.functions[main]
    block = function.block_specializations[function.opset]
    reader, inputs = _Reader(weights), []
    for item in function.inputs:
        if item.type.WhichOneof("type") == "stateType":
            state = tensor(item.name, item.type.stateType.wrappedType)
            reader.constants[item.name] = functools.partial(np.zeros, state.shape, state.dtype)
        else:
            inputs.append(_input(tensor(item.name, item.type), spec.description))
    ops = list(reader.ops(block))
    if unknown := sorted({op.type for op in ops} - set(OPS)):
        raise NotEvaluated(f"the emulator has no op {', '.join(unknown)}")
    return Graph(
        inputs=inputs,
        constants=reader.constants,
        ops=_with_modules(ops),
        outputs=list(dict.fromkeys(reader.aliases.get(name, name) for name in block.outputs)),
        clamps_constants=False,
        left_out=[f"the function {name}" for name in sorted(spec.mlProgram.functions) if name != main],
    )


def _input(declared: Tensor, description: Any) -> Input:
    """A flexible size is the model's own default, unless that is a single token."""
    feature = next((item.type for item in description.input if item.name == declared.name), None)
    usual = list(feature.multiArrayType.shape) if feature else []
    for axis, allowed in enumerate(feature.multiArrayType.shapeRange.sizeRanges if feature else ()):
        if axis and usual[axis : axis + 1] == [1]:
            usual[axis] = TOKENS if allowed.upperBound < 0 else min(TOKENS, allowed.upperBound)
    free = [str(size) for size in usual] if len(usual) == len(declared.shape) else [""] * len(declared.shape)
    shape = tuple(free[axis] if size is None else size for axis, size in enumerate(declared.shape))
    return Input(declared.name, declared.dtype, shape, is_image=bool(feature and feature.HasField("imageType")))


class _Reader:
    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self.constants: dict[str, Callable[[], Any]] = {}
        self.aliases: dict[str, str] = {}

    def ops(self, block: Any) -> Iterator[Op]:
        for op in block.operations:
            if op.type == "const":
                self._store(op.outputs[0].name, op.attributes["val"])
                continue
            arguments = self._arguments(op)
            if op.type == "write_state":
                self.aliases[op.inputs["input"].arguments[0].name] = arguments["data"][0]
            elif op.type in ("read_state", "classify"):  # a classifier only puts labels on its scores
                source = arguments["input" if op.type == "read_state" else "probabilities"][0]
                self.aliases.update({output.name: source for output in op.outputs})
            else:
                outputs = [tensor(output.name, output.type) for output in op.outputs]
                yield Op(
                    name=outputs[0].name,
                    type=op.type,
                    reads=[name for names in arguments.values() for name in names],
                    writes=[output.name for output in outputs],
                    compute=functools.partial(_compute, op.type, arguments, outputs),
                    is_half=any(output.dtype == "float16" for output in outputs),
                )

    def _arguments(self, op: Any) -> dict[str, list[str]]:
        """Name each operand. Ops that expand compressed weights keep theirs in attributes."""
        prefix = op.outputs[0].name if op.outputs else op.type
        stored = {key: value for key, value in sorted(op.attributes.items()) if key not in _IGNORED}
        arguments = {key: [self._store(f"{prefix}.{key}", value)] for key, value in stored.items()}
        for key in sorted(set(op.inputs).difference(_IGNORED)):
            arguments[key] = [
                self.aliases.get(binding.name, binding.name) or self._store(f"{prefix}.{key}{place}", binding.value)
                for place, binding in enumerate(op.inputs[key].arguments)
            ]
        return arguments

    def _store(self, name: str, value: Any) -> str:
        self.constants[name] = functools.partial(array, value, self._weights)
        return name


def _compute(
    kind: str, arguments: Mapping[str, Sequence[str]], outputs: Sequence[Tensor], operands: list[Any]
) -> list[Any]:
    values = (operand[()] if operand.ndim == 0 else operand for operand in operands)
    given = {key: [next(values) for _ in names] for key, names in arguments.items()}
    # `values`, of concat and stack, is the only parameter that takes several tensors.
    named = {key: items if key == "values" else items[0] for key, items in given.items()}
    try:
        _SIGNATURES[kind].bind(**named)
    except TypeError as error:
        raise NotEvaluated(f"the emulator has no such form of {kind}: {error}") from None
    try:
        results = OPS[kind](**named)
    except (IndexError, ValueError) as error:
        raise NotEvaluated(f"{kind} op {outputs[0].name} failed in the emulator: {error}") from None
    return list(map(_as_declared, outputs, results if isinstance(results, list) else [results]))


def _as_declared(declared: Tensor, values: Any) -> Any:
    result = np.asarray(values).astype("float32" if declared.dtype == "float16" else declared.dtype, copy=False)
    if result.size == 1 and set(declared.shape) <= {1}:
        return result.reshape([1] * len(declared.shape))  # Core ML does not tell a scalar from one element
    fits = all(wanted in (None, size) for wanted, size in zip(declared.shape, result.shape))
    if result.ndim != len(declared.shape) or not fits:
        raise NotEvaluated(f"{declared.name} has shape {result.shape}, but the program declares {declared.shape}")
    return result


def _with_modules(ops: Sequence[Op]) -> list[Op]:
    """A program keeps no module's path but in its weights' names, so an op gets that of the next weight on its way."""
    ahead: dict[str, tuple[int, str]] = {}  # the distance to a weight, and its module
    named = []
    for op in reversed(ops):
        own = [(0, found[1]) for found in map(_WEIGHT.match, op.reads) if found]
        distance, module = min([*own, *(ahead[name] for name in op.writes if name in ahead)], default=(len(ops), ""))
        for name in op.reads:
            ahead[name] = min(ahead.get(name, (distance + 1, module)), (distance + 1, module))
        named.append(dataclasses.replace(op, module=module))
    return named[::-1]
