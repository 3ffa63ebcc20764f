"""Count a tensor's special values."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from crosspin.scan.floats import FloatType
from crosspin.scan.storage import CHUNK_BYTES, Bits, InFile, Storage

THREADS = 4  # memory bandwidth gives out at about this many


@dataclass
class Tally:
    posinf: int = 0
    neginf: int = 0
    nan: int = 0
    overflowing: int = 0  # finite, but inf in float16
    largest: float = 0.0  # the greatest magnitude among those

    @property
    def non_finite(self) -> int:
        return self.posinf + self.neginf + self.nan

    def add(self, other: "Tally") -> None:
        self.posinf += other.posinf
        self.neginf += other.neginf
        self.nan += other.nan
        self.overflowing += other.overflowing
        self.largest = max(self.largest, other.largest)


def tally_all(sources: Collection[tuple[Storage, FloatType]]) -> dict[tuple[Storage, FloatType], Tally]:
    tallies: dict[tuple[Storage, FloatType], Tally] = {}
    pieces = []
    for storage, dtype in sources:
        if isinstance(storage, InFile) and storage.size >= CHUNK_BYTES:
            tallies[storage, dtype] = total = Tally()
            pieces += [(total, piece, dtype) for piece in storage.pieces()]
        else:  # too small to be worth a thread, or bound by the interpreter
            tallies[storage, dtype] = tally(storage.chunks(dtype), dtype)
    with ThreadPoolExecutor(THREADS) as pool:
        for total, part in pool.map(lambda job: (job[0], tally(job[1].chunks(job[2]), job[2])), pieces):
            total.add(part)
    return tallies


def tally(chunks: Iterable[Bits], dtype: FloatType) -> Tally:
    counts = Tally()
    if dtype.inf is None:
        counts.nan = sum(int(np.count_nonzero(bits == nan)) for bits in chunks for nan in dtype.nans)
        return counts
    limit = dtype.overflow or dtype.inf
    negative_limit, signed = limit | dtype.sign, np.dtype(f"<i{dtype.size}")
    for bits in chunks:
        # Read as unsigned, the greatest pattern is the most negative number; read as signed, the most positive.
        if bits.max() >= negative_limit or bits.view(signed).max() >= limit:
            _count(bits, dtype, dtype.inf, counts)
    return counts


def _count(bits: Bits, dtype: FloatType, inf: int, counts: Tally) -> None:
    magnitudes = bits & (dtype.sign - 1)
    counts.posinf += int(np.count_nonzero(bits == inf))
    counts.neginf += int(np.count_nonzero(bits == inf | dtype.sign))
    counts.nan += int(np.count_nonzero(magnitudes > inf))
    if dtype.overflow is not None:
        overflowing = magnitudes[(magnitudes >= dtype.overflow) & (magnitudes < inf)]
        if overflowing.size:
            counts.overflowing += overflowing.size
            counts.largest = max(counts.largest, dtype.value(int(overflowing.max())))
