"""Reads the operations of a saved ML program from its specification and weight file."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from coremltools.libmilstoragepython import _BlobStorageReader
from coremltools.proto import MIL_pb2

_DTYPES = {
    MIL_pb2.BOOL: "bool",
    MIL_pb2.STRING: "str",
    MIL_pb2.FLOAT16: "float16",
    MIL_pb2.FLOAT32: "float32",
    MIL_pb2.INT8: "int8",
    MIL_pb2.INT16: "int16",
    MIL_pb2.INT32: "int32",
    MIL_pb2.UINT8: "uint8",
    MIL_pb2.UINT16: "uint16",
    MIL_pb2.UINT32: "uint32",
}
_BLOB_READERS = {"float16": "read_fp16_data", "float32": "read_float_data"}


class NotEvaluated(Exception):
    """The program holds something that the emulator does not know."""


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int | None, ...]  # None is a size known only at run time


@dataclass(frozen=True)
class Op:
    type: str
    arguments: dict[str, list[Any]]  # each is a tensor's name, or an array
    outputs: list[Tensor]

    @property
    def reads(self) -> list[str]:
        return [item for items in self.arguments.values() for item in items if isinstance(item, str)]


@dataclass(frozen=True)
class Program:
    inputs: list[Tensor]
    constants: dict[str, Any]
    ops: list[Op]
    outputs: list[str]


def read(mlmodel: Any) -> Program:
    spec = mlmodel.get_spec()
    if spec.WhichOneof("Type") != "mlProgram":
        raise NotEvaluated(f"the model is a {spec.WhichOneof('Type')}, not an ML program")
    function = spec.mlProgram.functions["main"]
    block = function.block_specializations[function.opset]

    @functools.lru_cache(maxsize=None)
    def open_blobs(name: str) -> Any:
        return _BlobStorageReader(str(Path(mlmodel.weights_dir) / PurePosixPath(name).name))

    constants, ops = {}, []
    for op in block.operations:
        if op.type == "const":
            constants[op.outputs[0].name] = _array(op.attributes["val"], open_blobs)
            continue
        # Ops that expand compressed weights keep their data in attributes.
        arguments = {key: [_array(value, open_blobs)] for key, value in op.attributes.items() if key != "name"}
        for key, bindings in op.inputs.items():
            arguments[key] = [binding.name or _array(binding.value, open_blobs) for binding in bindings.arguments]
        ops.append(Op(op.type, arguments, [_tensor(output.name, output.type) for output in op.outputs]))
    inputs = [_tensor(item.name, item.type) for item in function.inputs]
    return Program(inputs, constants, ops, list(block.outputs))


def _tensor(name: str, declared: Any) -> Tensor:
    if not declared.HasField("tensorType"):
        raise NotEvaluated(f"the emulator has no {declared.WhichOneof('type')}")
    tensor = declared.tensorType
    if tensor.dataType not in _DTYPES:
        raise NotEvaluated(f"the emulator has no type {MIL_pb2.DataType.Name(tensor.dataType)}")
    shape = tuple(size.constant.size if size.HasField("constant") else None for size in tensor.dimensions)
    return Tensor(name, _DTYPES[tensor.dataType], shape)


def _array(value: Any, open_blobs: Any) -> Any:
    tensor = _tensor("", value.type)
    flat: Any
    if value.HasField("blobFileValue"):
        reader = getattr(open_blobs(value.blobFileValue.fileName), _blob_reader(tensor.dtype))
        flat = np.array(reader(value.blobFileValue.offset)).view(tensor.dtype)
    else:
        stored = value.immediateValue.tensor
        field = stored.WhichOneof("value")
        items: Any = getattr(stored, field).values if field else []
        flat = np.frombuffer(items, tensor.dtype) if field == "bytes" else np.array(list(items), tensor.dtype)
    return flat.reshape(tensor.shape)


def _blob_reader(dtype: str) -> str:
    return _BLOB_READERS.get(dtype, f"read_{dtype}_data")
