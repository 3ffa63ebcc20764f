"""Which cells a night runs, and in which order."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from crosspin.matrix import names
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.specs.matrices import Matrices
from crosspin.specs.model import Cell


def newest_first(matrices: Matrices, cells: Sequence[Cell]) -> list[Cell]:
    def release_times(cell: Cell) -> list[str]:
        releases = matrices.expansion(matrices.by_name[cell.matrix]).releases
        times = [releases(package).get(version, "") for package, version in cell.axes.items() if package != PYTHON]
        return sorted(times, reverse=True)

    return sorted(cells, key=release_times, reverse=True)


def prerelease_cells(matrices: Matrices, matrix: Matrix) -> Iterator[Cell]:
    """The newest cell, once for each axis whose newest release is a pre-release. They are never stored."""
    cells = [cell for cell in matrices.cells(matrix) if len(cell.axes) == len(matrix.grid_axes)]
    if not cells:
        return
    newest = max(cells, key=lambda cell: [Version(version) for version in cell.axes.values()])
    for package in (axis.package for axis in matrix.file.axes if axis.package != PYTHON):
        *_, last = matrices.index.releases(package, matrix.file.cutoff, prereleases=True)
        if Version(last).is_prerelease:
            choices = names.parse_name(newest.name, matrix) | {package: names.Choice(Version(last), exact=True)}
            yield replace(matrices.cell(names.format_name(choices, matrix)), as_declared=False)
