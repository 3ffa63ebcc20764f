"""What a night found."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from crosspin.errors import ExitStatus
from crosspin.matrix import names
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.compare import Change
from crosspin.results.model import CellResult
from crosspin.results.symptoms import symptoms
from crosspin.results.verdict import outcome_key
from crosspin.workflows.audit import Audit
from crosspin.workflows.nightly.blame import Cause
from crosspin.workflows.nightly.regressions import change_of
from crosspin.workflows.workspace import Workspace

_NOT_RUN = ("conflict", "untestable")


@dataclass(frozen=True)
class News:
    change: Change
    suspects: list[str]  # of the packages that moved, those that the evidence points at
    command: str


@dataclass
class Night:
    cutoff: str = ""
    resolved: int = 0
    ran: list[str] = field(default_factory=list)
    results: list[CellResult] = field(default_factory=list)  # of every cell that has one for tonight's lock
    news: list[News] = field(default_factory=list)
    causes: dict[str, list[Cause]] = field(default_factory=dict)  # of the cells that broke
    waiting: int = 0  # cells that keep an earlier night's lock
    postponed: list[str] = field(default_factory=list)
    prereleases: list[CellResult] = field(default_factory=list)
    audit: Audit = field(default_factory=Audit)
    outage: str = ""
    lacks_results: bool = False  # a report was asked for, of cells that were never run

    def of_kind(self, kind: str) -> list[News]:
        return [each for each in self.news if each.change.kind == kind]

    @property
    def cells_by_cause(self) -> dict[Cause, list[str]]:
        cells: dict[Cause, list[str]] = {}
        for name, causes in self.causes.items():
            for cause in causes:
                cells.setdefault(cause, []).append(name)
        return dict(sorted(cells.items(), key=lambda item: -len(item[1])))

    @property
    def acceptable(self) -> list[CellResult]:
        """The results that `--accept` takes. A regression is for a person to accept, in whichever cell it shows."""
        broke = {news.change.name for news in self.of_kind("broke")}
        failures = {outcome_key(result) for result in self.results if result.name in broke and not result.works}
        new = {news.change.name for news in self.of_kind("new")}
        broke |= {result.name for result in self.results if result.name in new and outcome_key(result) in failures}
        # A cell whose new patch cannot be installed keeps its last run, for the next patch to be compared with.
        changes = (news.change for news in self.of_kind("changed"))
        broke |= {change.name for change in changes if change.after in _NOT_RUN and change.before not in _NOT_RUN}
        return [result for result in self.trusted if result.name not in broke]

    @property
    def trusted(self) -> list[CellResult]:
        """The settled results. After a mismatch there is none, as any of them may rest on the wrong entry."""
        return [] if self.audit.mismatches else [result for result in self.results if result.is_settled]

    @property
    def flaky(self) -> list[CellResult]:
        return [result for result in self.results if result.flaky]

    @property
    def exit_status(self) -> ExitStatus:
        if self.of_kind("broke") or self.audit.mismatches:
            return ExitStatus.FAILED
        if self.outage or self.lacks_results or self.of_kind("unknown") or self.audit.unknown:
            return ExitStatus.UNKNOWN
        return ExitStatus.OK


def find_news(workspace: Workspace, results: Sequence[CellResult], earlier: Mapping[str, CellResult]) -> list[News]:
    return [
        News(change, _suspects(change, result), reproducing_command(workspace.matrices.by_name[result.matrix], result))
        for result in results
        if not result.flaky and (change := change_of(earlier.get(result.name), result))
    ]


def _suspects(change: Change, result: CellResult) -> list[str]:
    if len(change.moved) == 1:
        return list(change.moved)
    # An error is often raised inside a pin, so one that it names and nobody pinned comes first.
    named = [package for package in change.moved if symptoms(result, package)]
    return [package for package in named if package not in result.axes] or named


def reproducing_command(matrix: Matrix, result: CellResult) -> str:
    """With exact versions and the cutoff, it also works in a checkout that lacks tonight's locks."""
    choices = {package: names.Choice(Version(each), exact=package != PYTHON) for package, each in result.axes.items()}
    name = names.format_name(choices, matrix)
    return shlex.join(["crosspin", "run", name, "--cutoff", result.cutoff])
