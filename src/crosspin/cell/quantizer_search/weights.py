"""Finite fp16 weights for Hypothesis to draw. They shrink toward fewer values, smaller magnitudes and zero.

Every choice here is among fewer than 100 options. Into wider ones Hypothesis mixes the constants of whichever
modules are loaded, and the search would then depend on the probes that ran before it.
"""

from __future__ import annotations

import numpy as np
from hypothesis import strategies as st

_TOP_EXPONENT = 30  # 31 is inf and NaN, and 0 is zero and the subnormals
_FIVE_BITS = 31


def _half(negative: bool, exponent: int, high: int, low: int) -> float:
    return float(np.array(negative << 15 | exponent << 10 | high << 5 | low, np.uint16).view(np.float16))


def _with_ends(largest: int) -> st.SearchStrategy[int]:
    """Each end comes up about a quarter of the time."""
    extra = largest // 2
    return st.sampled_from([*[0] * extra, *range(largest + 1), *[largest] * extra])


_VALUES = st.builds(_half, st.booleans(), _with_ends(_TOP_EXPONENT), _with_ends(_FIVE_BITS), _with_ends(_FIVE_BITS))
_ROW = st.lists(_VALUES, max_size=4).map(lambda values: tuple(values) or (0.0,))
ROWS = st.lists(_ROW, min_size=1, max_size=3).map(tuple)
ORDINARY = ((0.5, -0.25, 0.125, 0.0, -1.0, 0.75), (0.25, -0.5, 1.5))
