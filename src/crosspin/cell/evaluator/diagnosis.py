"""Finds what fp16 does to a model, and which ops must stay in float32."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np

from crosspin.cell.evaluator.evaluate import LIMIT, evaluate, in_fp16
from crosspin.cell.evaluator.graph import Graph, NotEvaluated, Op
from crosspin.cell.evaluator.watch import Fault, Watch

# Shares of the largest output. Rounding alone stays within the first, and advice must reach the second.
HARMLESS_ERROR, RESTORED_ERROR = 0.02, 0.01
# How far below the limit a value must be, since other inputs give larger ones. Only weights in float32 cost much.
HEADROOM, HEADROOM_WITH_WEIGHTS = 256, 8
_RULED_OUT = -1e4  # a logit this low is masked, and would make every error look small


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    faults: Sequence[Fault]
    in_float32: Sequence[Fault]  # those that are inf or NaN with no rounding at all
    outputs: Mapping[str, Any]  # in fp16; empty if they cannot be computed
    error: float  # inf if an output is not finite
    keep: Sequence[Op] = ()
    error_with_keep: float | None = None

    @property
    def is_harmless(self) -> bool:
        return self.error <= HARMLESS_ERROR


def diagnose(graph: Graph, inputs: Mapping[str, Any]) -> Diagnosis:
    """Run in float32, where every overflow shows with its size, and then in fp16, where its effect does."""
    precision = in_fp16(graph)
    exact, rounded = Watch(graph, precision, rounds=False), Watch(graph, precision, rounds=True)
    expected = exact.run(inputs)
    outputs = _attempt(rounded.run, inputs) if precision.half else expected
    faults = {fault.tensor: fault for fault in (*rounded.faults, *exact.faults)}
    places = {op: place for place, op in enumerate(graph.ops)}
    in_float32 = [fault for fault in exact.faults if not fault.is_finite_unrounded]
    in_order = sorted(faults.values(), key=lambda fault: places[fault.op])
    found = Diagnosis(in_order, in_float32, outputs, _error(expected, outputs))
    if found.is_harmless or not _error(expected, expected) <= RESTORED_ERROR:
        return found
    keep: set[Op] = set()
    for more in _to_keep(graph, exact, rounded):
        wider = _with_their_constants(graph, keep | more) & precision.half
        if wider != keep:
            keep = wider
            error = _error(expected, _attempt(evaluate, graph, inputs, in_fp16(graph, keep)))
            if error <= RESTORED_ERROR:
                return dataclasses.replace(found, keep=sorted(keep, key=places.__getitem__), error_with_keep=error)
    return found


def _attempt(run: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """Give no outputs if the run fails. The model ran in float32, so rounding has spoilt an index or a size."""
    try:
        return run(*arguments)
    except NotEvaluated:
        return {}


def _to_keep(graph: Graph, exact: Watch, rounded: Watch) -> Iterator[set[Op]]:
    """Yield ops to keep in float32, each lot on top of the last, from the cheapest advice to the dearest."""
    ops = [op for op in graph.ops if any(name in exact.peaks for name in (*op.reads, *op.writes))]
    with_weights = {op for op in ops if not exact.weights.isdisjoint((*op.reads, *op.writes))}

    def is_large(op: Op) -> bool:
        limit = LIMIT / (HEADROOM_WITH_WEIGHTS if op in with_weights else HEADROOM)
        return any(limit < exact.peaks.get(name, 0) < np.inf for name in (*op.reads, *op.writes))

    unlearned = {op for op in ops if exact.learned.isdisjoint((*op.reads, *op.writes))}
    # A rounded position can fall into the next bucket.
    indices = {op for op in unlearned if not any(name in exact.peaks for name in op.writes)}
    yield set(filter(is_large, ops)) | _with_ancestors(graph, indices, unlearned)
    yield unlearned | {fault.op for fault in rounded.faults}
    yield set(ops) - with_weights


def _with_ancestors(graph: Graph, ops: set[Op], among: set[Op]) -> set[Op]:
    found: set[Op] = set()
    needed: set[str] = set()
    for op in reversed(graph.ops):
        if op in ops or (op in among and not needed.isdisjoint(op.writes)):
            found.add(op)
            needed.update(op.reads)
    return found


def _with_their_constants(graph: Graph, ops: set[Op]) -> set[Op]:
    """Add the ops that only hold a constant for these, or a converter would round it."""
    return _with_ancestors(graph, ops, {op for op in graph.ops if not op.reads})


def _error(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> float:
    """The largest difference in any output, as a share of that output's largest magnitude."""
    errors = [0.0]
    for name, wanted in expected.items():
        if name not in actual or np.shape(wanted) != np.shape(actual[name]):
            return float("inf")
        if np.size(wanted) and np.asarray(wanted).dtype.kind == "f":
            errors.append(_relative_error(np.ravel(wanted), np.ravel(actual[name])))
        elif np.size(wanted):  # a token or a class is right or wrong
            errors.append(float(np.mean(np.not_equal(wanted, actual[name]))))
    return max(errors)


def _relative_error(wanted: Any, actual: Any, chunk: int = 1 << 18) -> float:
    peak = difference = 0.0
    for start in range(0, wanted.size, chunk):
        ours, theirs = (part[start : start + chunk].astype(np.float64) for part in (wanted, actual))
        unmasked = ~((ours <= _RULED_OUT) & (theirs <= _RULED_OUT) & np.isfinite(theirs))
        ours, theirs = ours[unmasked], theirs[unmasked]
        if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
            return float("inf")
        peak, difference = np.abs(ours).max(initial=peak), np.abs(ours - theirs).max(initial=difference)
    return float(difference / (peak or 1))
