"""What the search for a fix works with: leads on what to change, and the trials of them."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from crosspin.search.protocol import Candidate, Versions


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
    weight: float  # from 0 to 1: how likely the lead is
    why: str


@dataclass(frozen=True, kw_only=True)
class GroupLead:
    """Several packages to move at once, for when the evidence singles out none."""

    versions: Versions  # the likeliest culprit first
    leads: dict[str, Lead]  # for each package, the releases on the way there
    weight: float
    why: str


@dataclass(frozen=True, kw_only=True)
class Trial:
    candidate: Candidate
    passed: bool
    unknown: bool = False  # nothing was learnt
    signature: str = ""  # equal for two runs that fail in the same way
    position: tuple[int, ...] = ()  # how far the user's own code had come


class Evidence(Protocol):
    def resolve(self, asked: Versions) -> Versions | None:
        """Every package that has to change for these versions, or None if they do not resolve."""

    def leads(self, failed: Trial) -> list[Lead | GroupLead]: ...

    def other_way(self, fix: Candidate) -> Lead | None:
        """The package that could move in the opposite direction, in place of the one that this fix moves."""
