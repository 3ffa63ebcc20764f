"""How far a converted model's outputs are from PyTorch's."""

from __future__ import annotations

from typing import Any

import numpy as np

# The greatest distance that passes, by bits per weight.
TOLERANCES = {32: 0.001, 16: 0.02, 8: 0.15, 6: 0.25, 4: 0.4}


def distance(expected: Any, actual: Any) -> float:
    """Measure the difference against the spread of the expected values, so that a common offset hides nothing."""
    if np.shape(actual) != np.shape(expected) or not np.isfinite(actual).all():
        return float("inf")
    spread = np.std(expected) or np.abs(expected).max() or 1
    return float(np.sqrt(np.mean(np.square(actual - expected))) / spread)
