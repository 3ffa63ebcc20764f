"""Runs a project's cells, stores each result as it arrives, and picks up where an interrupted run stopped."""

import contextlib
from collections.abc import Callable, Sequence

from crosspin.cutoffs import now
from crosspin.files import digest, write_atomically
from crosspin.locking.model import lock_hash
from crosspin.locking.resolver import resolve
from crosspin.matrix.cells import Cell
from crosspin.project import Project
from crosspin.results.model import CellResult
from crosspin.running.pool import Job, Pool
from crosspin.terminal import progress

_DEFAULT_SECONDS = 5


def still_holds(project: Project, cell: Cell, result: CellResult | None) -> bool:
    """Whether `result` came from the lock and the probes that the cell has now."""
    if result is None or not result.is_settled:
        return False
    if result.results and [(r.probe, r.source, r.decides) for r in result.results] != [
        (spec.id, spec.source, spec.decides) for spec in cell.probes
    ]:
        return False
    return result.lock == lock_hash(cell.request, project.stored_lock(cell) or resolve(cell.request))


def current_result(project: Project, cell: Cell) -> CellResult | None:
    """The latest result, or else the accepted one, if it still holds."""
    latest = project.store.latest(cell.name)
    if still_holds(project, cell, latest):
        return latest
    accepted = project.store.accepted(cell.matrix).get(cell.name)
    return accepted if not (latest and latest.flaky) and still_holds(project, cell, accepted) else None


def expected_seconds(project: Project, cell: Cell) -> float:
    accepted = project.store.accepted(cell.matrix).get(cell.name) if cell.matrix else None
    return accepted.duration + 0.1 if accepted else _DEFAULT_SECONDS


def run_cells(
    project: Project | None,
    cells: Sequence[Cell],
    pool: Pool,
    earlier: Callable[[Cell], CellResult | None] = lambda cell: None,
    *,
    store: bool = True,
    confirm: bool = False,
) -> list[CellResult]:
    """The results in the cells' order, without those that a deadline cut off.

    `earlier` may spare a cell its run. With `confirm`, a cell whose outcome is not the accepted one runs twice.
    """
    results = {cell.name: result for cell in cells if (result := earlier(cell))}
    pending = {cell.name: cell for cell in cells if cell.name not in results}
    jobs = [_job(project, cell, confirm=confirm) if project else Job(cell) for cell in pending.values()]
    with progress(len(jobs), already=len(results)) as advance, contextlib.closing(pool.run(jobs)) as arriving:
        for result in arriving:
            if project and store and pending[result.name].as_declared and not result.partial:
                project.store.save(result)
            results[result.name] = result
            advance(f"{result.name}: {result.status}")
    return [results[cell.name] for cell in cells if cell.name in results]


def _job(project: Project, cell: Cell, *, confirm: bool) -> Job:
    return Job(cell, project.stored_lock(cell), project.baseline(cell) if confirm else None)


class Journal:
    """Marks a run as begun. If the mark is still there when the same run starts again, that one resumes."""

    def __init__(self, project: Project, run: object) -> None:
        self._project = project
        self._mark = project.store.latest_folder / f"unfinished-{digest(run)}"
        self._since = self._mark.read_text(encoding="ascii", errors="replace") if self._mark.exists() else None
        if self._since is None:
            write_atomically(self._mark, now().encode())

    def earlier(self, cell: Cell) -> CellResult | None:
        result = self._project.store.latest(cell.name) if self._since and cell.as_declared else None
        is_from_this_run = result is not None and self._since is not None and result.date >= self._since
        return result if is_from_this_run and still_holds(self._project, cell, result) else None

    def finish(self) -> None:
        self._mark.unlink(missing_ok=True)
