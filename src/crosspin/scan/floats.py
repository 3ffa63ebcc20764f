"""The floating-point types, described by their bits: comparing integers is many times faster than `np.isfinite`."""

from dataclasses import dataclass

import numpy as np

FLOAT16_OVERFLOW = 65520.0  # the least magnitude that rounds to inf


@dataclass(frozen=True)
class FloatType:
    name: str
    size: int  # in bytes
    inf: int | None = None  # the bits of +inf; any greater magnitude is NaN
    nans: tuple[int, ...] = ()  # for types without inf, the patterns that mean NaN
    overflow: int | None = None  # the bits of the least magnitude that is inf in float16

    @property
    def sign(self) -> int:
        return 1 << (8 * self.size - 1)

    @property
    def bits(self) -> str:
        return f"<u{self.size}"

    def value(self, bits: int) -> float:
        """The number behind a pattern of bfloat16, float32 or float64."""
        if self.size == 8:
            return float(np.uint64(bits).view(np.float64))
        return float(np.uint32(bits << (32 - 8 * self.size)).view(np.float32))


FLOAT16 = FloatType("float16", 2, inf=0x7C00)
BFLOAT16 = FloatType("bfloat16", 2, inf=0x7F80, overflow=0x4780)
FLOAT32 = FloatType("float32", 4, inf=0x7F80_0000, overflow=int(np.float32(FLOAT16_OVERFLOW).view(np.uint32)))
FLOAT64 = FloatType("float64", 8, inf=0x7FF << 52, overflow=int(np.float64(FLOAT16_OVERFLOW).view(np.uint64)))
FLOAT8_E5M2 = FloatType("float8_e5m2", 1, inf=0x7C)
FLOAT8_E4M3FN = FloatType("float8_e4m3fn", 1, nans=(0x7F, 0xFF))
FLOAT8_E4M3FNUZ = FloatType("float8_e4m3fnuz", 1, nans=(0x80,))
FLOAT8_E5M2FNUZ = FloatType("float8_e5m2fnuz", 1, nans=(0x80,))
FLOAT8_E8M0FNU = FloatType("float8_e8m0fnu", 1, nans=(0xFF,))
