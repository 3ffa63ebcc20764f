"""Writes a matrix's lock file."""

import contextlib
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.pool import cores
from crosspin.errors import BadInput, Unavailable
from crosspin.locking.git import head_of
from crosspin.locking.index import Index
from crosspin.locking.lockfile import LockFile
from crosspin.locking.missing_release import judge_missing_release
from crosspin.locking.model import Listing, Resolution, Unresolved
from crosspin.locking.resolver import resolve
from crosspin.locking.staleness import IndexChanges, listing
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.store import Store
from crosspin.search.protocol import Search
from crosspin.specs.expansion import Expansion
from crosspin.specs.model import Cell, at_cutoff
from crosspin.utils.platforms import BASELINE
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.workspace import Workspace, open_workspace

_REPORTED_EVERY = 100  # cells


@dataclass(frozen=True)
class Relocked:
    matrix: str
    path: Path  # from the project's root
    resolutions: dict[str, Resolution]
    resolved: int  # how many uv was asked about


def lock(
    root: Path, matrices: Sequence[str], platform: str | None, *, everything: bool, progress: Progress
) -> list[Relocked]:
    workspace = open_workspace(root, platform, progress)
    return [relock(workspace, matrix, everything=everything) for matrix in workspace.matrices.select(matrices)]


def relock(
    workspace: Workspace, matrix: Matrix, *, everything: bool = False, waiting: Collection[str] = ()
) -> Relocked:
    """Lock the declared cells, and all that have a result. An outage leaves the file as it was.

    The `waiting` cells keep their locks and their cutoffs, unless the matrix now asks for other versions in them.
    """
    index, store, locks = workspace.matrices.index, workspace.store, workspace.matrices.locks
    cutoff, old = matrix.file.cutoff, locks.read(matrix.name)
    packages = [axis.package for axis in matrix.file.axes if axis.package != PYTHON]
    new = LockFile(cutoff, {package: index.releases(package, cutoff) for package in packages})
    _refuse_lost_releases(old, new, index)
    latest = [result for result in store.all_latest() if result.matrix == matrix.name]
    expansion = Expansion(matrix, new.releases.__getitem__)
    # Another platform's locks follow the cells that the searches found on the baseline's.
    found = Store(workspace.project.reports, BASELINE).accepted(matrix.name).values()
    results = [*store.accepted(matrix.name).values(), *latest, *(each for each in found if each.ran)]
    try:
        cells = workspace.matrices.cells_with(expansion, workspace.kept_names(results))
    except BadInput:  # the release that the matrix names may be on an index that is down
        index.refuse_outage(packages)
        raise

    earlier = {cell.name: at_cutoff(cell, old.cutoff_of(cell.name)) for cell in cells if cell.name in waiting}
    kept = {name: stored for name, cell in earlier.items() if (stored := old.get(name, cell.request))}
    cells = [earlier[cell.name] if cell.name in kept else cell for cell in cells]
    cells = [at_cutoff(cell, cutoff) for cell in cells] if everything else cells
    resolutions = (
        {} if everything else kept | _unaffected([cell for cell in cells if cell.name not in kept], old, index)
    )
    affected = [cell for cell in cells if cell.name not in resolutions]
    resolutions |= _resolve_all(affected, index, workspace.progress)
    for cell in cells:
        new.put(cell.name, cell.request, resolutions[cell.name])
    new.listings = _listings(resolutions.values(), cutoff, index)
    new.commits = _commits(matrix, old.commits if old.cutoff == cutoff and not everything else {}, workspace.progress)
    locks.write(matrix.name, new)
    path = locks.path(matrix.name).relative_to(workspace.project.root)
    return Relocked(matrix.name, path, {cell.name: resolutions[cell.name] for cell in cells}, len(affected))


