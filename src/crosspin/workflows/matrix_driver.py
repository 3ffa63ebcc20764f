"""Drives searches over a project's cells: each runs on its stored lock, and its result is stored as it arrives."""

import functools
from collections.abc import Callable

from crosspin.engine.pool import Task
from crosspin.results.model import CellResult
from crosspin.search.journal import Journal
from crosspin.specs.model import Cell
from crosspin.utils.files import digest
from crosspin.workflows.workspace import Workspace


def tasks_of(workspace: Workspace, *, confirm: bool = False) -> Callable[[Cell], Task]:
    """Make tasks of cells. With `confirm`, a cell whose outcome is not the accepted one runs twice."""
    return lambda cell: Task(cell, workspace.matrices.stored_lock(cell), workspace.baseline(cell) if confirm else None)


def storing(workspace: Workspace) -> Callable[[Task, CellResult], None]:
    return functools.partial(_store, workspace)


def journal_of(workspace: Workspace, run: object) -> Journal:
    """Open the journal of one command. `run` is what tells that from other commands."""
    path = workspace.store.latest_folder / f"unfinished-{digest(run)}.jsonl"
    return Journal(path, lambda task, result: task.cell.as_declared and workspace.spares_a_run(task.cell, result))


def _store(workspace: Workspace, task: Task, result: CellResult) -> None:
    if task.cell.as_declared and not result.partial:
        workspace.store.save(result)
