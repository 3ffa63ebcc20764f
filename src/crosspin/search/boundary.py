"""Finds where a cell's outcome changes, stepping over the points that have a third outcome."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from crosspin.errors import Unavailable
from crosspin.results.model import CellResult
from crosspin.results.verdict import error_signature
from crosspin.search.bisection import Bisection
from crosspin.utils.progress import Progress, Update, silent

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
    if not result.ran:
        return result.status, result.clash.package if result.clash else ""
    return tuple(
        (each.status, error_signature(each.error) if each.status == "error" else "") for each in result.results
    )


def find_boundary(count: int, measure: Callable[[int], CellResult], progress: Progress = silent) -> Boundary:
    search = Bisection(0, count - 1)
    results: dict[int, CellResult] = {}
    for end in (search.low, search.high):
        results[end] = measure(end)
        if results[end].has_unknown:
            raise Unavailable(f"{results[end].name}: nothing was learnt. {results[end].reason}")
    unknown_in_a_row = 0
    while outcome(results[search.low]) != outcome(results[search.high]) and (point := search.next_point()):
        try:
            result = results[point] = measure(point)
        except KeyboardInterrupt:
            ends = (f"{results[end].name} ({results[end].status})" for end in (search.low, search.high))
            progress(Update(f"So far, the change lies between {' and '.join(ends)}."))
            raise
        unknown_in_a_row = unknown_in_a_row + 1 if result.has_unknown else 0
        if unknown_in_a_row == MAX_UNKNOWN_IN_A_ROW:
            raise Unavailable(f"{result.name}: nothing was learnt, {unknown_in_a_row} times in a row. {result.reason}")
        _narrow(search, point, results)
    return Boundary(search.low, search.high, results, sorted(search.skipped))


def _narrow(search: Bisection, point: int, results: dict[int, CellResult]) -> None:
    result, low, high = results[point], results[search.low], results[search.high]
    has_run = result.ran and not result.has_unknown
    if outcome(result) == outcome(low):
        search.low = point
    elif outcome(result) == outcome(high):
        search.high = point
    # An end that never ran was not the outcome to look for, if the probe has two of its own in the range.
    elif has_run and not low.ran:
        search.skipped.append(search.low)
        search.low = point
    elif has_run and not high.ran:
        search.skipped.append(search.high)
        search.high = point
    else:
        search.skipped.append(point)
