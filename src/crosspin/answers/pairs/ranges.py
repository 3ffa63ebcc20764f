"""Where a library's declared range for a dependency is false, and the range that was measured to hold."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from crosspin.answers.causes import plain_error
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.versions import minor, parsed
from crosspin.results.model import CellResult
from crosspin.utils.requirements import exact_versions


@dataclass(frozen=True)
class FalseRange:
    library: str
    first: str  # the library's measured releases that this is true of
    last: str
    dependency: str
    declared: str  # nothing, if it declares no bound
    holds: str  # to add to the declared range
    errors: tuple[str, ...]
    cells: tuple[str, ...]  # a measured failure for each error

    @property
    def releases(self) -> str:
        return self.first if self.first == self.last else f"{self.first} to {self.last}"


def false_ranges(table: PairTable) -> Iterator[FalseRange]:
    """Neighbouring releases with the same ranges go together."""
    lines = {release: outcomes(table, table.library, release) for release in table.rows}
    untestable = table.untestable(table.dependency)

    def ranges(release: str) -> tuple[str, str | None]:
        return " or ".join(table.declared.get(release, ())), holding_range(lines[release], untestable)

    for (declared, holds), group in itertools.groupby(table.rows, ranges):
        releases = list(group)
        failed = [cell for release in releases for cell in lines[release].values() if cell.ran and not cell.works]
        errors = {plain_error(cell.results[0]): cell.name for cell in failed}
        if holds:
            ends = releases[0], releases[-1]
            yield FalseRange(table.library, *ends, table.dependency, declared, holds, (*errors,), (*errors.values(),))


class Bound(NamedTuple):
    pin: str
    package: str
    bound: str | None  # None, if no version works with all that the pin allows


def bounds_for(tables: Iterable[PairTable], pins: Mapping[str, SpecifierSet]) -> Iterator[Bound]:
    """What the other side of each pair must keep to, whichever release within a pin is installed."""
    exact = exact_versions(f"{package}{allowed}" for package, allowed in pins.items())
    for table in (each for each in tables if each.job == IMPORT):
        for package, other in (table.packages, table.packages[::-1]):
            if package not in pins:
                continue
            versions = [exact[package]] if package in exact else pins[package].filter(table.versions[package])
            ran = [each for version in versions for each in outcomes(table, package, version).items() if each[1].ran]
            worst = dict(sorted(ran, key=lambda each: (parsed(each[0]), not each[1].works)))
            if worst and (bound := holding_range(worst, table.untestable(other))) != "":
                yield Bound(f"{package}{pins[package]}", other, bound)


def outcomes(table: PairTable, package: str, version: str) -> dict[str, CellResult]:
    """With this version of one of the pair: for each measured version of the other, the run that speaks for it."""
    if package == table.library:
        found = {each: table.outcome(version, each) for each in table.versions[table.dependency]}
    else:
        found = {each: table.outcome(each, version) for each in table.versions[table.library]}
    return {each: outcome.cell for each, outcome in found.items() if outcome}


def holding_range(line: Mapping[str, CellResult], untestable: Collection[str]) -> str | None:
    """A specifier that leaves out the versions that install and then fail. None, if no version works.

    An untestable version between the last pass and a failure is left out too.
    """
    versions = [version for version, cell in line.items() if cell.ran]
    working = [number for number, version in enumerate(versions) if line[version].works]
    if not working:
        return None
    below, between, above = versions[: working[0]], versions[working[0] : working[-1]], versions[working[-1] + 1 :]
    sound = {minor(versions[number]) for number in working}
    holes: dict[str, None] = {}
    for before, version in itertools.pairwise(between):
        if not line[version].works:
            skipped = () if line[before].works else _series_between(before, version)
            holes |= dict.fromkeys([*skipped, _hole(version, sound)])
    floor = [f">={versions[working[0]]}"] if below else []
    doubtful = [each for each in untestable if parsed(each) > parsed(versions[working[-1]])]
    cap = [f"<{min([*doubtful, *above], key=parsed)}"] if above else []
    return ",".join([*floor, *holes, *cap])


def _series_between(low: str, high: str) -> list[str]:
    """Leaves out the minors, or else the majors, that no run has."""
    first, last = parsed(low), parsed(high)
    if first.major == last.major:
        return [f"!={first.major}.{each}.*" for each in range(first.minor + 1, last.minor)]
    return [f"!={each}.*" for each in range(first.major + 1, last.major)]


def _hole(version: str, sound_minors: Collection[tuple[int, ...]]) -> str:
    """The whole minor, unless one of its patches works: those that were not run lie between failures."""
    return f"!={version}" if minor(version) in sound_minors else f"!={'.'.join(map(str, minor(version)))}.*"
