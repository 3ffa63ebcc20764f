"""How the probes convert and compress. Apart from convert.py, because a fingerprint must not import coremltools."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass(frozen=True)
class Options:
    target: str = "macOS13"
    precision: str = "FLOAT16"
    palette_mode: str = "kmeans"
    palette_bits: int = 6
    unpalettized_ops: tuple[str, ...] = ("gather",)
    linear_mode: str = "linear_symmetric"


OPTIONS = Options()
PACKAGES = ("coremltools", "torch", "numpy", "scikit-learn", "setuptools")  # all that a conversion can load
