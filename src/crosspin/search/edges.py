"""How far from a release that passes the releases go on passing."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from crosspin.search.bisection import Bisection
from crosspin.search.leads import Candidate

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Edge:
    passing: str  # the furthest release that passed
    failing: str | None  # the nearest beyond it that failed
    untried: tuple[str, ...]  # at the far end, since they do not resolve


Search = Generator[Candidate, bool, Edge]  # yields what to run, and is told whether it passed


def find_edge(line: Sequence[str], ways: Callable[[str], Iterable[Candidate]]) -> Search:
    """The first of `line` passes. Another passes if it does so in any of its `ways`; with none, it is skipped."""
    end = next((point for point in range(len(line) - 1, 0, -1) if any(ways(line[point]))), 0)
    search = Bisection(0, end + 1, guesses=[end])
    while (point := search.next_point()) is not None:
        passed = None
        for candidate in ways(line[point]):
            if passed := (yield candidate):
                break
        if passed is None:
            search.skipped.append(point)
        elif passed:
            search.low = point
        else:
            search.high = point
    return Edge(line[search.low], line[search.high] if search.high <= end else None, tuple(line[end + 1 :]))


def run_searches(searches: Mapping[_Key, Search], run: Callable[[list[Candidate]], list[bool]]) -> dict[_Key, Edge]:
    """Advances all a round at a time, so that their runs go side by side."""
    edges = {}
    replies: dict[_Key, bool | None] = dict.fromkeys(searches)
    while replies:
        wanted = {}
        for key, reply in replies.items():
            try:
                wanted[key] = next(searches[key]) if reply is None else searches[key].send(reply)
            except StopIteration as end:
                edges[key] = end.value
        replies = dict(zip(wanted, run(list(wanted.values())), strict=True))
    return edges
