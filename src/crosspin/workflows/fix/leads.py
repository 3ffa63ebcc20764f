"""What the search for a fix works with: leads on what to change, their ranks, and the trials of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Protocol

from crosspin.search.protocol import Candidate, Versions


class Rank(IntEnum):
    """How directly the evidence points at a package. The lowest rank is tried first."""

    SHOWN = 0  # a release's files, a requirement, a pickle or a table shows which release is needed
    NAMED = 1  # the error names the package, or was raised in it
    USED = 2  # it is in the traceback, the run called it, or the user's code imports it
    LOADED = 3  # a file in the traceback imports it
    RELATED = 4  # the run imported it


# What is added to a rank.
MISS = 1  # for each guess that changed nothing, and for a change that moves many packages
UNLIKELY = 2  # against the order of the release dates, a large download, or against a declared requirement
LAST_RANK = 7  # nothing beyond it is tried
MAX_DEPTH = 6  # errors in a row, each met after getting past the one before


class Direction(Enum):
    BACK = "back"
    FORWARD = "forward"


@dataclass(frozen=True, kw_only=True)
class Lead:
    """One package to move one way."""

    package: str
    direction: Direction
    installed: str | None
    releases: tuple[str, ...]  # the nearest first
    guesses: tuple[int, ...]  # places in `releases`, to try in this order until the error changes
    ruled_out: int = 0  # so many of the nearest releases are known not to help
    exact: bool = False  # the first guess is probably the nearest release that helps
    rank: int
    why: str


@dataclass(frozen=True, kw_only=True)
class GroupLead:
    """Changes to make at once. An empty version is a removal."""

    versions: Callable[[], Versions | None]  # called only when its turn comes, as it may take a resolution
    rank: int
    why: str
    has_needless: bool = False  # only some of them are likely to matter


@dataclass(frozen=True)
class LaterLeads:
    """Leads that are worked out only if the search gets to their rank, since that means reading the index."""

    rank: int
    leads: Callable[[], Iterable["AnyLead | None"]]


AnyLead = Lead | GroupLead | LaterLeads


@dataclass(frozen=True, kw_only=True)
class PythonLead:
    """A sign that another Python is needed. Each field that is set narrows down which."""

    why: str
    minors: tuple[str, ...] = ()
    probe: str = ""  # code that exits 0 there, with only the standard library
    versions: Versions = field(default_factory=dict)  # releases to install there


@dataclass(frozen=True, kw_only=True)
class Trial:
    candidate: Candidate
    passed: bool
    unknown: bool = False  # nothing was learnt
    signature: str = ""  # equal for two runs that fail in the same way
    position: tuple[int, ...] = ()  # how far the user's own code had come
    in_import: bool = False
    lacks_a_module: bool = False


class Evidence(Protocol):
    def resolve(self, asked: Versions) -> Versions | None:
        """Give every package that has to change for these versions, or None if they do not resolve."""

    def penalty(self, candidate: Candidate, before: Candidate) -> int:
        """Give what to add to a candidate's rank."""

    def leads(self, failed: Trial) -> Sequence[AnyLead]: ...

    def suspects(self, failed: Trial) -> Sequence[str]:
        """Name the packages that a failure points at, the likeliest first."""

    def addition(self, failed: Trial) -> Versions:
        """Give the release that has the module which a run lacks, if one is known."""

    def of_its_time(self, asked: Versions, package: str) -> Versions:
        """Add to these versions the dependencies of one package, as they were when its release came out."""

    def line_to(self, package: str, version: str) -> Lead | None:
        """Give the releases from the installed one to this one and beyond, with its place as the one guess."""

    def other_way(self, fix: Candidate) -> Lead | None:
        """Find the package that could move in the opposite direction, in place of the one that this fix moves."""
