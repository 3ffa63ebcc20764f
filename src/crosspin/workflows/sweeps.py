"""The search of a whole matrix. Of one with `sweep` it asks only for enough cells to find where outcomes change."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from crosspin.locking.model import Lock
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import Matrix
from crosspin.results.model import CellResult
from crosspin.search.matrix_ranges import PairSearch
from crosspin.search.matrix_sweep import sweep_matrix
from crosspin.search.protocol import Search, renamed, together
from crosspin.specs.model import Cell
from crosspin.workflows.lock import locking
from crosspin.workflows.workspace import Workspace


def search_matrices(workspace: Workspace, cells: Sequence[Cell]) -> Search[Cell, list[CellResult]]:
    """Return the results of the cells that were not asked for: inferred or, if still current, measured earlier."""
    by_matrix: dict[str, dict[str, Cell]] = {}
    for cell in cells:
        by_matrix.setdefault(cell.matrix, {})[cell.name] = cell
    matrices = [workspace.matrices.by_name[name] for name in by_matrix]
    yield [cell for cell in cells if not workspace.matrices.by_name[cell.matrix].file.sweep]
    pairs = (_pair(workspace, matrix, by_matrix[matrix.name]) for matrix in matrices if matrix.is_pair)
    yield from together(locking(workspace, search) for search in pairs)
    swept = (matrix for matrix in matrices if matrix.file.sweep == "boundaries")
    found = yield from together(_sweep(workspace, matrix, by_matrix[matrix.name]) for matrix in swept)
    return [result for results in found for result in results]


def _pair(workspace: Workspace, matrix: Matrix, first: dict[str, Cell]) -> Search[Cell, None]:
    """Search a pair's ranges, starting from the cells given. It ends early once nothing is learnt of a cell."""
    search, cells = PairSearch(workspace.matrices.expansion(matrix)), list(first.values())
    results: list[CellResult] = []
    while cells and not any(result.has_unknown for result in results):
        results += yield cells
        cells = [workspace.matrices.cell(name) for name in search.next_cells(results)]


def _sweep(workspace: Workspace, matrix: Matrix, cells: dict[str, Cell]) -> Search[Cell, list[CellResult]]:
    matrices, expansion = workspace.matrices, workspace.matrices.expansion(matrix)

    def resolves(cell: Cell) -> bool:
        return isinstance(matrices.stored_lock(cell) or resolve(cell.request, matrices.index), Lock)

    with ThreadPoolExecutor() as executor:
        verdicts = dict(zip(cells, executor.map(resolves, cells.values()), strict=True))
    unresolved, grid = [name for name in cells if not verdicts[name]], expansion.points()
    first = dict.fromkeys([*unresolved, *expansion.named(), *(name for name in cells if name not in grid)])
    ran = {result.name: result for result in (yield [cells[name] for name in first])}
    earlier = {name: found for name in cells if name not in ran and (found := workspace.current_result(cells[name]))}
    inferred = yield from renamed(sweep_matrix(expansion, unresolved, earlier | ran), cells.__getitem__)
    return [*earlier.values(), *inferred]
