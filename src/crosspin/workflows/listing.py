"""Lists a project's cells, each with its accepted result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.results.model import CellResult
from crosspin.workflows.workspace import open_workspace


@dataclass(frozen=True)
class Listed:
    name: str
    matrix: str
    versions: dict[str, str]
    result: CellResult | None


def list_cells(root: Path, matrices: Sequence[str], platform: str | None) -> list[Listed]:
    workspace = open_workspace(root, platform)
    rows = []
    for matrix in workspace.matrices.select(matrices):
        expansion = workspace.matrices.expansion(matrix)
        accepted = {
            each.name: each for each in workspace.staleness.mark(workspace.store.accepted(matrix.name).values())
        }
        rows += [Listed(name, matrix.name, expansion.versions(name), accepted.get(name)) for name in expansion.names()]
    return rows