def extend_locks(workspace: Workspace, cells: Sequence[Cell]) -> None:
    """Add the cells that a current lock file lacks. One that cannot be resolved now is left for its run to report."""
    matrices = workspace.matrices
    files = {name: matrices.locks.read(name) for name in {cell.matrix for cell in cells}}
    locked = (cell for cell in cells if files[cell.matrix].cutoff == cell.request.cutoff)
    new = [cell for cell in locked if not matrices.stored_lock(cell)]
    with ThreadPoolExecutor(4 * cores()) as executor:
        resolutions = list(executor.map(lambda cell: resolve(cell.request, matrices.index), new))
    for cell, resolution in zip(new, resolutions, strict=True):
        if not (isinstance(resolution, Unresolved) and resolution.status == "unknown"):
            files[cell.matrix].put(cell.name, cell.request, resolution)
    for name in {cell.matrix for cell in new}:
        matrices.locks.write(name, files[name])


def locking(workspace: Workspace, search: Search[Cell, None]) -> Search[Cell, None]:
    """Add each cell that a search asks for to its lock file, before it runs."""
    with contextlib.suppress(StopIteration):
        cells = next(search)
        while True:
            extend_locks(workspace, cells)
            cells = search.send((yield cells))


def _commits(matrix: Matrix, known: Mapping[str, str], progress: Progress) -> dict[str, str]:
    commits = {}
    for branch in matrix.file.branches:
        try:
            commits[branch.package] = known.get(branch.package) or head_of(branch.git, branch.branch)
        except Unavailable as error:  # it is only for a warning, so it must not stop the releases' cells
            progress(Update(f"{matrix.name}: {error}"))
    return commits


def _refuse_lost_releases(old: LockFile, new: LockFile, index: Index) -> None:
    """While one index of several is down, what was locked from it would give way to another's releases."""
    if not index.has_several:
        return
    index.prefetch(old.packages)
    lost = {
        package for package, releases in old.releases.items() if releases.keys() - new.releases.get(package, releases)
    }
    for package, hashes in old.hashes():
        with contextlib.suppress(Unavailable):  # no index has it, which uv will say if it is still needed
            if not set(hashes) <= {upload.sha256 for upload in index.uploads(package)}:
                lost.add(package)
    index.refuse_outage(sorted(lost), old.packages)


def _listings(resolutions: Iterable[Resolution], cutoff: str, index: Index) -> dict[str, Listing]:
    packages = {package for each in resolutions if isinstance(each, Unresolved) for package in each.packages}
    index.prefetch(packages)
    listings = {}
    for package in packages:
        with contextlib.suppress(Unavailable):  # with no listing, its cells are resolved again next time
            listings[package] = listing(index, package, cutoff)
    return listings


def _unaffected(cells: Sequence[Cell], old: LockFile, index: Index) -> dict[str, Resolution]:
    index.prefetch(old.packages)
    changes, kept = functools.cache(lambda since, until: IndexChanges(index, since, until, old.listings)), {}
    for cell in cells:
        since = old.cutoff_of(cell.name)
        stored = old.get(cell.name, replace(cell.request, cutoff=since))
        if stored and not changes(since, cell.request.cutoff).affect(cell.request, stored):
            kept[cell.name] = stored
    return kept


def _resolve_all(cells: Sequence[Cell], index: Index, progress: Progress) -> dict[str, Resolution]:
    resolutions: dict[str, Resolution] = {}
    executor = ThreadPoolExecutor(4 * cores())  # uv mostly waits for the index
    try:
        for cell, resolution in zip(cells, executor.map(functools.partial(_resolve, index), cells), strict=True):
            resolutions[cell.name] = resolution
            if len(resolutions) % _REPORTED_EVERY == 0 or len(resolutions) == len(cells) > _REPORTED_EVERY:
                progress(Update(f"resolved {cell.name}", len(resolutions), len(cells)))
    finally:
        executor.shutdown(cancel_futures=True)
    return resolutions


def _resolve(index: Index, cell: Cell) -> Resolution:
    resolution = judge_missing_release(cell.name, cell.request, resolve(cell.request, index), index)
    if isinstance(resolution, Unresolved) and resolution.status == "unknown":
        raise Unavailable(f"{cell.name}: unknown. {resolution.reason} The locks are unchanged.")
    return resolution
