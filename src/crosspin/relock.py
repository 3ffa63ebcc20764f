"""Writes a matrix's lock file."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from msgspec.structs import replace

from crosspin.errors import Unavailable
from crosspin.locking.lockfile import LockFile
from crosspin.locking.model import Resolution, Unresolved
from crosspin.locking.resolver import resolve
from crosspin.locking.staleness import Changes
from crosspin.matrix.cells import Cell
from crosspin.matrix.expansion import Expansion
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.project import Project
from crosspin.running.advice import refuse_missing_release
from crosspin.running.pool import cores
from crosspin.terminal import progress


@dataclass(frozen=True)
class Relocked:
    resolutions: dict[str, Resolution]
    resolved: int  # how many uv was asked about


def relock(project: Project, matrix: Matrix, *, everything: bool = False) -> Relocked:
    """Lock the declared cells, and all that have a result. An outage leaves the file as it was."""
    cutoff, old = matrix.file.cutoff, project.locks(matrix)
    packages = [axis.package for axis in matrix.file.axes if axis.package != PYTHON]
    new = LockFile(cutoff, {package: project.index.releases(package, cutoff) for package in packages})
    latest = [result.name for result in project.store.all_latest() if result.matrix == matrix.name]
    cells = project.known_cells(matrix, Expansion(matrix, new.releases.__getitem__), latest)

    project.index.prefetch(() if everything else old.packages)
    changes = Changes(project.index, old.cutoff, cutoff)
    resolutions = {}
    for cell in [] if everything else cells:
        stored = old.get(cell.name, replace(cell.request, cutoff=old.cutoff))
        if stored and not changes.affect(cell.request, stored):
            resolutions[cell.name] = stored
    stale = [cell for cell in cells if cell.name not in resolutions]
    executor = ThreadPoolExecutor(4 * cores())  # uv mostly waits for the index
    try:
        with progress(len(stale), every=100) as advance:
            for cell, resolution in zip(stale, executor.map(functools.partial(_resolve, project), stale), strict=True):
                resolutions[cell.name] = resolution
                advance(f"resolved {cell.name}")
    finally:
        executor.shutdown(cancel_futures=True)
    for cell in cells:
        new.put(cell.name, cell.request, resolutions[cell.name])
    project.save_locks(matrix, new)
    return Relocked({cell.name: resolutions[cell.name] for cell in cells}, len(stale))


def _resolve(project: Project, cell: Cell) -> Resolution:
    resolution = resolve(cell.request)
    if isinstance(resolution, Unresolved) and resolution.status == "unknown":
        refuse_missing_release(cell.name, cell.request, project.index)
        raise Unavailable(f"{cell.name}: unknown. {resolution.reason} The locks are unchanged.")
    return resolution
