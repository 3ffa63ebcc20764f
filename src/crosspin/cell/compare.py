"""Judges a converted model's output against the original's."""

from __future__ import annotations

from typing import Any

import numpy as np

from crosspin.cell.fixture import Probe


def compare(
    probe: Probe,
    name: str,
    expected: Any,
    actual: Any,
    *,
    max_relative_error: float | None = None,
    min_cosine: float | None = None,
) -> None:
    """Record the check `name`, with both figures, whichever of them is bounded.

    The relative error is the largest difference over the largest expected magnitude. The cosine is that of the two
    arrays, flattened.
    """
    if max_relative_error is None and min_cosine is None:
        raise TypeError("compare() needs max_relative_error or min_cosine")
    expected, actual = np.asarray(expected), np.asarray(actual)
    if not probe.finite(f"{name} (original)", expected):
        probe.record(name, "non-finite", "The original model's output holds inf or NaN.")
    elif not probe.finite(name, actual):
        probe.record(name, "non-finite", "The output holds inf or NaN.")
    elif actual.shape != expected.shape:
        probe.record(name, "inaccurate", f"The output has shape {actual.shape}, not {expected.shape}.")
    elif not expected.size:
        probe.record(name, "untestable", "The output is empty.")
    else:
        error, cosine = _distances(expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel())
        faults = []
        if max_relative_error is not None and not error <= max_relative_error:
            faults.append(f"The relative error is {error:.3g}, above {max_relative_error:g}.")
        if min_cosine is not None and not cosine >= min_cosine:
            faults.append(f"The cosine similarity is {cosine:.3g}, below {min_cosine:g}.")
        status = "inaccurate" if faults else "pass"
        probe.record(name, status, " ".join(faults), relative_error=_rounded(error), cosine=_rounded(cosine))


def _distances(expected: Any, actual: Any) -> tuple[float, float]:
    """The relative error and the cosine. Both stay finite for arrays of zeros, as JSON has no inf or NaN."""
    expected_peak, actual_peak = np.abs(expected).max(), np.abs(actual).max()
    if not expected_peak or not actual_peak:
        return (0.0, 1.0) if expected_peak == actual_peak else (1.0, 0.0)
    error = np.abs(actual - expected).max() / expected_peak
    return float(error), float(expected @ actual / (np.linalg.norm(expected) * np.linalg.norm(actual)))


def _rounded(figure: float) -> float:
    return float(f"{figure:.3g}")
