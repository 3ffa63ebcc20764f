"""What a bisection found, in the form that `--json` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crosspin.errors import ExitStatus
from crosspin.matrix.model import PYTHON
from crosspin.results.compare import moved_packages
from crosspin.results.model import CellResult, Status
from crosspin.search.boundary import Boundary


@dataclass(frozen=True)
class Skipped:
    at: str
    name: str
    status: Status
    reason: str
    between: bool  # the change may lie here


@dataclass(frozen=True, kw_only=True)
class BisectReport:
    package: str
    runs: int
    before: str | None  # None, like `after`, if both ends have one outcome
    after: str | None
    candidates: int
    published: list[str]
    skipped: list[Skipped]
    moved: dict[str, tuple[str | None, str | None]]
    cells: tuple[CellResult, CellResult]

    @property
    def exit_status(self) -> ExitStatus:
        if any(each.between and each.status == "unknown" for each in self.skipped):
            return ExitStatus.UNKNOWN
        return ExitStatus.OK if self.before else ExitStatus.FAILED


def report_of(
    package: str, points: Sequence[str], published: Mapping[str, list[str]], boundary: Boundary, runs: int
) -> BisectReport:
    results = boundary.results
    before, after = results[boundary.before], results[boundary.after]
    instants = points[boundary.before + 1 : boundary.after + 1] if boundary.found else []
    moved = moved_packages(before.versions | {PYTHON: before.python}, after.versions | {PYTHON: after.python})

    def skipped(point: int) -> Skipped:
        result = results[point]
        status: Status = "unknown" if result.has_unknown else result.status
        return Skipped(points[point], result.name, status, result.reason, boundary.before < point < boundary.after)

    return BisectReport(
        package=package,
        runs=runs,
        before=points[boundary.before] if boundary.found else None,
        after=points[boundary.after] if boundary.found else None,
        candidates=len(points),
        published=list(dict.fromkeys(release for each in instants for release in published.get(each, ()))),
        skipped=[skipped(point) for point in boundary.skipped],
        moved=moved if before.ran and after.ran else {},
        cells=(before, after),
    )
