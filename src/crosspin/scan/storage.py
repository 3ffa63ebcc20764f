"""Where a tensor's values lie. Each kind of storage hands them out as bit patterns, a chunk at a time."""

import mmap
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from crosspin.errors import BadInput
from crosspin.scan.files import checked_size
from crosspin.scan.floats import FloatType

Bits = NDArray[np.unsignedinteger[Any]]
CHUNK_BYTES = 1 << 20  # stays in the processor's cache between passes
PIECE_BYTES = 16 << 20  # how much of a file is mapped at a time


class Storage(Hashable, Protocol):
    """Equal storages are scanned once."""

    def nbytes(self, dtype: FloatType) -> int: ...

    def chunks(self, dtype: FloatType) -> Iterator[Bits]: ...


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

    def pieces(self) -> list["InFile"]:
        starts = range(0, self.size, PIECE_BYTES)
        return [InFile(self.path, self.offset + start, min(PIECE_BYTES, self.size - start)) for start in starts]

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        for piece in self.pieces():
            yield from _split(piece._mapped(dtype))

    def _mapped(self, dtype: FloatType) -> Bits:
        lead = self.offset % mmap.ALLOCATIONGRANULARITY
        with self.path.open("rb", buffering=0) as file:
            try:
                data = mmap.mmap(file.fileno(), lead + self.size, access=mmap.ACCESS_READ, offset=self.offset - lead)
            except ValueError:
                raise BadInput(f"{self.path.name} was cut short during the scan") from None
        return np.frombuffer(data, dtype.bits, offset=lead)


@dataclass(frozen=True, eq=False)
class InMemory:
    data: bytes

    def nbytes(self, dtype: FloatType) -> int:
        return len(self.data)

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        return _split(np.frombuffer(self.data, dtype.bits))


@dataclass(frozen=True, eq=False)
class Numbers:
    """A protobuf field: floats for the types that Python has, and bit patterns as integers for narrower ones."""

    values: Sequence[float]

    def nbytes(self, dtype: FloatType) -> int:
        return len(self.values) * dtype.size

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        if dtype.size >= 4:
            return _split(np.asarray(self.values, f"<f{dtype.size}").view(dtype.bits))
        return (wide.astype(dtype.bits) for wide in _split(np.asarray(self.values, np.int32).view(np.uint32)))


@dataclass(frozen=True)
class BigEndian:
    stored: Storage

    def nbytes(self, dtype: FloatType) -> int:
        return self.stored.nbytes(dtype)

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        return (bits.byteswap() for bits in self.stored.chunks(dtype))


def _split(bits: Bits) -> Iterator[Bits]:
    step = CHUNK_BYTES // bits.itemsize
    for start in range(0, len(bits), step):
        # Writers need not align their tensors, and NumPy's vector loops take only aligned data.
        yield np.require(bits[start : start + step], requirements="A")
