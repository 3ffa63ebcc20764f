"""The order in which a night runs its cells."""

from collections.abc import Sequence

from crosspin.matrix.model import PYTHON
from crosspin.specs.matrices import Matrices
from crosspin.specs.model import Cell


def newest_first(matrices: Matrices, cells: Sequence[Cell]) -> list[Cell]:
    def release_times(cell: Cell) -> list[str]:
        releases = matrices.expansion(matrices.by_name[cell.matrix]).releases
        times = [releases(package).get(version, "") for package, version in cell.axes.items() if package != PYTHON]
        return sorted(times, reverse=True)

    return sorted(cells, key=release_times, reverse=True)
