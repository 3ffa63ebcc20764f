"""The checks that flatbuffers' Python runtime leaves out. A table is an object of the generated schema."""

import mmap
from collections.abc import Iterator
from typing import Any

from crosspin.errors import BadInput
from crosspin.scan.storage import InFile
from crosspin.scan.tensor import Unread

# Offsets can point many times at one vector, so a small file could describe an endless model.
MAX_READS_PER_BYTE = 4
OFFSET_BYTES = 4


class FlatBuffer:
    def __init__(self, file: InFile) -> None:
        self.file = file
        with file.path.open("rb") as opened:
            self.data = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        self._allowance = MAX_READS_PER_BYTE * file.size

    def vector(self, table: Any, field_id: int, item_bytes: int, what: str) -> InFile:
        """Where a vector or a string lies, checked against the file's size."""
        offset = _offset(table, field_id)
        if not offset:
            return self.file.part(0, 0, what)
        return self.file.part(table._tab.Vector(offset), table._tab.VectorLen(offset) * item_bytes, what)

    def read(self, table: Any, field_id: int, item_bytes: int, what: str) -> bytes:
        vector = self.vector(table, field_id, item_bytes, what)
        self._spend(vector.size)
        return self.data[vector.offset : vector.offset + vector.size]

    def text(self, table: Any, field_id: int) -> str:
        return self.read(table, field_id, 1, "a name").decode(errors="backslashreplace")

    def items(self, table: Any, field: str) -> list[Any]:
        """The members of a vector of tables or integers."""
        count = getattr(table, f"{field}Length")()
        self._spend(count * OFFSET_BYTES)
        return list(map(getattr(table, field), range(count)))

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise BadInput("truncated or damaged: its lists are longer than the file can hold")


def has_field(table: Any, field_id: int) -> bool:
    return bool(_offset(table, field_id))


def newer_fields(table: Any, known: int) -> Iterator[Unread]:
    """The fields after the `known` ones. Looking at the next few is enough: a table gains about one a year."""
    for field_id in range(known, known + 4):
        if has_field(table, field_id):
            yield Unread(f"field {field_id} of {type(table).__name__}, which the installed schema does not know")


def _offset(table: Any, field_id: int) -> int:
    return int(table._tab.Offset(4 + 2 * field_id))
