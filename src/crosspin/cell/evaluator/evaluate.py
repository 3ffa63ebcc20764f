"""Runs a graph. Each op computes in float32, as accelerators sum, and the result of an fp16 op is then rounded."""

from __future__ import annotations

import dataclasses
from typing import AbstractSet, Any, Callable, Mapping, Sequence

import numpy as np

from crosspin.cell.evaluator.graph import Graph, NotEvaluated, Op

LIMIT = 65504.0  # fp16's largest value
OVERFLOW = 65520.0  # the smallest that rounds to inf
_CHUNK = 1 << 18

# Is given an op, its operands, and its results before they are rounded.
Watcher = Callable[[Op, Sequence[Any], Sequence[Any]], None]


@dataclasses.dataclass(frozen=True)
class Precision:
    half: AbstractSet[Op] = frozenset()
    wide: AbstractSet[str] = frozenset()  # the values that an fp16 op must round as it reads them


def as_stored(graph: Graph) -> Precision:
    return Precision({op for op in graph.ops if op.is_half})


def in_fp16(graph: Graph, keep: AbstractSet[Op] = frozenset()) -> Precision:
    """The model as it is stored or, if that is in float32, as it would be converted. The ops to `keep` are float32."""
    kept = {name for op in keep for name in op.writes}
    if not graph.is_float32:
        return Precision(as_stored(graph).half - keep, kept)
    return Precision(set(graph.ops) - keep, {*kept, *graph.constants, *(item.name for item in graph.inputs)})


def evaluate(
    graph: Graph, inputs: Mapping[str, Any], precision: Precision, watch: Watcher | None = None
) -> dict[str, Any]:
    """Compute the outputs. A value is dropped after its last use, so memory does not grow with the model's depth."""
    last_reader = {name: op for op in graph.ops for name in (*op.reads, *dict(op.only_if))}
    values = {item.name: _widened(np.asarray(inputs[item.name]).astype(item.dtype)) for item in graph.inputs}

    def read(name: str) -> Any:
        if name not in values and name not in graph.constants:
            raise NotEvaluated(f"{name} is read before any op makes it")
        return values[name] if name in values else _widened(graph.constants[name]())

    def operand(name: str, value: Any) -> Any:
        if name not in precision.wide:
            return value
        is_constant = name not in values
        return _rounded(value, clamp=graph.clamps_constants and is_constant, in_place=is_constant)

    with np.errstate(all="ignore"):
        for op in graph.ops:
            if all(bool(read(name)) == wanted for name, wanted in op.only_if):
                is_half, operands = op in precision.half, [read(name) for name in op.reads]
                given = list(map(operand, op.reads, operands)) if is_half else operands
                results = [_widened(result) for result in op.compute(given)]
                if watch:
                    watch(op, operands, results)
                clamp = graph.clamps_constants and not any(map(is_float, operands))
                values.update(zip(op.writes, (_rounded(item, clamp=clamp) if is_half else item for item in results)))
                del operands, given, results
            for name in (*op.reads, *dict(op.only_if), *op.writes):
                if last_reader.get(name, op) is op and name not in graph.outputs:
                    values.pop(name, None)
    return {name: read(name) for name in graph.outputs}


def is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.float32


def _widened(value: Any) -> Any:
    return value.astype(np.float32) if isinstance(value, np.ndarray) and value.dtype == np.float16 else value


def _rounded(value: Any, *, clamp: bool, in_place: bool = False) -> Any:
    """Round to fp16's values. With `clamp`, a finite number stays finite."""
    if not is_float(value):
        return value
    result = np.require(value, requirements=["C", "W"]) if in_place else np.array(value, order="C")
    flat = result.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        if clamp:
            np.clip(chunk, -LIMIT, LIMIT, out=chunk, where=np.isfinite(chunk))
        chunk[:] = chunk.astype(np.float16)
    return result
