"""A grid as it is with each release of the package that its matrix searches, such as the hub."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crosspin.answers.evidence import select_evidence
from crosspin.answers.facts import Fact, Minor, look_up
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import allows, minor, ordered, parsed
from crosspin.matrix.names import last_patches
from crosspin.report.marks import Mark, entry_mark, mark, result_mark
from crosspin.report.table import Entry, Table
from crosspin.report.wording import span
from crosspin.results.bounds import declared_range
from crosspin.results.model import CellResult


class ThirdAxis:
    def __init__(self, table: Table, package: str, pairs: Sequence[PairTable]) -> None:
        self.package, self._axes = package, [axis.package for axis in table.matrix.grid_axes]
        self._pairs = [pair for pair in pairs if pair.job == IMPORT and pair.dependency == package]
        ran = ordered(result.versions[package] for result in table.results if result.ran and package in result.versions)
        finals = (version for version in table.releases[package] if not parsed(version).is_prerelease)
        inside = [version for version in finals if ran and minor(ran[0]) <= minor(version) <= minor(ran[-1])]
        self.releases = ordered(last_patches(ordered(inside)).values())
        known = ResultSet("", {table.matrix.name: table.results})
        evidence = select_evidence([known], Environment(dict.fromkeys(self._axes, "0"))) if ran else None
        self._facts: dict[tuple[Minor, ...], list[Fact]] = defaultdict(list)
        for fact in evidence.facts() if evidence else ():
            self._facts[self._place(fact.cell)].append(fact)
        self._rows: dict[str, list[Mark]] = {}

    def marks(self, entry: Entry) -> list[Mark]:
        """Give the entry's mark with each of the releases."""
        if entry.name not in self._rows:
            result = entry.result
            is_open = result and result.ran and not result.stale and self.package not in result.axes
            self._rows[entry.name] = [entry_mark(entry)] * len(self.releases)
            if result and is_open:
                bounds = [each for asker in result.bounds for each in declared_range(result, asker, self.package)]
                self._rows[entry.name] = [self._mark(result, bounds, release) for release in self.releases]
        return self._rows[entry.name]

    def ranges(self, entry: Entry) -> tuple[str, str]:
        """Say with which releases the entry resolves, and with which it works."""
        marks = self.marks(entry)
        resolves = [shown.first.key != "conflict" for shown in marks]
        return ", ".join(self._spans(resolves)), ", ".join(self._spans([shown.works for shown in marks]))

    def _spans(self, holds: Sequence[bool]) -> Iterator[str]:
        for is_inside, group in itertools.groupby(zip(holds, self.releases, strict=True), lambda both: both[0]):
            releases = [release for _, release in group]
            if is_inside:
                yield span(releases)

    def _mark(self, result: CellResult, bounds: Sequence[str], release: str) -> Mark:
        if result.versions.get(self.package) == release:
            return result_mark(result)
        if not all(allows(specifier, release) for specifier in bounds):
            return mark("conflict", inferred=True)
        fact = look_up(self._facts[self._place(result)], result.axes | {self.package: release})
        if fact is None or fact.doubt:
            return mark("unknown")
        if fact.cell.versions.get(self.package) == release and result.axes.items() <= fact.cell.axes.items():
            return result_mark(fact.cell)
        # The tables of pairs know where a library's own range is false.
        for pair in (pair for pair in self._pairs if pair.library in result.axes and fact.cell.stage != "import"):
            outcome = pair.outcome(result.axes[pair.library], release)
            if outcome and not outcome.cell.works:
                return result_mark(outcome.cell, inferred=True)
        return result_mark(fact.cell, inferred=True)

    def _place(self, cell: CellResult) -> tuple[Minor, ...]:
        return tuple(minor(cell.axes[axis]) for axis in self._axes)


def third_axis(table: Table, pairs: Sequence[PairTable]) -> ThirdAxis | None:
    package = next((axis.package for axis in table.matrix.file.axes if axis.search), None)
    found = ThirdAxis(table, package, pairs) if package else None
    return found if found and found.releases else None
