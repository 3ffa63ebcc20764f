"""Runs a program op by op: in float32, with each result rounded to the type that the program declares."""

from __future__ import annotations

import inspect
from typing import Any, Mapping

import numpy as np

from crosspin.cell.coreml.emulator import arithmetic, images, indexing, layers, movement
from crosspin.cell.coreml.emulator.program import NotEvaluated, Op, Program, Tensor

OPS = {**arithmetic.OPS, **images.OPS, **indexing.OPS, **layers.OPS, **movement.OPS}
_SIGNATURES = {name: inspect.signature(function) for name, function in OPS.items()}


class NonFinite(Exception):
    """`tensor` is the first to hold inf or NaN. `op` is the type of the op that made it."""

    def __init__(self, op: str, tensor: str, values: Any) -> None:
        super().__init__(f"{op} op {tensor} makes inf or NaN")
        self.tensor, self.values = tensor, values


def evaluate(program: Program, inputs: Mapping[str, Any]) -> dict[str, Any]:
    unknown = sorted({op.type for op in program.ops} - set(OPS))
    if unknown:
        raise NotEvaluated(f"the emulator has no op {', '.join(unknown)}")
    last_reader = {name: op for op in program.ops for name in op.reads}
    carried: dict[str, NonFinite] = {}
    with np.errstate(all="ignore"):
        values = {**program.constants, **{item.name: _as_declared(item, inputs[item.name]) for item in program.inputs}}
        for op in program.ops:
            arguments = {
                key: [values[item] if isinstance(item, str) else item for item in items]
                for key, items in op.arguments.items()
            }
            for tensor, result in zip(op.outputs, _apply(op, arguments)):
                values[tensor.name] = result = _as_declared(tensor, result)
                if not _finite(result):
                    fault = NonFinite(op.type, tensor.name, result)
                    if not _only_masks(op, arguments, result):
                        raise fault
                    carried[tensor.name] = next((carried[name] for name in op.reads if name in carried), fault)
            for name in set(op.reads).difference(program.outputs):
                if last_reader[name] is op:
                    del values[name]
    for name in program.outputs:
        if not _finite(values[name]):
            raise carried.get(name) or NonFinite("const", name, values[name])
    return {name: values[name] for name in program.outputs}


def _apply(op: Op, arguments: dict[str, list[Any]]) -> list[Any]:
    # `values`, of concat and stack, is the only parameter that takes several tensors.
    widened = {
        key: [_widen(item) for item in items] if key == "values" else _widen(items[0])
        for key, items in arguments.items()
    }
    try:
        _SIGNATURES[op.type].bind(**widened)
    except TypeError as error:
        raise NotEvaluated(f"the emulator has no such form of {op.type}: {error}") from None
    try:
        result = OPS[op.type](**widened)
    except (IndexError, ValueError) as error:
        raise NotEvaluated(f"{op.type} op {op.outputs[0].name} failed in the emulator: {error}") from None
    return result if isinstance(result, list) else [result]


def _widen(array: Any) -> Any:
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    return array[()] if array.ndim == 0 else array


def _as_declared(tensor: Tensor, values: Any) -> Any:
    array = np.asarray(values).astype(tensor.dtype)
    if array.size == 1 and set(tensor.shape) <= {1}:
        return array.reshape([1] * len(tensor.shape))  # Core ML does not tell a scalar from one element
    if array.ndim != len(tensor.shape) or any(want not in (None, got) for want, got in zip(tensor.shape, array.shape)):
        raise NotEvaluated(f"{tensor.name} has shape {array.shape}, but the program declares {tensor.shape}")
    return array


def _finite(array: Any) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def _only_masks(op: Op, arguments: dict[str, list[Any]], result: Any) -> bool:
    """Is all that is not finite a mask's -inf? Softmax absorbs that, and the scan reports an infinite constant."""
    if not (result < np.inf).all():
        return False
    if op.type == "add":
        # A finite mask of the type's minimum also gives -inf, where the score is negative enough.
        masked = np.minimum(arguments["x"][0], arguments["y"][0]) <= np.finfo(result.dtype).min
        return bool((masked | np.isfinite(result)).all())
    return any(not _finite(item) for items in arguments.values() for item in items)
