"""Finds the releases that break a check, between versions on which it works and versions on which it fails.

It asks for changes to the good versions. First it narrows them down to the packages that matter, by delta debugging,
and then it bisects each one's releases. It needs no traceback.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.model import Unresolved
from crosspin.results.compare import moved_packages
from crosspin.results.model import CellResult, Culprit
from crosspin.results.symptoms import symptoms
from crosspin.results.verdict import held_to, outcome_key
from crosspin.search.boundary import find_boundary
from crosspin.search.protocol import Search, Versions, renamed

ABSENT = ""  # as a version
_MAX_CAUSES = 3  # one failure may hide another
_GUESSES = 2
_Resolved = TypeVar("_Resolved")


@dataclass(frozen=True)
class Blame:
    good: CellResult
    bad: CellResult
    causes: list[tuple[Culprit, ...]]  # the culprits of one cause fail only together


def moves_between(good: Mapping[str, str], bad: Mapping[str, str]) -> Versions:
    return {package: after or ABSENT for package, (_, after) in moved_packages(good, bad).items()}


def keeping_the_rest(
    good: Versions, asked: Versions, resolve: Callable[[Versions], _Resolved | Unresolved]
) -> _Resolved | Unresolved:
    """Resolve the asked versions with all others as they are in `good`, but for those that stand in their way."""
    held = {package: version for package, version in good.items() if package not in asked}
    while True:
        found = resolve(held | asked)
        if not isinstance(found, Unresolved) or found.status == "unknown" or held.keys().isdisjoint(found.packages):
            return found
        held = {package: version for package, version in held.items() if package not in found.packages}


def find_culprits(
    good: Versions, moves: Versions, releases: Callable[[str], Sequence[str]], works: Callable[[CellResult], bool]
) -> Search[Versions, Blame]:
    """Search among the `moves` from the good versions. There is no cause unless those still satisfy `works`."""
    passing, failed = _learnt((yield [{}, moves]))
    blame = Blame(passing, held_to(passing, failed), [])
    while works(passing) and failed.ran and len(blame.causes) < _MAX_CAUSES:
        search = _OneCause(good, passing, failed)
        if search.key(failed) == search.key(passing):
            break
        packages = yield from search.narrow(moves)
        cause = []
        for package in packages:
            culprit = yield from search.first_bad(package, packages, releases(package))
            cause.append(culprit)
        blame.causes.append(tuple(cause))
        moves = {package: version for package, version in moves.items() if package not in packages}
        (failed,) = _learnt((yield [moves]))
        if all(culprit.is_in(failed.versions) for culprit in cause):  # the other moves bring it back
            break
    return blame


def _learnt(results: Sequence[CellResult]) -> Sequence[CellResult]:
    """Stop at an `unknown`. Taken for a pass, it would put the blame on a wrong package."""
    for result in (result for result in results if result.has_unknown):
        raise Unavailable(f"{result.name}: nothing was learnt. {result.reason}")
    return results


class _OneCause:
    def __init__(self, good: Versions, passing: CellResult, failed: CellResult) -> None:
        self._good, self._passing, self._failed = good, passing, failed

    def key(self, result: CellResult) -> Hashable:
        """Tell outcomes apart by their failed tests too, as a known failure must not hide a new one."""
        result = held_to(self._passing, result)
        failed = frozenset(test for probe in result.results if probe.decides for test in probe.failed_tests)
        return outcome_key(result), failed

    def narrow(self, moves: Versions) -> Search[Versions, Versions]:
        """Find the fewest moves that give the same failure. One that only forces another package to move is not it."""
        places = {package: place for place, package in enumerate(moves)}

        def size(moved: list[str], asked: list[str]) -> tuple[int, int, int]:
            """Of packages that only move together, the first in `moves` counts as the smaller change."""
            return len(moved), len(asked), sum(map(places.__getitem__, asked))

        asked, moved = list(moves), list(moves)
        tried: set[frozenset[str]] = set()
        while subset := next((part for part in self._parts(moved, asked) if frozenset(part) not in tried), None):
            tried.add(frozenset(subset))
            (result,) = _learnt((yield [{package: moves[package] for package in subset}]))
            took = [name for name in moves if name in subset or self._has_moved(name, result)]
            if self.key(result) == self.key(self._failed) and size(took, subset) < size(moved, asked):
                asked, moved = subset, took
        return {package: moves[package] for package in asked}

    def _has_moved(self, package: str, result: CellResult) -> bool:
        return result.versions.get(package) != self._passing.versions.get(package)

    def _parts(self, moved: list[str], asked: list[str]) -> Iterator[list[str]]:
        """Offer the packages that the error names, then ever smaller parts and all but those."""
        named = [[package] for package in moved if symptoms(self._failed, package)]
        yield from (part for part in named[:_GUESSES] if part != asked)
        size = len(moved)
        while size > 1:
            size = (size + 1) // 2
            parts = [moved[start : start + size] for start in range(0, len(moved), size)]
            yield from parts
            yield from ([package for package in moved if package not in part] for part in parts)

    def first_bad(self, package: str, moves: Versions, releases: Sequence[str]) -> Search[Versions, Culprit]:
        """Bisect one package's releases, with the other `moves` made."""
        start, end = self._good.get(package), moves[package]
        if not (start and end):
            return Culprit(package, start or None, end or None)
        low, high = sorted([Version(start), Version(end)])
        between = [release for release in releases if low < Version(release) < high]
        points = [start, *(between if low == Version(start) else reversed(between)), end]
        search = find_boundary(len(points), key=self.key)
        found = yield from renamed(search, lambda point: moves | {package: points[point]})
        failing = (point for point in range(found.before + 1, found.after) if self._fails(found.results.get(point)))
        return Culprit(package, points[found.before], points[next(failing, found.after)])

    def _fails(self, result: CellResult | None) -> bool:
        return result is not None and result.ran and result.is_settled and self.key(result) != self.key(self._passing)
