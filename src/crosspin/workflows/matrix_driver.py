"""Drives searches over a project's cells: each runs on its stored lock, and its result is stored as it arrives."""

import functools
from collections.abc import Callable

from msgspec.structs import replace

from crosspin.engine.pool import Task
from crosspin.results.model import CellResult
from crosspin.search.journal import Journal
from crosspin.specs.model import Cell
from crosspin.utils.files import digest
from crosspin.workflows.workspace import Workspace


def tasks_of(workspace: Workspace, *, confirm: bool = False) -> Callable[[Cell], Task]:
    """Make tasks of cells. With `confirm`, a cell whose outcome is not the accepted one runs twice."""

    def task_of(cell: Cell) -> Task:
        stored = workspace.store.latest(cell.name) or workspace.store.accepted(cell.matrix).get(cell.name)
        earlier = workspace.staleness.still_true(stored, cell) if stored and cell.as_declared else None
        expected = workspace.baseline(cell) if confirm else None
        return Task(replace(cell, earlier=earlier), workspace.matrices.stored_lock(cell), expected)

    return task_of


def storing(workspace: Workspace) -> Callable[[Task, CellResult], None]:
    return functools.partial(_store, workspace)


def journal_of(workspace: Workspace, run: object) -> Journal:
    """Open the journal of one command. `run` is what tells that from other commands."""
    path = workspace.store.latest_folder / f"unfinished-{digest(run)}.jsonl"
    return Journal(path, lambda task, result: task.cell.as_declared and workspace.spares_a_run(task.cell, result))


def _store(workspace: Workspace, task: Task, result: CellResult) -> None:
    if task.cell.as_declared and not result.partial:
        workspace.store.save(result)
