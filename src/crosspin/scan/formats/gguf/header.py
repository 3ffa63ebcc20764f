"""A GGUF file's list of tensors.

The gguf package's reader makes arrays for each token of the vocabulary, and does not stop at the end of a damaged file.
"""

import struct
from dataclasses import dataclass
from typing import BinaryIO

from gguf import GGUF_DEFAULT_ALIGNMENT, GGUFValueType

from crosspin.errors import BadInput

# By the code of a fixed-size type: 8, 16 and 32-bit integers, float32, bool, 64-bit integers and float64.
VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
MAX_NAME_BYTES = 1 << 16
MAX_RANK = 8


@dataclass(frozen=True)
class Entry:
    name: str
    shape: tuple[int, ...]
    type_code: int
    offset: int  # from the start of the data


@dataclass(frozen=True)
class Header:
    entries: list[Entry]
    alignment: int
    data_start: int


class _Cursor:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream = stream
        self._size = size
        self.position = stream.tell()

    def skip(self, size: int) -> None:
        self._advance(size)
        self._stream.seek(self.position)

    def integer(self, code: str) -> int:
        return int.from_bytes(self._take(struct.calcsize(f"<{code}")), "little")

    def name(self) -> str:
        size = self.integer("Q")
        if size > MAX_NAME_BYTES:
            raise BadInput(f"damaged: a name is {size:,} bytes long")
        return self._take(size).decode(errors="backslashreplace")

    def _take(self, size: int) -> bytes:
        self._advance(size)
        return self._stream.read(size)

    def _advance(self, size: int) -> None:
        self.position += size
        if self.position > self._size:
            raise BadInput("truncated or damaged: the header runs past the end of the file")


def read_header(stream: BinaryIO, size: int) -> Header:
    """The stream stands after the signature and the version."""
    cursor = _Cursor(stream, size)
    tensor_count, setting_count = cursor.integer("Q"), cursor.integer("Q")
    alignment = GGUF_DEFAULT_ALIGNMENT
    for _ in range(setting_count):
        key, value_type = cursor.name(), cursor.integer("I")
        if (key, value_type) == ("general.alignment", GGUFValueType.UINT32):
            alignment = cursor.integer("I")
        else:
            _skip_values(cursor, value_type, 1)
    if alignment.bit_count() != 1:
        raise BadInput(f"damaged: the alignment, {alignment}, is not a power of two")
    entries = [_entry(cursor) for _ in range(tensor_count)]
    return Header(entries, alignment, cursor.position + -cursor.position % alignment)


def _skip_values(cursor: _Cursor, value_type: int, count: int) -> None:
    if value_type in VALUE_BYTES:
        cursor.skip(count * VALUE_BYTES[value_type])
    elif value_type == GGUFValueType.STRING:
        for _ in range(count):
            cursor.skip(cursor.integer("Q"))
    elif value_type == GGUFValueType.ARRAY:
        for _ in range(count):
            _skip_values(cursor, cursor.integer("I"), cursor.integer("Q"))
    else:
        raise BadInput(f"damaged: a setting has the unknown type {value_type}")


def _entry(cursor: _Cursor) -> Entry:
    name, rank = cursor.name(), cursor.integer("I")
    if rank > MAX_RANK:
        raise BadInput(f"damaged: {name} has {rank:,} dimensions")
    dimensions = [cursor.integer("Q") for _ in range(rank)]  # the fastest-moving one comes first
    return Entry(name, tuple(reversed(dimensions)), cursor.integer("I"), cursor.integer("Q"))
