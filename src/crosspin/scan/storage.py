"""Where a tensor's values lie. Each kind of storage hands them out as bit patterns, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosspin.errors import BadInput
from crosspin.scan.files import checked_size
from crosspin.scan.floats import FloatType

Bits = NDArray[np.unsignedinteger[Any]]
CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class InFile:
    path: Path
    offset: int
    size: int

    @classmethod
    def whole(cls, path: Path) -> "InFile":
        return cls(path, 0, checked_size(path))

    def part(self, offset: int, size: int, what: str) -> "InFile":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise BadInput(
                f"{self.path.name} is truncated or damaged: {what} should take {size:,} bytes "
                f"from byte {self.offset + offset:,}, but the file has {self.offset + self.size:,}"
            )
        return InFile(self.path, self.offset + offset, size)

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)

    def nbytes(self, dtype: FloatType) -> int:
        return self.size

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        buffer = np.empty(min(self.size, CHUNK_BYTES) // dtype.size, dtype.bits)
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.offset)
            for done in range(0, self.size, CHUNK_BYTES):
                chunk = buffer[: (self.size - done) // dtype.size]
                if file.readinto(chunk.data) != chunk.nbytes:
                    raise BadInput(f"{self.path.name} was cut short while it was being read")
                yield chunk


@dataclass(frozen=True)
class InMemory:
    data: bytes

    def nbytes(self, dtype: FloatType) -> int:
        return len(self.data)

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        bits = np.frombuffer(self.data, dtype.bits)
        step = CHUNK_BYTES // dtype.size
        return (bits[start : start + step] for start in range(0, len(bits), step))


@dataclass(frozen=True)
class Numbers:
    """A protobuf field: floats for the types that Python has, and bit patterns as integers for narrower ones."""

    values: Sequence[float]

    def nbytes(self, dtype: FloatType) -> int:
        return len(self.values) * dtype.size

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        step = CHUNK_BYTES // dtype.size
        for start in range(0, len(self.values), step):
            values = self.values[start : start + step]
            if dtype.size < 4:
                yield np.array(values, np.int64).astype(dtype.bits)
            else:
                yield np.array(values, f"<f{dtype.size}").view(dtype.bits)


Storage = InFile | InMemory | Numbers
