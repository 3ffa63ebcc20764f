"""Which cells of a large table get tonight's releases. The others wait, and keep their locks, results and dates."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime, timedelta

from packaging.version import Version

from crosspin.locking.model import Lock
from crosspin.locking.staleness import IndexChanges
from crosspin.matrix.model import Matrix
from crosspin.results.compare import compare
from crosspin.results.model import CellResult
from crosspin.results.verdict import outcome_key
from crosspin.search.protocol import Search
from crosspin.specs.model import Cell, at_cutoff
from crosspin.workflows.lock import extend_locks
from crosspin.workflows.nightly.neighbours import Neighbours
from crosspin.workflows.workspace import Workspace

MOST_RUN_WHOLE = 50  # cells


def waiting_cells(workspace: Workspace, matrix: Matrix, cutoff: str, max_age_days: int) -> set[str]:
    """Name the cells that new releases can affect, without the covering set and the oldest."""
    locks, index = workspace.matrices.locks.read(matrix.name), workspace.matrices.index
    cells = workspace.known_cells([matrix.name]) if locks.cutoff == matrix.file.cutoff <= cutoff else []
    if not cells or (len(cells) <= MOST_RUN_WHOLE and not matrix.file.rotate):
        return set()
    index.prefetch(locks.packages)
    changes_since = functools.cache(lambda since: IndexChanges(index, since, cutoff, locks.listings))
    behind: dict[str, str] = {}  # the cutoff of each, the oldest first
    affected_tonight = []
    for cell in sorted(cells, key=lambda cell: cell.request.cutoff):
        lock = workspace.matrices.stored_lock(cell)
        if not (isinstance(lock, Lock) and changes_since(cell.request.cutoff).affect(cell.request, lock)):
            continue
        result = workspace.current_result(cell)
        if result and result.ran and not compare(workspace.baseline(cell), result):
            behind[cell.name] = cell.request.cutoff
            affected_tonight += [result] if changes_since(locks.cutoff).affect(cell.request, lock) else []
    covering = set() if matrix.file.rotate else _covering(affected_tonight)
    rest = {name: since for name, since in behind.items() if name not in covering}
    return set(list(rest)[_number_due(list(rest.values()), locks.cutoff, cutoff, max_age_days) :])


def _covering(results: Sequence[CellResult]) -> set[str]:
    """Choose a cell for each minor version that works, and one for each distinct outcome. The first are preferred."""
    shown = {result.name: _shown_by(result) for result in results}
    chosen: set[str] = set()
    seen: set[Hashable] = set()
    for least in range(max(map(len, shown.values()), default=0), 0, -1):  # a cell that shows more saves runs
        for name, facts in shown.items():
            if len(facts - seen) >= least:
                chosen.add(name)
                seen |= facts
    return chosen


def _shown_by(result: CellResult) -> set[Hashable]:
    minors = ((package, Version(version).release[:2]) for package, version in result.axes.items())
    return {outcome_key(result), *(minors if result.works else ())}


def _number_due(cutoffs: Sequence[str], last_night: str, tonight: str, max_age_days: int) -> int:
    """Count the oldest cells that must run tonight, for even nights on which none gets too old."""
    last = datetime.fromisoformat(last_night)
    elapsed, due = datetime.fromisoformat(tonight) - last, 0
    for number, cutoff in enumerate(cutoffs, 1):
        left = datetime.fromisoformat(cutoff) + timedelta(days=max_age_days) - last
        due = max(due, round(number * elapsed / left) if left > elapsed else number)
    return due


def widen(workspace: Workspace, matrix: Matrix, results: Mapping[str, CellResult]) -> Search[Cell, None]:
    """Where an outcome has changed, bring the waiting cells around it up to date, until the outcomes stop changing."""
    ran = [result for result in results.values() if result.matrix == matrix.name and result.ran]
    changed = [result for result in ran if _has_changed(workspace, result)]
    neighbours = Neighbours(matrix, (result.name for result in ran if changed))
    while changed:
        around = dict.fromkeys(name for result in changed for name in neighbours.around(result.name))
        waiting = (cell for cell in map(workspace.matrices.cell, around) if cell.request.cutoff != matrix.file.cutoff)
        cells = [at_cutoff(cell, matrix.file.cutoff) for cell in waiting]
        extend_locks(workspace, cells)
        locked = [cell for cell in cells if workspace.matrices.stored_lock(cell)]
        changed = [result for result in (yield locked) if _has_changed(workspace, result)]


def _has_changed(workspace: Workspace, result: CellResult) -> bool:
    accepted = workspace.baseline(result)
    return bool(accepted and accepted.axes == result.axes and result.is_settled and compare(accepted, result))
