"""Reads an ONNX model as a graph whose ops ONNX Runtime computes, one at a time and in float32.

Given a whole fp16 model, its CPU provider would keep float32 between ops, and so hide an overflow.
"""

from __future__ import annotations

import ast
import dataclasses
import functools
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

import numpy as np
import onnx
import onnx.inliner
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from crosspin.cell.evaluator.graph import Graph, Input, NotEvaluated, Op

_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")
_NO_FLOAT_RESULT = {
    *("Shape", "Size", "NonZero", "ArgMax", "ArgMin", "IsInf", "IsNaN", "QuantizeLinear"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
}
_QUANTIZING = {"QuantizeLinear", "DynamicQuantizeLinear", "DynamicQuantizeMatMul"}
_NEWEST_IR = 10  # later ones add nothing that a single node needs, and an older runtime refuses them


def read(path: Path, folder: Path) -> Graph:
    """Read a model whose external data is in `folder`."""
    model = onnx.load(str(path), load_external_data=False)
    model = onnx.inliner.inline_local_functions(model) if model.functions else model
    reader = _Reader(model, folder)
    ops = list(reader.ops(model.graph, {}, ()))
    inputs = [_input(item) for item in model.graph.input if item.name not in reader.constants]
    is_quantized = any(op.type in _QUANTIZING for op in ops)
    return Graph(inputs, reader.constants, ops, [item.name for item in model.graph.output], is_quantized)


def _in_order(nodes: Sequence[Any]) -> Iterator[Any]:
    """Put each node after those that it reads from. ONNX asks for that, but not all of its tools keep to it."""
    makers = {name: place for place, node in enumerate(nodes) for name in node.output if name}
    seen, pending = set(), [(place, False) for place in reversed(range(len(nodes)))]
    while pending:
        place, is_ready = pending.pop()
        if is_ready:
            yield nodes[place]
        elif place not in seen:
            seen.add(place)
            pending += [(place, True), *((makers[name], False) for name in _reads(nodes[place]) if name in makers)]


def _reads(node: Any) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        yield from (name for inner in attribute.g.node for name in _reads(inner))
        yield from (output.name for output in attribute.g.output)


def _input(item: Any) -> Input:
    if not item.type.HasField("tensor_type"):
        raise NotEvaluated(f"the input {item.name} is no tensor")
    declared = item.type.tensor_type
    shape = (size.dim_value if size.dim_value > 0 else size.dim_param for size in declared.shape.dim)
    return Input(item.name, helper.tensor_dtype_to_np_dtype(declared.elem_type).name, tuple(shape))


class _Reader:
    def __init__(self, model: Any, folder: Path) -> None:
        self._folder, self._kernels = folder, _Kernels(model)
        self._half = {item.name for item in model.graph.input if item.type.tensor_type.elem_type == TensorProto.FLOAT16}
        self.constants: dict[str, Callable[[], Any]] = {}

    def ops(self, graph: Any, outer: dict[str, str], only_if: Sequence[tuple[str, bool]]) -> Iterator[Op]:
        """Yield the ops of a graph, and those of its branches in their place."""
        names = dict(outer)
        for tensor in graph.initializer:  # two branches may use one name
            names[tensor.name] = name = f"{tensor.name}#{len(self.constants)}" if only_if else tensor.name
            self.constants[name] = functools.partial(self._array, tensor)
            self._half.update([name] if tensor.data_type == TensorProto.FLOAT16 else [])
        for node in _in_order(list(graph.node)):
            reads = [names.get(name, name) for name in node.input if name]
            if node.op_type == "If":
                yield from self._branches(node, reads[0], names, only_if)
            else:
                yield dataclasses.replace(self._op(node, reads), only_if=only_if)
        outer.update({item.name: names[item.name] for item in graph.output if item.name in names})

    def _branches(
        self, node: Any, condition: str, names: dict[str, str], only_if: Sequence[tuple[str, bool]]
    ) -> Iterator[Op]:
        for branch in node.attribute:
            inside, scope = (*only_if, (condition, branch.name == "then_branch")), dict(names)
            yield from self.ops(branch.g, scope, inside)
            reads = [scope.get(item.name, item.name) for item in branch.g.output]
            self._half.update(name for name, read in zip(node.output, reads) if read in self._half)
            yield Op(node.name or node.output[0], "If", reads, node.output, list, False, _module(node), inside)

    def _op(self, node: Any, reads: list[str]) -> Op:
        if any(attribute.HasField("g") for attribute in node.attribute):
            raise NotEvaluated(f"the evaluator does not follow a {node.op_type}")
        writes, is_half = [name for name in node.output if name], self._is_half(node, reads)
        self._half.update((writes[:1] if node.op_type in ("TopK", "MaxPool") else writes) if is_half else [])
        compute: Callable[[list[Any]], Sequence[Any]] = functools.partial(self._kernels.run, node)
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            compute = lambda _: [self._array(node.attribute[0].t)]  # noqa: E731
        return Op(node.name or writes[0], node.op_type, reads, writes, compute, is_half, _module(node))

    def _is_half(self, node: Any, reads: list[str]) -> bool:
        for attribute in node.attribute:
            if attribute.name in _TYPE_ATTRIBUTES and attribute.i:
                return bool(attribute.i == TensorProto.FLOAT16)
            if attribute.HasField("t"):
                return bool(attribute.t.data_type == TensorProto.FLOAT16)
        deciding = reads[1:] if node.op_type == "CastLike" else reads[:1] if node.op_type == "Resize" else reads
        return node.op_type not in _NO_FLOAT_RESULT and not self._half.isdisjoint(deciding)

    def _array(self, tensor: Any) -> Any:
        if tensor.data_location != TensorProto.EXTERNAL:
            return numpy_helper.to_array(tensor)
        place = {entry.key: entry.value for entry in tensor.external_data}
        dtype, count = helper.tensor_dtype_to_np_dtype(tensor.data_type), int(np.prod(tensor.dims))
        if dtype.kind not in "fiub":
            raise NotEvaluated(f"the evaluator has no type {dtype.name}")
        file = self._folder / place["location"]
        return np.fromfile(file, dtype, count, offset=int(place.get("offset", 0))).reshape(tensor.dims)


class _Kernels:
    """Runs single nodes. Those that differ only in their names share a session."""

    def __init__(self, model: Any) -> None:
        self._settings = {"opset_imports": model.opset_import, "ir_version": min(max(model.ir_version, 4), _NEWEST_IR)}
        self._sessions: dict[bytes, Any] = {}
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = 1  # each session would keep a pool of its own
        self._options.enable_cpu_mem_arena = False
        self._options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._options.log_severity_level = 4

    def run(self, node: Any, operands: list[Any]) -> Any:
        alone = _alone(node)
        feed = dict(zip(filter(None, alone.input), operands))
        outputs = [helper.make_empty_tensor_value_info(name) for name in alone.output if name]
        try:
            graph = helper.make_graph([alone], "op", [_declared(*pair) for pair in feed.items()], outputs)
            model = helper.make_model(graph, **self._settings).SerializeToString()
            if model not in self._sessions:
                self._sessions[model] = onnxruntime.InferenceSession(model, self._options, ["CPUExecutionProvider"])
            return self._sessions[model].run(None, feed)
        except MemoryError:
            raise
        except Exception as error:  # the runtime's errors share no class
            raise NotEvaluated(f"{node.op_type} ({node.name or node.output[0]}) failed: {error}") from None


def _alone(node: Any) -> Any:
    """Copy a node, with plain names and with float32 for fp16."""
    inputs = [name and f"in{place}" for place, name in enumerate(node.input)]
    outputs = [name and f"out{place}" for place, name in enumerate(node.output)]
    alone = helper.make_node(node.op_type, inputs, outputs, domain=node.domain)
    alone.attribute.extend(node.attribute)
    for attribute in alone.attribute:
        if attribute.name in _TYPE_ATTRIBUTES and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
        elif attribute.t.data_type == TensorProto.FLOAT16:
            attribute.t.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(attribute.t).astype(np.float32)))
    return alone


def _declared(name: str, value: Any) -> Any:
    if isinstance(value, list):
        dtype = value[0].dtype if value else np.dtype(np.float32)
        return helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), None)


def _module(node: Any) -> str:
    """The module's path, which torch's dynamo exporter keeps in a node's metadata and other exporters in its name."""
    for entry in getattr(node, "metadata_props", ()):
        if entry.key == "pkg.torch.onnx.name_scopes":
            return str(["", *ast.literal_eval(entry.value)][-2])
    return ".".join(filter(None, node.name.split("/")[:-1]))
