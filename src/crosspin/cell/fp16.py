"""Runs a converted model in true fp16 for a probe, as `crosspin scan --run` does."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from crosspin.cell.evaluator.evaluate import as_stored
from crosspin.cell.evaluator.graph import Graph
from crosspin.cell.evaluator.watch import Fault, first_fault
from crosspin.cell.fixture import Probe


class NonFinite(Exception):
    """`tensor` is the first to hold inf or NaN. `op` is the type of the op that made it."""

    def __init__(self, op: str, tensor: str) -> None:
        super().__init__(f"{op} op {tensor} makes inf or NaN")


def named_as(declared: Iterable[Any], inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give the inputs the names that a model declares, by position. coremltools 8.1 renames an exported program's."""
    names = [item.name for item in declared]
    return inputs if set(names) <= set(inputs) else dict(zip(names, inputs.values()))


def run_as_stored(probe: Probe, graph: Graph, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Give the outputs. If an op makes inf or NaN, report that as a finding and raise `NonFinite`."""
    outputs, fault = first_fault(graph, inputs, as_stored(graph))
    if fault:
        raise report_fault(probe, graph, fault)
    return outputs


def report_fault(probe: Probe, graph: Graph, fault: Fault) -> NonFinite:
    consumers = [f"{op.type} {op.name}" for op in graph.ops if fault.tensor in op.reads]
    described = {"tensor": fault.tensor, "kind": "activation", "dtype": fault.dtype, "shape": fault.shape}
    probe.emit("finding", finding={**described, **fault.counts, "consumers": consumers})
    return NonFinite(fault.op.type, fault.tensor)
