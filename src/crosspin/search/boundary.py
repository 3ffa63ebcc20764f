"""Finds where a cell's outcome changes, stepping over the points that have a third outcome."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from crosspin.errors import Unavailable
from crosspin.results.model import CellResult
from crosspin.results.verdict import held_to, outcome_key
from crosspin.search.bisection import Bisection
from crosspin.search.protocol import Search
from crosspin.utils.progress import Progress, Update, silent

OutcomeKey = Callable[[CellResult], Hashable]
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
        return outcome_key(self.results[self.before]) != outcome_key(self.results[self.after])


def find_boundary(count: int, progress: Progress = silent, key: OutcomeKey = outcome_key) -> Search[int, Boundary]:
    """Search the points from 0 to `count - 1`. A pass that skips a test which ran at an end is another outcome."""
    search = Bisection(0, count - 1)
    first, last = yield [search.low, search.high]
    results = {search.low: held_to(last, first), search.high: held_to(first, last)}
    for end in (result for result in results.values() if result.has_unknown):
        raise Unavailable(f"{end.name}: nothing was learnt. {end.reason}")
    passing = next((result for result in results.values() if result.status == "pass"), first)
    unknown_in_a_row = 0
    while key(results[search.low]) != key(results[search.high]) and (point := search.next_point()):
        try:
            (result,) = yield [point]
        except KeyboardInterrupt:
            ends = (f"{results[end].name} ({results[end].status})" for end in (search.low, search.high))
            progress(Update(f"So far, the change lies between {' and '.join(ends)}."))
            raise
        result = results[point] = held_to(passing, result)
        unknown_in_a_row = unknown_in_a_row + 1 if result.has_unknown else 0
        if unknown_in_a_row == MAX_UNKNOWN_IN_A_ROW:
            raise Unavailable(f"{result.name}: nothing was learnt, {unknown_in_a_row} times in a row. {result.reason}")
        _narrow(search, point, results, key)
    return Boundary(search.low, search.high, results, sorted(search.skipped))


def _narrow(search: Bisection, point: int, results: dict[int, CellResult], key: OutcomeKey) -> None:
    result, low, high = results[point], results[search.low], results[search.high]
    has_run = result.ran and not result.has_unknown
    if key(result) == key(low):
        search.low = point
    elif key(result) == key(high):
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
