"""Joins one output's values from all samples, so that they can be judged together."""

from __future__ import annotations

from typing import Any

import numpy as np


def pool(expected: list[Any], actual: list[Any]) -> tuple[Any, Any]:
    """Two flat arrays or, if a sample's two shapes differ, that sample's pair. Shapes may vary between samples.

    One outlier stretches the calibrated range and ruins the other samples, yet would outweigh them in any sum.
    So samples larger than the median are scaled down to it.
    """
    for wanted, got in zip(expected, actual):
        if np.shape(wanted) != np.shape(got):
            return wanted, got
    peaks = [float(np.max(np.abs(wanted), initial=0, where=np.isfinite(wanted))) for wanted in expected]
    typical = float(np.median([peak for peak in peaks if peak] or [1.0]))
    scales = [typical / max(peak, typical) for peak in peaks]

    def join(outputs: list[Any]) -> Any:
        return np.concatenate([np.ravel(output) * scale for output, scale in zip(outputs, scales)])

    return join(expected), join(actual)
