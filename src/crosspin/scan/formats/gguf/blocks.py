"""Quantized tensors: rows of blocks, each of integers and a few floats. Only the floats can be inf or NaN."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crosspin.scan import floats
from crosspin.scan.floats import FloatType
from crosspin.scan.storage import CHUNK_BYTES, Bits, InFile

# Where a block's floats start, in bytes; from its end if negative. The layouts are those of ggml-common.h.
_FIRST = {"scale": 0}
_FIRST_TWO = {"scale": 0, "offset": 2}
FIELDS = {
    **dict.fromkeys(["Q4_0", "Q5_0", "Q8_0", "MXFP4"], _FIRST),
    **dict.fromkeys(["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_NL", "IQ4_XS"], _FIRST),
    **dict.fromkeys(["Q4_1", "Q5_1", "Q4_K", "Q5_K"], _FIRST_TWO),
    **{name: {"scale": -2} for name in ["Q3_K", "Q6_K", "TQ1_0", "TQ2_0"]},
    "Q2_K": {"scale": -4, "offset": -2},
}


def field_type(type_name: str) -> FloatType:
    return floats.FLOAT8_E8M0FNU if type_name == "MXFP4" else floats.FLOAT16


@dataclass(frozen=True)
class BlockField:
    """One float from each block."""

    blocks: InFile
    block_bytes: int
    position: int

    def nbytes(self, dtype: FloatType) -> int:
        return self.blocks.size // self.block_bytes * dtype.size

    def chunks(self, dtype: FloatType) -> Iterator[Bits]:
        step = CHUNK_BYTES // self.block_bytes * self.block_bytes
        for start in range(0, self.blocks.size, step):
            data = self.blocks.part(start, min(step, self.blocks.size - start), "a block").read()
            count = len(data) // self.block_bytes
            yield np.ndarray((count,), dtype.bits, data, self.position % self.block_bytes, (self.block_bytes,)).copy()
