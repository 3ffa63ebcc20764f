"""Watches a run for results that are inf or NaN, or too large for fp16."""

from __future__ import annotations

import dataclasses
from typing import Any, Mapping, Sequence

import numpy as np

from crosspin.cell.evaluator.evaluate import LIMIT, OVERFLOW, Precision, evaluate, is_float
from crosspin.cell.evaluator.graph import Graph, NotEvaluated, Op

_OPEN_BOUND = 1e30  # a single number above this stands for "no limit"


@dataclasses.dataclass(frozen=True)
class Fault:
    """A result that is not finite in the precision of its op."""

    op: Op
    tensor: str
    dtype: str
    shape: tuple[int, ...]
    counts: Mapping[str, int]  # of posinf, neginf and nan
    largest: float  # the greatest finite magnitude, before rounding
    is_finite_unrounded: bool
    is_learned: bool


class Watch:
    """Collects the faults of one run: each overflow, and each op that makes inf or NaN out of finite numbers.

    A mask is a constant at or below fp16's minimum, or such a value computed from one. Softmax absorbs it, so it is
    no fault unless it reaches an output. A value is learned if a weight matrix or a float input went into it. The
    others are arithmetic on positions and masks.
    """

    def __init__(self, graph: Graph, limited: Precision, *, rounds: bool) -> None:
        """The fp16 ops of `limited` are held to its range. Without `rounds`, the run itself is in float32."""
        self._graph, self._limited, self._rounds = graph, limited, rounds
        self._broken: set[str] = set()
        self._masks: dict[str, Fault | None] = {}  # with the place at which each became infinite
        self.faults: list[Fault] = []
        self.peaks: dict[str, float] = {}  # each float value's greatest magnitude; 0 for a mask
        self.learned = {item.name for item in graph.inputs if item.dtype.startswith("float")}
        self.weights: set[str] = set()

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        self.peaks.update({name: float(np.abs(inputs[name]).max(initial=0)) for name in self.learned})
        outputs = evaluate(self._graph, inputs, self._limited if self._rounds else Precision(), self._see)
        self.faults += filter(None, map(self._masks.get, outputs))
        return outputs

    def _see(self, op: Op, operands: Sequence[Any], results: Sequence[Any]) -> None:
        for name, value in zip(op.reads, operands):
            if name in self._graph.constants:
                self._see_constant(name, value)
        is_source = not any(map(is_float, operands))
        masks = [self._masks[name] for name in op.reads if name in self._masks]
        for name, value in zip(op.writes, results):
            if not op.reads:
                self._see_constant(name, value)
            if not self.learned.isdisjoint(op.reads) and not _is_index(value):
                self.learned.add(name)
            if not is_float(value):
                continue
            low, high = _range(value)
            fault = self._fault(op, name, value) if not max(-low, high) < self._limit(op) else None
            if (is_source or masks) and _is_mask(value, low, high):
                self._masks[name], self.peaks[name] = next(filter(None, [*masks, fault]), None), 0.0
                continue
            self.peaks[name] = max(-low, high)
            if fault and self._broken.isdisjoint(op.reads):
                self.faults.append(fault)
            if fault and (self._rounds or not fault.is_finite_unrounded):
                self._broken.add(name)

    def _see_constant(self, name: str, value: Any) -> None:
        if sum(size > 1 for size in np.shape(value)) > 1 and not _is_index(value):
            self.learned.add(name)
            self.weights.add(name)
        if is_float(value) and name not in self.peaks:
            low, high = _range(value)
            self.peaks[name] = max(-low, high)
            if _is_mask(value, low, high):
                self._masks[name], self.peaks[name] = None, 0.0

    def _limit(self, op: Op) -> float:
        return OVERFLOW if op in self._limited.half else np.inf

    def _fault(self, op: Op, name: str, value: Any) -> Fault:
        limit, finite = self._limit(op), np.isfinite(value)
        found = {"posinf": value >= limit, "neginf": value <= -limit, "nan": np.isnan(value)}
        return Fault(
            op=op,
            tensor=name,
            dtype="float16" if op in self._limited.half else "float32",
            shape=value.shape,
            counts={label: int(np.count_nonzero(places)) for label, places in found.items()},
            largest=float(max(value.max(where=finite, initial=0), -value.min(where=finite, initial=0))),
            is_finite_unrounded=bool(finite.all()),
            is_learned=name in self.learned,
        )


def first_fault(graph: Graph, inputs: Mapping[str, Any], precision: Precision) -> tuple[dict[str, Any], Fault | None]:
    """Run a model, and give its outputs and the first op that makes inf or NaN.

    Arithmetic on positions may do so and discard the result, as T5 does with the logarithm of 0.
    """
    watch = Watch(graph, precision, rounds=True)
    try:
        outputs = watch.run(inputs)
    except NotEvaluated:  # as when NaN has become an index
        if not watch.faults:
            raise
        return {}, watch.faults[0]
    is_finite = all(np.isfinite(value).all() for value in outputs.values() if is_float(value))
    return outputs, next((fault for fault in watch.faults if fault.is_learned or not is_finite), None)


def _range(value: Any) -> tuple[float, float]:
    """The least and the greatest value. Both are NaN if any is."""
    return float(value.min(initial=0)), float(value.max(initial=0))


def _is_mask(value: Any, low: float, high: float) -> bool:
    return (low <= -LIMIT and high < OVERFLOW) or (value.size == 1 and high >= _OPEN_BOUND)


def _is_index(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.name in ("bool", "int32", "int64")
