"""Lists a project's cells, each with its accepted result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.locking.model import Resolution, Unresolved
from crosspin.matrix.model import Matrix
from crosspin.results.model import CellResult
from crosspin.search.matrix_sweep import replay
from crosspin.workflows.workspace import Workspace, open_workspace


@dataclass(frozen=True)
class Listed:
    name: str
    matrix: str
    cutoff: str  # the matrix's; a result has its own
    versions: dict[str, str]
    result: CellResult | None
    unresolved: Unresolved | None  # why its lock has no solution


def list_cells(root: Path, matrices: Sequence[str], platform: str | None) -> list[Listed]:
    workspace = open_workspace(root, platform)
    rows = []
    for matrix in workspace.matrices.select(matrices):
        expansion = workspace.matrices.expansion(matrix)
        accepted = {
            each.name: each for each in workspace.staleness.mark(workspace.store.accepted(matrix.name).values())
        }
        if matrix.file.sweep == "boundaries":
            accepted |= {each.name: each for each in replay(expansion, accepted.values())}
        for name in dict.fromkeys([*(accepted if matrix.is_pair else ()), *expansion.names()]):
            result = accepted.get(name)
            lock = None if result and not result.stale else _stored_lock(workspace, matrix, name)
            unresolved = lock if isinstance(lock, Unresolved) else None
            versions = result.axes if result and not result.stale else expansion.versions(name)
            rows.append(Listed(name, matrix.name, matrix.file.cutoff, versions, result, unresolved))
    return rows


def _stored_lock(workspace: Workspace, matrix: Matrix, name: str) -> Resolution | None:
    """Without a lock file no cell is made, as that may build the project."""
    matrices = workspace.matrices
    return matrices.stored_lock(matrices.cell(name)) if matrices.locks.path(matrix.name).exists() else None
