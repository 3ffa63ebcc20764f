"""How far from a release that passes the releases go on passing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from crosspin.errors import Unavailable
from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, held_to
from crosspin.search.bisection import Bisection
from crosspin.search.protocol import Candidate, Search


@dataclass(frozen=True)
class Edge:
    passing: str  # the furthest release that passed
    failing: str | None  # the nearest beyond it that failed
    untried: tuple[str, ...]  # at the far end, since they do not resolve or install
    passed_as: Candidate | None = None  # None for the start


def find_edge(
    line: Sequence[str], start: CellResult, candidates: Callable[[str], Iterable[Candidate]]
) -> Search[Candidate, Edge]:
    """Search outwards from the first of `line`, which passed as `start`.

    A release passes if one of its candidates does, with the tests of `start`. If none can be run, it is skipped.
    """
    end = next((point for point in range(len(line) - 1, 0, -1) if any(candidates(line[point]))), 0)
    search = Bisection(0, end + 1, guesses=[end])
    passed_as = None
    while (point := search.next_point()) is not None:
        passed = None
        for candidate in candidates(line[point]):
            (result,) = yield [candidate]
            if result.has_unknown:
                raise Unavailable(f"{failure_of(result).text} The same command goes on from here.")
            if result.ran and (passed := held_to(start, result).status == "pass"):
                passed_as = candidate
                break
        if passed is None:
            search.skipped.append(point)
        elif passed:
            search.low = point
        else:
            search.high = point
    beyond = line[search.low + 1 :] if search.high > end else line[end + 1 :]
    return Edge(line[search.low], line[search.high] if search.high <= end else None, tuple(beyond), passed_as)
