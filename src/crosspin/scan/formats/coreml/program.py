"""ML programs: constants, ops' inline arguments and attributes, in every function and nested block."""

from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.formats.coreml.blobs import Blobs
from crosspin.scan.protobuf import load_schema
from crosspin.scan.storage import InMemory, Numbers, Storage
from crosspin.scan.tensor import Tensor, Unread, elide, op_label
from crosspin.scan.uses import Uses

MIL = load_schema("coremltools", "proto", "MIL_pb2")
FLOATS = {
    MIL.FLOAT16: floats.FLOAT16,
    MIL.BFLOAT16: floats.BFLOAT16,
    MIL.FLOAT32: floats.FLOAT32,
    MIL.FLOAT64: floats.FLOAT64,
    MIL.FLOAT8E4M3FN: floats.FLOAT8_E4M3FN,
    MIL.FLOAT8E5M2: floats.FLOAT8_E5M2,
}
ALWAYS_FINITE = {code for name, code in MIL.DataType.items() if name.startswith(("INT", "UINT", "BOOL", "STRING"))}
COMPRESSION_KINDS = {"lut": "palette", "scale": "scale", "offset": "offset", "zero_point": "offset"}
ARGUMENT_KINDS = {
    ("clip", "alpha"): "bound",
    ("clip", "beta"): "bound",
    ("select", "a"): "fill",
    ("select", "b"): "fill",
    ("fill", "value"): "fill",
    ("fill_like", "value"): "fill",
    ("pad", "constant_val"): "fill",
}

# A value with its name and uses. The kind is None where the uses decide it.
Place = tuple[str, Any, Uses, str | None]


def read_program(program: Any, prefix: str, blobs: Blobs) -> Iterator[Tensor | Unread]:
    if not program.functions:
        raise BadInput("damaged: the ML program has no function")
    places = list(_attributes(program, prefix))
    for name, function in sorted(program.functions.items()):
        in_function = prefix if name == "main" else elide(f"{prefix}{name}/")
        places += _attributes(function, in_function)
        for opset, block in sorted(function.block_specializations.items()):
            places += _walk(
                block, in_function if opset == function.opset else f"{in_function}{elide(opset)}/", ChainMap()
            )
    for name, value, uses, kind in places:
        yield from _read_value(value, name, kind or uses.kind(), uses, blobs)


def _attributes(owner: Any, prefix: str) -> Iterator[Place]:
    for key, value in sorted(owner.attributes.items()):
        yield f"{prefix}{key}", value, Uses(), "attribute"


def _walk(block: Any, prefix: str, outer: ChainMap[str, Uses]) -> Iterator[Place]:
    scope = outer.new_child({item.name: Uses() for item in block.inputs})
    yield from _attributes(block, prefix)
    for op in block.operations:
        output = elide(op.outputs[0].name if op.outputs else op.type)
        label = op_label(op.type, _op_name(op) or output)
        results = Uses()
        arguments = [(key, binding) for key in sorted(op.inputs) for binding in op.inputs[key].arguments]
        for key, binding in arguments:
            if binding.name in scope:
                scope[binding.name].add(label, _kind(op.type, key))
        inline = [(key, binding.value) for key, binding in arguments if binding.HasField("value")]
        for key, value in inline + sorted(op.attributes.items()):
            kind = _kind(op.type, key)
            if op.type == "const" and key == "val":
                yield f"{prefix}{output}", value, results, None
            elif op.type.startswith("constexpr_"):  # it only expands a weight: the consumers are the weight's
                yield f"{prefix}{output}.{key}", value, results, kind
            else:
                yield f"{prefix}{output}.{key}", value, Uses({label: None}), kind
        for nested in op.blocks:
            yield from _walk(nested, prefix, scope)
        scope.update({item.name: results for item in op.outputs})


def _op_name(op: Any) -> str:
    return "".join(op.attributes["name"].immediateValue.tensor.strings.values) if "name" in op.attributes else ""


def _kind(op_type: str, argument: str) -> str:
    if op_type.startswith("constexpr_") or op_type in ("quantize", "dequantize"):
        return COMPRESSION_KINDS.get(argument, "weight")
    return ARGUMENT_KINDS.get((op_type, argument), "weight")


def _read_value(value: Any, name: str, kind: str, uses: Uses, blobs: Blobs) -> Iterator[Tensor | Unread]:
    immediate = value.immediateValue
    members = [*immediate.tuple.values, *immediate.list.values]
    members += [member for pair in immediate.dictionary.values for member in (pair.key, pair.value)]
    for index, member in enumerate(members):
        yield from _read_value(member, f"{elide(name)}[{index}]", kind, uses, blobs)
    if immediate.WhichOneof("value") in ("tuple", "list", "dictionary"):
        return

    tensor_type = value.type.tensorType
    blob = None
    if value.HasField("blobFileValue"):  # looked up for integers too, so that a truncated file is noticed
        blob = blobs.find(value.blobFileValue.fileName, value.blobFileValue.offset, name)
    if tensor_type.dataType in ALWAYS_FINITE:
        return
    if tensor_type.dataType not in FLOATS:
        yield Unread(f"{name}: unknown data type {tensor_type.dataType}")
        return
    dtype = FLOATS[tensor_type.dataType]
    shape = tuple(dimension.constant.size for dimension in tensor_type.dimensions)
    yield Tensor(name, kind, dtype, shape, blob or _inline(immediate.tensor, dtype), uses.ops.keys())


def _inline(tensor: Any, dtype: floats.FloatType) -> Storage:
    if dtype == floats.FLOAT32 and tensor.HasField("floats"):
        return Numbers(tensor.floats.values)
    if dtype == floats.FLOAT64 and tensor.HasField("doubles"):
        return Numbers(tensor.doubles.values)
    return InMemory(tensor.bytes.values)
