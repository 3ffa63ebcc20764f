"""What `bounds` found, in the form that `--json` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.errors import ExitStatus
from crosspin.search.edges import Edge
from crosspin.search.protocol import Versions
from crosspin.workflows.bounds.diff import declaration_diff
from crosspin.workflows.fix.search import Outcome


@dataclass(frozen=True, kw_only=True)
class Bound:
    package: str
    declared: str
    lowest: str | None  # None, like `highest`, if the suite passed on no versions
    highest: str | None
    holds: bool
    fails_below: str | None = None  # the nearest release in the declared range that failed
    fails_above: str | None = None
    unresolved: tuple[str, ...] = ()  # at the ends of the range, and not run
    suggested: str | None = None


@dataclass(frozen=True, kw_only=True)
class BoundsReport:
    runs: int
    bounds: list[Bound]
    diff: str = ""
    notes: list[str] = field(default_factory=list)
    undeclared: list[str] = field(default_factory=list)  # indirect dependencies whose newest release breaks the suite

    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.OK if all(each.holds for each in self.bounds) and not self.undeclared else ExitStatus.FAILED


def report_of(
    root: Path, found: Sequence[tuple[Requirement, Edge, Edge]], held: Versions, runs: int, notes: Sequence[str]
) -> BoundsReport:
    bounds = [_bound(*each) for each in found]
    pins = " ".join(f"{name}=={version}" for name, version in held.items())
    start = [f"On the newest releases the suite fails. The other runs start from {pins}."] if held else []
    return BoundsReport(runs=runs, bounds=bounds, diff=_diff(root, bounds), notes=[*start, *notes])


def joined(root: Path, by_python: Mapping[str, BoundsReport]) -> BoundsReport:
    """Join the reports of several Pythons. A range is true only if it is true on each."""
    reports = list(by_python.values())
    if len(reports) == 1:
        return reports[0]
    alike: dict[tuple[str, str], list[Bound]] = {}
    for bound in (bound for report in reports for bound in report.bounds):
        alike.setdefault((bound.package, bound.declared), []).append(bound)
    bounds = [_on_all(group) for group in alike.values()]
    notes = [
        f"On Python {python}: {note}"
        for python, report in by_python.items()
        for note in (*(_failures(bound) for bound in report.bounds if bound.suggested), *report.notes)
    ]
    return BoundsReport(
        runs=sum(report.runs for report in reports),
        bounds=bounds,
        diff=_diff(root, bounds),
        notes=notes,
        undeclared=sorted({package for report in reports for package in report.undeclared}),
    )


def _failures(bound: Bound) -> str:
    return f"{bound.package} fails at {' and '.join(filter(None, [bound.fails_below, bound.fails_above]))}."


def _on_all(bounds: Sequence[Bound]) -> Bound:
    if untested := [bound for bound in bounds if not (bound.lowest and bound.highest)]:
        return untested[0]
    lows = [Edge(bound.lowest or "", bound.fails_below, ()) for bound in bounds]
    highs = [Edge(bound.highest or "", bound.fails_above, ()) for bound in bounds]

    def version(edge: Edge) -> Version:
        return Version(edge.passing)

    low = max((edge for edge in lows if edge.failing), key=version, default=min(lows, key=version))
    high = min((edge for edge in highs if edge.failing), key=version, default=max(highs, key=version))
    return _bound(Requirement(bounds[0].package + bounds[0].declared), low, high)


def _diff(root: Path, bounds: Sequence[Bound]) -> str:
    return declaration_diff(root, {each.package: (each.declared, each.suggested) for each in bounds if each.suggested})


def untested_report(declared: Sequence[Requirement], start: Outcome, runs: int) -> BoundsReport:
    bounds = [
        Bound(package=each.name, declared=str(each.specifier), lowest=None, highest=None, holds=False)
        for each in declared
    ]
    return BoundsReport(
        runs=runs, bounds=bounds, notes=[f"The suite passed on no versions. {start.reason}", start.error]
    )


def _bound(declared: Requirement, low: Edge, high: Edge) -> Bound:
    holds = low.failing is None and high.failing is None
    return Bound(
        package=declared.name,
        declared=str(declared.specifier),
        lowest=low.passing,
        highest=high.passing,
        holds=holds,
        fails_below=low.failing,
        fails_above=high.failing,
        unresolved=(*reversed(low.untried), *high.untried),
        suggested=None if holds else _true_range(declared.specifier, low, high),
    )


def _true_range(declared: SpecifierSet, low: Edge, high: Edge) -> str:
    def parts(*operators: str) -> list[str]:
        return sorted(str(part) for part in declared if part.operator in operators)

    floor = [f">={low.passing}"] if low.failing else parts(">=", ">")
    ceiling = [f"<{high.failing}"] if high.failing else parts("<", "<=")
    return ",".join([*parts("~=", "==", "==="), *floor, *ceiling, *parts("!=")])
