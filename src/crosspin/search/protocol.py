"""What a search is: a generator that yields the versions to try, some at a time, and is sent their outcomes."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from crosspin.locking.model import Unresolved
from crosspin.results.model import CellResult
from crosspin.specs.model import Watch

Asked = TypeVar("Asked")  # how a search names versions, such as by a cell or by a place in a list
Found = TypeVar("Found")
_Other = TypeVar("_Other")
Search = Generator[Sequence[Asked], Sequence[CellResult], Found]
Versions = dict[str, str]


@dataclass(frozen=True)
class Candidate:
    """Changes to try in a user's environment."""

    asked: Versions
    changes: Versions  # those, and all that the resolver had to move with them
    why: str = ""
    workarounds: tuple[str, ...] = ()
    afresh: bool = False  # it has run before, and is to run once more
    attempt: int = 0  # tells such runs apart
    unresolved: Unresolved | None = None
    watch: Watch = field(default_factory=Watch)


def answer(search: Search[Asked, Found], outcomes_of: Callable[[Sequence[Asked]], Sequence[CellResult]]) -> Found:
    """Take a search to its end, and return what it found."""
    try:
        asked = next(search)
        while True:
            try:
                outcomes = outcomes_of(asked)
            except KeyboardInterrupt as interrupt:  # the search may have something to say
                search.throw(interrupt)
                raise
            asked = search.send(outcomes)
    except StopIteration as end:
        found: Found = end.value
        return found


def renamed(search: Search[Asked, Found], rename: Callable[[Asked], _Other]) -> Search[_Other, Found]:
    """Make a search name its versions in another way."""
    try:
        asked = next(search)
        while True:
            asked = search.send((yield [rename(versions) for versions in asked]))
    except StopIteration as end:
        found: Found = end.value
        return found


def together(searches: Iterable[Search[Asked, Found]]) -> Search[Asked, list[Found]]:
    """Advance several searches a round at a time, so that their runs go side by side."""
    running = dict(enumerate(searches))
    found: dict[int, Found] = {}
    replies: dict[int, Sequence[CellResult]] = {}
    while running:
        wanted = {}
        for number, search in list(running.items()):
            try:
                wanted[number] = search.send(replies[number]) if number in replies else next(search)
            except StopIteration as end:
                found[number] = end.value
                del running[number]
        outcomes = iter((yield [versions for asked in wanted.values() for versions in asked]) if wanted else ())
        replies = {number: [next(outcomes) for _ in asked] for number, asked in wanted.items()}
    return [found[number] for number in sorted(found)]
