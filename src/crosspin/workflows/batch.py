"""Runs many cells, stores each result as it arrives, and picks up where an interrupted run stopped."""

import contextlib
from collections.abc import Callable, Sequence

from crosspin.cells.model import Cell
from crosspin.results.model import CellResult
from crosspin.running.pool import Pool, Task
from crosspin.utils.cutoffs import now
from crosspin.utils.files import digest, write_atomically
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.workspace import Workspace


def run_cells(
    cells: Sequence[Cell],
    pool: Pool,
    workspace: Workspace | None,
    progress: Progress,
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
    tasks = [_task(cell, workspace, confirm=confirm) for cell in pending.values()]
    if results and tasks:
        progress(Update(f"{len(results):,} cells have their result already; {len(tasks):,} to run."))
    if tasks:
        progress(Update("working", 0, len(tasks)))
    with contextlib.closing(pool.run(tasks)) as arriving:
        for done, result in enumerate(arriving, 1):
            if workspace and store and pending[result.name].as_declared and not result.partial:
                workspace.store.save(result)
            results[result.name] = result
            progress(Update(f"{result.name}: {result.status}", done, len(tasks)))
    return [results[cell.name] for cell in cells if cell.name in results]


def _task(cell: Cell, workspace: Workspace | None, *, confirm: bool) -> Task:
    if workspace is None:
        return Task(cell)
    return Task(cell, workspace.matrices.stored_lock(cell), workspace.baseline(cell) if confirm else None)


class Journal:
    """Marks a run as begun. If the mark is still there when the same run starts again, that one resumes."""

    def __init__(self, workspace: Workspace, run: object) -> None:
        self._workspace = workspace
        self._mark = workspace.store.latest_folder / f"unfinished-{digest(run)}"
        self._since = self._mark.read_text(encoding="ascii", errors="replace") if self._mark.exists() else None
        if self._since is None:
            write_atomically(self._mark, now().encode())

    def earlier(self, cell: Cell) -> CellResult | None:
        if not self._since or not cell.as_declared:
            return None
        result = self._workspace.store.latest(cell.name)
        return result if result and result.date >= self._since and self._workspace.spares_a_run(cell, result) else None

    def finish(self) -> None:
        self._mark.unlink(missing_ok=True)
