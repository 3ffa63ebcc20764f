"""One pair's measured runs, and what follows from them for two versions that were not run together."""

import bisect
import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crosspin.answers.versions import allows, minor, ordered, parsed
from crosspin.probes.libraries import libraries
from crosspin.results.bounds import declared_range
from crosspin.results.model import CellResult

IMPORT = "import"
_ONE_MINOR = re.compile(r"==\d+\.\d[^,]*|~=\d+\.\d+\.\d+")


class Outcome(NamedTuple):
    cell: CellResult
    measured: bool


class Run(NamedTuple):
    version: str  # of the dependency
    cell: CellResult
    counts: bool  # False if it says nothing of the pair, as when a third package is the likely cause of its failure


def is_pair_table(results: Sequence[CellResult]) -> bool:
    ran = next((each for each in results if each.results), None)
    return bool(ran and len(ran.axes) == 2 and all(each.probe in libraries().pair_probes for each in ran.results))


class PairTable:
    def __init__(self, results: Sequence[CellResult]) -> None:
        ran = next(each for each in results if each.results)
        self.name, self.probe, self.results = ran.matrix, ran.results[0].probe, results
        self.library, self.dependency = ran.axes
        self.job = libraries().pair_probes.get(self.probe, self.probe)
        self.outcome = functools.cache(self._outcome)

    @property
    def packages(self) -> tuple[str, str]:
        return self.library, self.dependency

    @functools.cached_property
    def rows(self) -> dict[str, list[Run]]:
        """By release of the library, both oldest first."""
        cells: dict[str, list[CellResult]] = {}
        for result in sorted(self.results, key=lambda each: [parsed(each.axes[name]) for name in self.packages]):
            cells.setdefault(result.axes[self.library], []).append(result)
        return {
            version: [Run(each.axes[self.dependency], each, self._counts(each, row)) for each in row]
            for version, row in cells.items()
        }

    @functools.cached_property
    def versions(self) -> dict[str, list[str]]:
        return {package: ordered(each.axes[package] for each in self.results) for package in self.packages}

    @functools.cached_property
    def declared(self) -> dict[str, tuple[str, ...]]:
        """By release of the library: specifiers for the dependency, any one of which will do."""
        found = (
            (version, declared_range(run.cell, *self.packages)) for version, row in self.rows.items() for run in row
        )
        return {version: specifiers for version, specifiers in found if specifiers}

    def untestable(self, package: str) -> set[str]:
        """Give the versions with which some run could not be made on this machine."""
        return {each.axes[package] for each in self.results if each.ran and each.status == "untestable"}

    def covers(self, package: str, version: str) -> bool:
        return parsed(self.versions[package][0]) <= parsed(version) <= parsed(self.versions[package][-1])

    def _outcome(self, library: str, dependency: str) -> Outcome | None:
        if not self.covers(self.library, library) or not self.covers(self.dependency, dependency):
            return None
        last = self._last_patch(self.library, library)
        if parsed(last) != parsed(library) and self.declared.get(last) == (f"=={dependency}",):
            return None  # each patch may be built for its own release of the dependency
        if cell := self._nearby(library, dependency):
            exact = [parsed(cell.axes[each]) for each in self.packages] == [parsed(library), parsed(dependency)]
            return Outcome(cell, exact)
        # An axis may have only the last patch of each minor, as torch's does.
        cell = self._nearby(last, self._last_patch(self.dependency, dependency))
        return Outcome(cell, measured=False) if cell and cell.ran else None

    def _last_patch(self, package: str, version: str) -> str:
        following = self.versions[package][bisect.bisect_left(self.versions[package], parsed(version), key=parsed)]
        return following if minor(following) == minor(version) else version

    def _nearby(self, library: str, dependency: str) -> CellResult | None:
        """From the release's own row, or else from the nearest rows on both sides that say anything there."""
        releases = self.versions[self.library]
        at = bisect.bisect_left(releases, parsed(library), key=parsed)
        has_row = parsed(releases[at]) == parsed(library)
        if has_row and self._excludes(releases[at], dependency):
            return next((run.cell for run in self.rows[releases[at]] if run.version == dependency), None)
        if has_row and (run := self._in_row(releases[at], dependency)):
            return run.cell if run.counts else None
        below = self._first(reversed(releases[:at]), dependency)
        above = self._first(releases[at + has_row :], dependency)
        if below and above:
            run = _agreed(below, above)
        elif below:
            run = None if below.cell.works else below
        else:  # the older releases rule this version out, and a declared range mostly changes with the minor
            run = above if above and (not above.cell.works or self._is_of_minor(above, library)) else None
        return run.cell if run and run.counts else None

    def _is_of_minor(self, run: Run, library: str) -> bool:
        return minor(run.cell.axes[self.library]) == minor(library)

    def _first(self, releases: Iterable[str], dependency: str) -> Run | None:
        for release in releases:
            if self._excludes(release, dependency):
                return None
            if run := self._in_row(release, dependency):
                return run
        return None

    def _in_row(self, release: str, dependency: str) -> Run | None:
        row = self.rows[release]
        at = bisect.bisect_left(row, parsed(dependency), key=lambda run: parsed(run.version))
        if at < len(row) and parsed(row[at].version) == parsed(dependency):
            return row[at]
        if not 0 < at < len(row):
            return None
        before, after = row[at - 1], row[at]
        if not (before.cell.works or after.cell.works) and before.cell.ran != after.cell.ran:
            # A clash and an error have different causes. Unless the error set in on its far side, it may do so here.
            far_side = row[:at] if before.cell.ran else row[at:]
            if not any(run.cell.works for run in far_side):
                return None
        return _agreed(before, after) or after._replace(counts=False)  # other rows cannot place its change

    def _excludes(self, release: str, dependency: str) -> bool:
        return release in self.declared and not any(allows(each, dependency) for each in self.declared[release])

    def _counts(self, cell: CellResult, row: Sequence[CellResult]) -> bool:
        if cell.works:
            return True
        if cell.status == "conflict":  # unless it is with a pin that the matrix added
            return not cell.clash or cell.clash.package in cell.axes or all(side.asker for side in cell.clash.sides)
        passes = [each for each in row if each.works]
        if not cell.ran or not passes or cell.status in ("unknown", "untestable"):
            return False
        nearest = min(passes, key=lambda each: abs(row.index(each) - row.index(cell)))
        third = named_packages(cell) - set(self.packages)
        moved = [each for each in third if cell.versions[each] != nearest.versions.get(each)]
        return all(self._comes_with_dependency(cell, each) for each in moved)

    def _comes_with_dependency(self, cell: CellResult, package: str) -> bool:
        """Whether the dependency leaves no choice of a package's minor, as torch does with triton."""
        return any(_ONE_MINOR.fullmatch(each) for each in declared_range(cell, self.dependency, package))


def _agreed(one: Run, other: Run) -> Run | None:
    """Of two failures, the one that says most."""
    if one.cell.works != other.cell.works:
        return None
    return max((other, one), key=lambda run: (run.counts, run.cell.ran))


def named_packages(cell: CellResult) -> set[str]:
    """The installed packages that raised the cell's error, or that it names."""
    said = " ".join(f"{each.origin.partition('/')[0]} {each.error}" for each in cell.results if each.error)
    return set(re.findall(r"[\w-]+", said.lower().replace("_", "-"))) & cell.versions.keys()
