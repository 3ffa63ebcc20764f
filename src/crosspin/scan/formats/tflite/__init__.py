"""TFLite: constants, scales and calibration ranges, in every subgraph."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from crosspin.errors import BadInput
from crosspin.scan import floats
from crosspin.scan.formats.tflite.flatbuffer import FlatBuffer, has_field, newer_fields
from crosspin.scan.formats.tflite.operators import Wiring, op_types, read_operators
from crosspin.scan.storage import InFile, InMemory
from crosspin.scan.tensor import Tensor, Unread, element_count
from crosspin.scan.uses import Uses

TYPES = tflite.TensorType
INT2, UINT4, FLOAT8_E4M3FN, FLOAT8_E5M2 = 19, 20, 21, 22  # in LiteRT's schema, not yet in the tflite package's
FLOATS = {
    TYPES.FLOAT16: floats.FLOAT16,
    TYPES.BFLOAT16: floats.BFLOAT16,
    TYPES.FLOAT32: floats.FLOAT32,
    TYPES.FLOAT64: floats.FLOAT64,
    TYPES.COMPLEX64: floats.FLOAT32,
    TYPES.COMPLEX128: floats.FLOAT64,
    FLOAT8_E4M3FN: floats.FLOAT8_E4M3FN,
    FLOAT8_E5M2: floats.FLOAT8_E5M2,
}
COMPLEX = {TYPES.COMPLEX64, TYPES.COMPLEX128}
ALWAYS_FINITE = {INT2, UINT4} | {
    code for name, code in vars(TYPES).items() if name.startswith(("INT", "UINT", "BOOL", "STRING"))
}
# Field ids in schema.fbs, and how many fields of a table are known here.
BUFFER_DATA, TENSOR_NAME, TENSOR_EXTERNAL_BUFFER, MIN, MAX, SCALE = 0, 3, 10, 0, 1, 2
BUFFER_FIELDS, TENSOR_FIELDS, QUANTIZATION_FIELDS = 3, 11, 7
# No details; or blockwise and multi-axis quantization, whose scales are tensors of their own.
PLAIN_DETAILS = {0, 2, 3}


def read(path: Path) -> Iterator[Tensor | Unread]:
    file = InFile.whole(path)
    if file.part(4, 4, "the identifier").read() != b"TFL3":
        raise BadInput("damaged, or not TFLite: the identifier TFL3 is missing")
    try:
        yield from _model(FlatBuffer(file))
    except (struct.error, IndexError, TypeError):  # how flatbuffers meets an offset or index that is out of range
        raise BadInput("truncated or damaged: an offset or an index is out of range") from None


def _model(buffer: FlatBuffer) -> Iterator[Tensor | Unread]:
    model = tflite.Model.GetRootAs(buffer.data)
    subgraphs, types = buffer.items(model, "Subgraphs"), op_types(buffer, model)
    if not subgraphs:
        raise BadInput("damaged: the model has no subgraph")
    contents = []
    for index, table in enumerate(buffer.items(model, "Buffers")):
        yield from newer_fields(table, BUFFER_FIELDS)
        if table.Offset() > 1:  # a large model keeps its data after the flatbuffer
            contents.append(buffer.file.part(table.Offset(), table.Size(), f"buffer {index}"))
        else:
            contents.append(buffer.vector(table, BUFFER_DATA, 1, f"buffer {index}"))
    for number, subgraph in enumerate(subgraphs):
        prefix = f"subgraph{number}/" if number else ""
        tensors, wiring = buffer.items(subgraph, "Tensors"), Wiring()
        names = [prefix + (buffer.text(item, TENSOR_NAME) or f"tensor{index}") for index, item in enumerate(tensors)]
        yield from read_operators(buffer, subgraph, types, names, wiring)
        for index, (name, tensor) in enumerate(zip(names, tensors, strict=True)):
            uses = wiring.uses[index]
            yield from newer_fields(tensor, TENSOR_FIELDS)
            if has_field(tensor, TENSOR_EXTERNAL_BUFFER):
                yield Unread(f"{name}: kept in an external buffer, which the application supplies")
            elif (contents or tensor.Buffer()) and (data := contents[tensor.Buffer()]).size:
                yield from _constant(buffer, tensor, name, data, uses)
            if quantization := tensor.Quantization():
                yield from _quantization(buffer, quantization, name, uses, wiring.producers.get(index, ""))


def _constant(buffer: FlatBuffer, tensor: Any, name: str, data: InFile, uses: Uses) -> Iterator[Tensor | Unread]:
    if tensor.Type() in FLOATS:
        dtype = FLOATS[tensor.Type()]
        shape = (*buffer.items(tensor, "Shape"), *([2] if tensor.Type() in COMPLEX else []))
        # A sparse tensor stores fewer values than its shape has. The runtime also accepts spare bytes at the end.
        if tensor.Sparsity() or data.size > element_count(name, shape) * dtype.size:
            shape = (data.size // dtype.size,)
        yield Tensor(name, uses.kind(), dtype, shape, data, uses.ops.keys())
    elif tensor.Type() not in ALWAYS_FINITE:
        yield Unread(f"{name}: unknown data type {tensor.Type()}")


def _quantization(buffer: FlatBuffer, table: Any, name: str, uses: Uses, producer: str) -> Iterator[Tensor | Unread]:
    yield from newer_fields(table, QUANTIZATION_FIELDS)
    if table.DetailsType() not in PLAIN_DETAILS:
        yield Unread(f"{name}: custom quantization")
    dtype, consumers = floats.FLOAT32, uses.ops.keys()
    if scales := buffer.read(table, SCALE, dtype.size, name):
        yield Tensor(name, "scale", dtype, (len(scales) // dtype.size,), InMemory(scales), consumers, producer)
    if stored := buffer.read(table, MIN, dtype.size, name) + buffer.read(table, MAX, dtype.size, name):
        # Kernels such as ADD clamp their output, so an overflow is recorded as float32's maximum.
        ends = np.frombuffer(stored, "<f4").copy()
        ends[ends == np.finfo("f4").max] = np.inf
        ends[ends == np.finfo("f4").min] = -np.inf
        cause = "" if ends.tobytes() == stored else "saturated-range"
        yield Tensor(name, "range", dtype, ends.shape, InMemory(ends.tobytes()), consumers, producer, cause)
