"""Finds the release behind each distinct break, by a search between the last good lock and tonight's."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.version import Version

from crosspin.engine.pool import Task
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Resolution
from crosspin.locking.resolver import resolve
from crosspin.results.compare import changed_probes, moved_packages
from crosspin.results.model import CellResult, Culprit
from crosspin.results.verdict import outcome_key
from crosspin.search.culprits import find_culprits, keeping_the_rest
from crosspin.search.driver import Driver
from crosspin.search.protocol import Versions
from crosspin.specs.model import Cell
from crosspin.utils.progress import Update
from crosspin.utils.requirements import package_of, with_extras
from crosspin.utils.text import shorten
from crosspin.workflows.workspace import Workspace

MAX_SEARCHES = 12  # a night. What is left has its turn on the next.
Cause = tuple[Culprit, ...]


@dataclass(frozen=True)
class Break:
    before: CellResult
    after: CellResult

    @property
    def moves(self) -> Versions:
        """The packages that both locks have at different versions. Those that come or go follow from these."""
        moved = moved_packages(self.before.versions, self.after.versions)
        axes_first = sorted(moved.items(), key=lambda item: item[0] not in self.after.axes)
        return {package: new for package, (old, new) in axes_first if old and new}

    def is_explained_by(self, cause: Cause) -> bool:
        def has_it(result: CellResult) -> bool:
            return all(culprit.is_in(result.versions) for culprit in cause)

        return has_it(self.after) and not has_it(self.before)


def blame(workspace: Workspace, breaks: Sequence[Break], driver: Driver) -> dict[str, list[Cause]]:
    """Give the causes of each break that has any, by cell. One search serves all cells with that failure and move."""
    left = [each for each in breaks if each.after.ran and each.before.ran and each.moves]
    left.sort(key=lambda each: (len(each.moves), each.after.duration))
    found: dict[str, list[Cause]] = {}
    for _ in range(MAX_SEARCHES):
        if not left:
            break
        first, key = left[0], outcome_key(left[0].after)
        causes = _search(workspace, first, driver)
        alike = [each for each in left if outcome_key(each.after) == key]
        settled = [each for each in alike if each is first or not causes or each.is_explained_by(causes[0])]
        found |= {each.after.name: [cause for cause in causes if each.is_explained_by(cause)] for each in settled}
        left = [each for each in left if each.after.name not in found]
    return found


def _search(workspace: Workspace, broken: Break, driver: Driver) -> list[Cause]:
    index, cell = workspace.matrices.index, workspace.matrices.cell_of(broken.after)
    bases = {new.id.base for _, new in changed_probes(broken.before, broken.after) if not new.advisory}
    cell = replace(cell, probes=tuple(spec for spec in cell.probes if spec.id.base in bases) or cell.probes)
    workspace.progress(Update(f"Looking for the release that broke {cell.name}."))
    search = find_culprits(
        broken.before.versions,
        broken.moves,
        lambda package: list(index.releases(package, cell.request.cutoff)),
        lambda result: result.rank >= broken.before.rank,
    )
    try:
        return driver.drive(search, functools.partial(_task, cell, broken, index)).causes
    except Unavailable as error:
        workspace.progress(Update(f"The search has no answer: {error}"))
        return []


def _task(cell: Cell, broken: Break, index: Index, asked: Versions) -> Task:
    moves, good = broken.moves, broken.before.versions

    def unpinned(requirements: Sequence[str]) -> tuple[str, ...]:
        return tuple(with_extras(each) if package_of(each) in moves else each for each in requirements)

    def lock(versions: Versions) -> Resolution:
        ceilings = (f"{package}<={max(good[package], new, key=Version)}" for package, new in moves.items())
        constraints = (*request.constraints, *ceilings, *(f"{name}=={version}" for name, version in versions.items()))
        return resolve(replace(request, constraints=constraints), index)

    old = cell.request
    request = replace(
        old, pins=unpinned(old.pins), toolchain=unpinned(old.toolchain), constraints=unpinned(old.constraints)
    )
    name = shorten(", ".join(f"{package} {version}" for package, version in asked.items()), 80)
    name = "tonight's lock" if asked == moves else f"the last good lock{f', with {name}' if name else ''}"
    return Task(replace(cell, name=name, matrix="", as_declared=False), keeping_the_rest(good, asked, lock))
