"""Runs the search of each matrix with `sweep = "ranges"`. They share their rounds, and so the workers."""

from collections.abc import Sequence

from crosspin.cells.model import Cell
from crosspin.results.model import CellResult
from crosspin.search.matrix_ranges import PairSearch
from crosspin.workflows.lock import extend_locks
from crosspin.workflows.older_releases import Run
from crosspin.workflows.workspace import Workspace


def search_pairs(workspace: Workspace, cells: Sequence[Cell], run: Run) -> list[CellResult]:
    """Starts from `cells`. A search ends early once `run` leaves a cell out, or learns nothing of it."""
    matrices = workspace.matrices
    results: dict[str, dict[str, CellResult]] = {cell.matrix: {} for cell in cells}
    searches = {name: PairSearch(matrices.expansion(matrices.by_name[name])) for name in results}
    while cells:
        extend_locks(workspace, cells)
        for result in run(cells):
            results[result.matrix][result.name] = result
        for cell in cells:
            if cell.name not in results[cell.matrix] or results[cell.matrix][cell.name].has_unknown:
                searches.pop(cell.matrix, None)
        names = (name for matrix, search in searches.items() for name in search.next_cells(results[matrix].values()))
        cells = [matrices.cell(name) for name in names]
    return [result for found in results.values() for result in found.values()]
