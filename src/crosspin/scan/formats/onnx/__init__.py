"""ONNX: initializers and nodes' attributes, in every graph, subgraph and function."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crosspin.errors import BadInput
from crosspin.scan.formats.onnx.outline import outline
from crosspin.scan.formats.onnx.values import OWN_FILE, SCHEMA, Values, text
from crosspin.scan.protobuf import parse, unknown_fields
from crosspin.scan.tensor import Tensor, Unread, elide, op_label
from crosspin.scan.uses import Uses

FIRST_IR_WITH_OPSETS = 3
# By op, then by an input's position or an attribute's name.
KINDS: dict[str, dict[int | str, str]] = {
    "Clip": {1: "bound", 2: "bound", "min": "bound", "max": "bound"},
    "Where": {1: "fill", 2: "fill"},
    "Pad": {2: "fill", "value": "fill"},
    "ConstantOfShape": {"value": "fill"},
    "QuantizeLinear": {1: "scale", 2: "offset"},
    "DequantizeLinear": {1: "scale", 2: "offset"},
    "QLinearConv": {1: "scale", 4: "scale", 6: "scale"},
    "QLinearMatMul": {1: "scale", 4: "scale", 6: "scale"},
    "MatMulNBits": {2: "scale", 3: "offset"},
}


@dataclass(frozen=True)
class _Place:
    name: str
    message: Any  # a tensor, a sparse tensor or an attribute
    uses: Uses
    kind: str | None = None  # None where the uses decide it


def read(path: Path) -> Iterator[Tensor | Unread]:
    return _read(path, Values(path))


def data_files(path: Path) -> set[Path]:
    values = Values(path)
    list(_read(path, values))
    return values.files_used()


def _read(path: Path, values: Values) -> Iterator[Tensor | Unread]:
    model = parse(SCHEMA.ModelProto, path, lambda file: outline(file, OWN_FILE))
    if not model.HasField("graph") or (model.ir_version >= FIRST_IR_WITH_OPSETS and not model.opset_import):
        raise BadInput("truncated, or not ONNX: the graph or its operator sets are missing")
    yield from unknown_fields(model)
    for place in list(_model(model)):  # all uses must be known before the first kind is
        if isinstance(place, Unread):
            yield place
        else:
            yield from values.read(place.message, place.name, place.kind or place.uses.kind(), place.uses.ops.keys())


def _model(model: Any) -> Iterator[_Place | Unread]:
    yield from _graph(model.graph, "", ChainMap())
    for function in model.functions:
        prefix = f"{elide(text(function.name))}/"
        for default in function.attribute_proto:
            yield from _attribute(default, prefix + text(default.name), Uses(), "attribute", ChainMap())
        yield from _nodes(function.node, prefix, ChainMap())
    for index, training in enumerate(model.training_info):
        yield from _graph(training.initialization, f"training{index}.initialization/", ChainMap())
        yield from _graph(training.algorithm, f"training{index}.algorithm/", ChainMap())


def _graph(graph: Any, prefix: str, outer: ChainMap[str, Uses]) -> Iterator[_Place | Unread]:
    stored = [(text(tensor.name), tensor) for tensor in graph.initializer]
    stored += [(text(sparse.values.name), sparse) for sparse in graph.sparse_initializer]
    names = [text(item.name) for item in graph.input] + [name for name, _ in stored]
    scope = outer.new_child({name: Uses() for name in names})
    for name, message in stored:
        # ONNX Runtime's dynamic quantizer applies its scales with a plain Mul, so only the name tells.
        is_scale = name.endswith("_scale") and f"{name.removesuffix('_scale')}_quantized" in scope
        yield _Place(prefix + name, message, scope[name], "scale" if is_scale else None)
    yield from _nodes(graph.node, prefix, scope)


def _nodes(nodes: Iterable[Any], prefix: str, scope: ChainMap[str, Uses]) -> Iterator[_Place | Unread]:
    scope.update({text(name): Uses() for node in nodes for name in node.output if name})
    for node in nodes:
        op_type, output = text(node.op_type), text(node.output[0]) if node.output else ""
        name = elide(text(node.name) or output)
        label, kinds = op_label(op_type, name), KINDS.get(op_type, {})
        for position, source in enumerate(map(text, node.input)):
            if source in scope:
                scope[source].add(label, kinds.get(position, "weight"))
        if op_type == "EPContext":
            yield Unread(f"{prefix}{label}: a model compiled for one execution provider")
        for attribute in node.attribute:
            key = text(attribute.name)
            if op_type == "Constant" and output:
                yield from _attribute(attribute, prefix + elide(output), scope[output], None, scope)
            else:
                kind = kinds.get(key, "attribute")
                yield from _attribute(attribute, f"{prefix}{name}.{key}", Uses({label: None}), kind, scope)


def _attribute(
    attribute: Any, name: str, uses: Uses, kind: str | None, scope: ChainMap[str, Uses]
) -> Iterator[_Place | Unread]:
    name = elide(name)
    if attribute.HasField("f") or attribute.floats:
        yield _Place(name, attribute, uses, kind)
    for single, repeated in (("t", "tensors"), ("sparse_tensor", "sparse_tensors"), ("g", "graphs")):
        members = [(name, getattr(attribute, single))] if attribute.HasField(single) else []
        members += [(f"{name}[{index}]", member) for index, member in enumerate(getattr(attribute, repeated))]
        for member_name, member in members:
            if single == "g":
                yield from _graph(member, f"{member_name}/", scope)
            else:
                yield _Place(member_name, member, uses, kind)
