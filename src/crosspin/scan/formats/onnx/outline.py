"""Reads an ONNX file without its large tensors' data, which the protobuf library would hold in memory twice over."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from crosspin.scan.formats.onnx.values import SCHEMA
from crosspin.scan.storage import InFile

LARGE = 1 << 16  # bytes
# The fields that lead to a tensor, by message and number.
_INNER = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
}
_RAW_DATA, _DATA_LOCATION = 9, 14
_VARINT, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


class _Field(NamedTuple):
    number: int
    wire_type: int
    start: int
    value: int  # a number, or the size of the data
    end: int


def outline(model: InFile, location: str) -> bytes:
    """Give the same model, with each large tensor as external data at its place in the file, called `location`.

    Raises ValueError if the file is no protobuf message.
    """
    with model.path.open("rb") as file:
        return _message(file, 0, model.size, "model", location)


def _message(file: BinaryIO, start: int, end: int, kind: str, location: str) -> bytes:
    parts, copied, moved = [], start, b""
    for field in _fields(file, start, end):
        inner = _INNER.get(kind, {}).get(field.number)
        is_data = kind == "tensor" and field.number == _RAW_DATA
        is_large = field.wire_type == _BYTES and field.value >= LARGE
        is_external = kind == "tensor" and field.number == _DATA_LOCATION and field.value
        if is_external or (is_data and (moved or not is_large)):
            return _read(file, start, end)  # if its data is in two places, the library knows which counts
        if is_large and (inner or is_data):
            parts.append(_read(file, copied, field.start))
            copied, data = field.end, field.end - field.value
            if inner:
                body = _message(file, data, field.end, inner, location)
                parts += [_varint(field.number << 3 | _BYTES), _varint(len(body)), body]
            else:
                place = {"location": location, "offset": str(data), "length": str(field.value)}
                entries = [{"key": key, "value": value} for key, value in place.items()]
                moved = SCHEMA.TensorProto(data_location="EXTERNAL", external_data=entries).SerializeToString()
    return b"".join([*parts, _read(file, copied, end), moved])


def _fields(file: BinaryIO, start: int, end: int) -> Iterator[_Field]:
    while start < end:
        file.seek(start)
        number, wire_type = divmod(_read_varint(file), 8)
        if wire_type not in (_VARINT, _BYTES, *_FIXED_SIZES):
            raise ValueError
        value = _FIXED_SIZES.get(wire_type) or _read_varint(file)
        stop = file.tell() + (0 if wire_type == _VARINT else value)
        if stop > end or not number:
            raise ValueError
        yield _Field(number, wire_type, start, value, stop)
        start = stop


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        (byte,) = file.read(1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
