"""Results, in the form that `--json` prints.

They hold no cycles, so `gc=False` is safe. Without it, the collector takes half of the time to read a large table.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Literal, get_args

import msgspec
from packaging.version import Version

from crosspin.locking.model import Clash
from crosspin.probes.ids import ProbeId, parse_probe_id
from crosspin.results.failure import Failure, Frame
from crosspin.scan.finding import Finding

# Worst first.
Status = Literal["conflict", "crash", "timeout", "error", "non-finite", "inaccurate", "unknown", "untestable", "pass"]
STATUSES: tuple[Status, ...] = get_args(Status)
Stage = Literal["resolve", "install", "import", "build", "trace", "convert", "quantize", "run"]
SCHEMA = 1
PARITY = "parity-"  # starts the name of each check that compares outputs with the original model's


class Rank(IntEnum):
    """How far a cell got, worst first."""

    NEVER_RAN = 0  # it has no lock, or could not be installed
    FAILS = 1
    RESCUED = 2
    PASSES = 3


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index)


class Check(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    name: str
    status: Status  # `untestable` here means not tried, and does not fail the probe
    detail: str = ""
    basis: str = "measured"  # or "emulated"
    figures: dict[str, float | None] = {}


class ProbeResult(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    probe: str
    advisory: bool = False
    decides: bool = True
    status: Status
    stage: Stage
    error: str | None = None
    origin: str = ""  # the file that raised the error
    frames: tuple[Frame, ...] = ()  # of a command's traceback, the outermost first
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    allowed: tuple[str, ...] = ()  # the findings that the matrix calls harmless, each with its reason
    notes: tuple[str, ...] = ()
    facts: dict[str, str | bool | float] = {}
    signal: str | None = None
    output: str = ""  # the tail, after a crash, a timeout, or an error in a project's own probe
    tests: dict[str, int] = {}  # how many of a project's own tests passed, failed, were skipped and so on
    failed_tests: tuple[str, ...] = ()
    ran_tests: tuple[str, ...] = ()  # those that were not skipped; only for a search, and so never stored
    inputs: tuple[str, ...] = ()  # the project's files that it read
    readers: tuple[str, ...] = ()  # the formats of the models that it had scanned
    source: str = ""  # the hash of its revisions and settings, and of those inputs and readers
    step: str = ""  # the content key of its costly step
    later_steps: tuple[str, ...] = ()
    reused_from: str | None = None  # the cell in which the costly step was measured
    reused_whole: bool = False  # all of the probe was run in that cell, and not in this one
    duration: float = 0

    @property
    def id(self) -> ProbeId:
        return parse_probe_id(self.probe)

    @property
    def failure(self) -> Failure:
        if self.findings and not self.error:
            return Failure("", f"{self.findings[0].model} is not finite: {self.findings[0].describe()}".lstrip())
        return Failure.from_error(self.error or "", self.frames)


class ForcedRun(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    forced: tuple[str, ...]
    status: Status
    reason: str
    versions: dict[str, str] = {}
    results: tuple[ProbeResult, ...] = ()
    rescued_by: tuple[str, ...] = ()


class Culprit(msgspec.Struct, frozen=True, gc=False):
    """A release that runs showed to cause a failure."""

    package: str
    before: str | None  # the last release that works; None if the package was not installed
    after: str | None  # the first that fails; None if the package is gone

    def __str__(self) -> str:
        return f"{self.package} {self.after}" if self.after else f"no {self.package}"

    @property
    def bound(self) -> str:
        """The requirement that avoids it. Empty if the package must be left out."""
        if not (self.before and self.after):
            return self.package if self.before else ""
        return f"{self.package}{'<' if Version(self.before) < Version(self.after) else '>'}{self.after}"

    def is_in(self, versions: Mapping[str, str]) -> bool:
        found = versions.get(self.package)
        if not (found and self.before and self.after):
            return bool(found) == bool(self.after)
        before, after = Version(self.before), Version(self.after)
        return Version(found) >= after if before < after else Version(found) <= after


class CellResult(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    name: str
    status: Status
    reason: str
    rescued_by: tuple[str, ...] = ()
    stage: Stage = "run"
    matrix: str = ""
    axes: dict[str, str] = {}
    platform: str
    python: str
    cutoff: str
    date: str = ""  # when it was run
    lock: str = ""
    request: str = ""  # the hash of what was asked of the resolver
    listed: bool | None = None  # whether its matrix named the cell
    stale: bool = False  # set on reading, if the cell's lock or probes have changed since
    duration: float = 0
    notes: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()
    clash: Clash | None = None
    versions: dict[str, str] = {}  # the whole lock; without a lock, the exact pins
    bounds: dict[str, tuple[str, ...]] = {}  # by package, the requirements that it declares
    results: tuple[ProbeResult, ...] = ()
    forced_runs: tuple[ForcedRun, ...] = ()
    partial: bool = False  # pytest arguments may have changed the outcome
    flaky: str = ""  # the other outcome, if two runs of this lock disagreed
    # What a nightly job found, in this cell or in one with the same break. A cause's culprits fail only together.
    causes: tuple[tuple[Culprit, ...], ...] = ()
    basis: Literal["measured", "inferred"] = "measured"  # an inferred result is never stored
    inferred_from: str = ""  # the measured cell whose outcome a sweep gave it

    @property
    def rank(self) -> Rank:
        if self.status == "pass":
            return Rank.PASSES
        if self.rescued_by:
            return Rank.RESCUED
        return Rank.FAILS if self.results else Rank.NEVER_RAN

    @property
    def ran(self) -> bool:
        return self.rank > Rank.NEVER_RAN

    @property
    def works(self) -> bool:
        return self.rank >= Rank.RESCUED

    @property
    def is_settled(self) -> bool:
        return not self.has_unknown and not self.flaky

    @property
    def has_unknown(self) -> bool:
        runs: list[CellResult | ForcedRun] = [self, *self.forced_runs]
        return any(each.status == "unknown" for run in runs for each in (run, *run.results))
