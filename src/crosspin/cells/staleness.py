"""Whether a stored result still speaks for its cell."""

from crosspin.cells.model import Cell
from crosspin.locking.model import Resolution, lock_hash
from crosspin.results.model import CellResult


def is_current(result: CellResult, cell: Cell, resolution: Resolution) -> bool:
    """Whether `result` came from the lock and the probes that the cell has now."""
    ran = [(each.id, each.source, each.decides) for each in result.results]
    if result.ran and ran != [(spec.id, spec.source, spec.decides) for spec in cell.probes]:
        return False
    return result.lock == lock_hash(cell.request, resolution)
