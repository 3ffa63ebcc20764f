"""Runs cells, but of a matrix with `sweep` only enough to find where its outcomes change."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from crosspin.cells.model import Cell
from crosspin.locking.model import Lock
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import Matrix
from crosspin.results.model import CellResult
from crosspin.search.matrix_sweep import sweep_matrix
from crosspin.workflows.older_releases import Run
from crosspin.workflows.pair_search import search_pairs
from crosspin.workflows.workspace import Workspace


def run_by_sweep(workspace: Workspace, cells: Sequence[Cell], run: Run) -> tuple[list[CellResult], list[CellResult]]:
    """The results of this run, and those of the other cells: inferred or, if still current, measured earlier."""
    by_name = workspace.matrices.by_name
    ran = run([cell for cell in cells if not by_name[cell.matrix].file.sweep])
    ran += search_pairs(workspace, [cell for cell in cells if by_name[cell.matrix].is_pair], run)
    others: list[CellResult] = []
    used = [by_name[name] for name in dict.fromkeys(cell.matrix for cell in cells)]
    for matrix in (each for each in used if each.file.sweep == "boundaries"):
        measured, rest = _sweep(
            workspace, matrix, {each.name: each for each in cells if each.matrix == matrix.name}, run
        )
        ran, others = ran + measured, others + rest
    return ran, others


def _sweep(
    workspace: Workspace, matrix: Matrix, cells: dict[str, Cell], run: Run
) -> tuple[list[CellResult], list[CellResult]]:
    matrices, expansion = workspace.matrices, workspace.matrices.expansion(matrix)
    ran: dict[str, CellResult] = {}

    def run_once(names: list[str]) -> list[CellResult]:
        ran.update({each.name: each for each in run([cells[name] for name in dict.fromkeys(names) if name not in ran])})
        return [ran[name] for name in names if name in ran]

    def resolves(cell: Cell) -> bool:
        return isinstance(matrices.stored_lock(cell) or resolve(cell.request, matrices.index), Lock)

    with ThreadPoolExecutor() as executor:
        unresolved = [
            name for name, does in zip(cells, executor.map(resolves, cells.values()), strict=True) if not does
        ]
    grid = expansion.points()
    run_once([*unresolved, *expansion.named(), *(name for name in cells if name not in grid)])
    earlier = {name: each for name in cells if name not in ran and (each := workspace.current_result(cells[name]))}
    inferred = sweep_matrix(expansion, unresolved, run_once, earlier | ran)
    return list(ran.values()), [*(result for name, result in earlier.items() if name not in ran), *inferred]
