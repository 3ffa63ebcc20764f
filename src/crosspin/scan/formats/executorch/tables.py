"""Reads FlatBuffers tables by field number, since ExecuTorch's generated schema only comes with all of torch."""

import struct
from dataclasses import dataclass
from typing import Any

from flatbuffers.table import Table as RawTable

from crosspin.scan.formats.tflite.flatbuffer import FlatBuffer
from crosspin.scan.storage import InFile


@dataclass(frozen=True)
class Table:
    buffer: FlatBuffer
    _tab: Any  # the name under which `FlatBuffer` looks for it

    @classmethod
    def at(cls, buffer: FlatBuffer, pointer: int) -> "Table":
        return cls(buffer, RawTable(buffer.data, pointer + struct.unpack_from("<I", buffer.data, pointer)[0]))

    def number(self, field: int, code: str) -> Any:
        """`code` is a letter of the `struct` module."""
        place = self._place(field)
        return struct.unpack_from(f"<{code}", self.buffer.data, place)[0] if place else 0

    def numbers(self, field: int, code: str) -> list[Any]:
        stored = self.buffer.read(self, field, struct.calcsize(f"<{code}"), "a list")
        return [each for (each,) in struct.iter_unpack(f"<{code}", stored)]

    def text(self, field: int) -> str:
        return self.buffer.text(self, field)

    def data(self, field: int, item_bytes: int = 1) -> InFile:
        return self.buffer.vector(self, field, item_bytes, "a list")

    def table(self, field: int) -> "Table | None":
        place = self._place(field)
        return self.at(self.buffer, place) if place else None

    def tables(self, field: int) -> list["Table"]:
        start = self.data(field, 4).offset
        return [self.at(self.buffer, start + 4 * index) for index, _ in enumerate(self.numbers(field, "I"))]

    def _place(self, field: int) -> int:
        offset = int(self._tab.Offset(4 + 2 * field))
        return offset and int(self._tab.Pos) + offset
