"""The constants and scales of a graph that is delegated to XNNPACK. Field numbers are its schema.fbs's."""

import struct
from collections.abc import Iterator, Mapping

from crosspin.scan import floats
from crosspin.scan.formats.executorch.tables import Table
from crosspin.scan.formats.tflite.flatbuffer import FlatBuffer
from crosspin.scan.storage import InFile, InMemory
from crosspin.scan.tensor import Tensor, Unread, element_count

FLOATS = {1: floats.FLOAT32, 2: floats.FLOAT16, 14: floats.BFLOAT16}
ALWAYS_FINITE = range(3, 13)
VALUES, CONSTANTS = 2, 8  # of the graph
DATATYPE, DIMS, CONSTANT_INDEX = 0, 2, 3  # of a tensor
QUANTIZED = 2
PER_CHANNEL, PER_TENSOR, DYNAMIC, PER_GROUP = 1, 2, 3, 4
# For scales that are kept like constants: the field of their index, and their type.
SCALES = {PER_CHANNEL: (2, floats.FLOAT32), PER_GROUP: (4, floats.BFLOAT16)}


def read(buffer: FlatBuffer, blob: InFile, named: Mapping[str, InFile], prefix: str) -> Iterator[Tensor | Unread]:
    magic, start, data_start, data_size = struct.unpack("<4x4s2xI4xIQ", blob.part(0, 30, prefix).read())
    if magic != b"XH00" or blob.part(start + 4, 4, prefix).read() != b"XN01":
        yield Unread("an XNNPACK graph of a version other than XN01")
        return
    graph, data = Table.at(buffer, blob.offset + start), blob.part(data_start, data_size, prefix)
    constants = []
    for entry in graph.tables(CONSTANTS):
        if (key := entry.text(2)) and key not in named:
            yield Unread("XNNPACK's weights, which are kept in a .ptd file")
            return
        constants.append(named[key] if key else data.part(entry.number(0, "Q"), entry.number(1, "Q"), prefix))
    for index, value in enumerate(graph.tables(VALUES)):
        name, tensor = f"{prefix}/value{index}", value.table(1)
        if tensor and value.number(0, "B") == QUANTIZED:
            yield from _scales(tensor, name, constants)
            tensor = tensor.table(0)
        if tensor and tensor.number(CONSTANT_INDEX, "I"):
            yield from _constant(tensor, name, constants[tensor.number(CONSTANT_INDEX, "I")])


def _constant(tensor: Table, name: str, stored: InFile) -> Iterator[Tensor | Unread]:
    code, shape = tensor.number(DATATYPE, "h"), tuple(tensor.numbers(DIMS, "I"))
    if code in FLOATS:
        dtype = FLOATS[code]
        yield Tensor(name, "weight", dtype, shape, stored.part(0, element_count(name, shape) * dtype.size, name))
    elif code not in ALWAYS_FINITE:
        yield Unread(f"{name}: unknown data type {code}")


def _scales(quantized: Table, name: str, constants: list[InFile]) -> Iterator[Tensor | Unread]:
    scheme, settings = quantized.number(1, "B"), quantized.table(2)
    if settings is None or scheme == DYNAMIC:
        return
    if scheme == PER_TENSOR:
        yield Tensor(name, "scale", floats.FLOAT32, (), InMemory(struct.pack("<f", settings.number(0, "f"))))
    elif scheme in SCALES:
        field, dtype = SCALES[scheme]
        if index := settings.number(field, "I"):
            stored = constants[index]
        else:
            stored, dtype = settings.data(0, floats.FLOAT32.size), floats.FLOAT32
        yield Tensor(name, "scale", dtype, (stored.size // dtype.size,), stored)
    else:
        yield Unread(f"{name}: unknown quantization {scheme}")
