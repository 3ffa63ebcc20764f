"""Bisection that steps over points with a third outcome."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from crosspin.errors import Unavailable
from crosspin.results.model import CellResult
from crosspin.results.verdict import error_signature

MAX_UNKNOWN_IN_A_ROW = 3  # more than that is an outage, not a quirk of some releases


@dataclass(frozen=True)
class Boundary:
    """Points are numbered from 0. Every point between `before` and `after` was tried and skipped."""

    before: int
    after: int
    results: dict[int, CellResult]
    skipped: list[int]

    @property
    def found(self) -> bool:
        return outcome(self.results[self.before]) != outcome(self.results[self.after])


def outcome(result: CellResult) -> Hashable:
    """Two exceptions are two outcomes. Wrong numbers are one, whichever tensor or figure shows them."""
    if not result.results:
        return result.status, result.clash.package if result.clash else ""
    return tuple(
        (each.status, error_signature(each.error) if each.status == "error" else "") for each in result.results
    )


def find_boundary(count: int, measure: Callable[[int], CellResult]) -> Boundary:
    low, high = 0, count - 1
    results: dict[int, CellResult] = {}
    for end in (low, high):
        results[end] = measure(end)
        if results[end].has_unknown:
            raise Unavailable(f"{results[end].name}: nothing was learnt. {results[end].reason}")
    skipped: list[int] = []
    unknown_in_a_row = 0
    while outcome(results[low]) != outcome(results[high]) and (middle := _next_point(low, high, skipped)):
        result = results[middle] = measure(middle)
        unknown_in_a_row = unknown_in_a_row + 1 if result.has_unknown else 0
        if unknown_in_a_row == MAX_UNKNOWN_IN_A_ROW:
            raise Unavailable(f"{result.name}: nothing was learnt, {unknown_in_a_row} times in a row. {result.reason}")
        has_run = bool(result.results) and not result.has_unknown
        if outcome(result) == outcome(results[low]):
            low = middle
        elif outcome(result) == outcome(results[high]):
            high = middle
        # An end that never ran was not the outcome to look for, if the probe has two of its own in the range.
        elif has_run and not results[low].results:
            skipped.append(low)
            low = middle
        elif has_run and not results[high].results:
            skipped.append(high)
            high = middle
        else:
            skipped.append(middle)
    return Boundary(low, high, results, sorted(skipped))


def _next_point(low: int, high: int, skipped: list[int]) -> int | None:
    """The middle of an untried stretch. Those at either end come first, as broken releases come in runs."""
    tried = [low, *sorted(each for each in skipped if low < each < high), high]
    gaps = [(start, end) for start, end in itertools.pairwise(tried) if end - start > 1]
    if not gaps:
        return None
    start, end = max(gaps, key=lambda gap: (gap[0] == low or gap[1] == high, gap[1] - gap[0]))
    return (start + end) // 2
