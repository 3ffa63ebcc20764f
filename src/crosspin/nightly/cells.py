"""Which cells a night runs, and in which order."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from crosspin.matrix import names
from crosspin.matrix.cells import Cell
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.project import Project


def newest_first(project: Project, cells: Sequence[Cell]) -> list[Cell]:
    def release_times(cell: Cell) -> list[str]:
        releases = project.expansion(project.matrices[cell.matrix]).releases
        times = [releases(package).get(version, "") for package, version in cell.axes.items() if package != PYTHON]
        return sorted(times, reverse=True)

    return sorted(cells, key=release_times, reverse=True)


def prerelease_cells(project: Project, matrix: Matrix) -> Iterator[Cell]:
    """The newest cell, once for each axis whose newest release is a pre-release. They are never stored."""
    cells = [cell for cell in project.cells(matrix) if len(cell.axes) == len(matrix.grid_axes)]
    if not cells:
        return
    newest = max(cells, key=lambda cell: [Version(version) for version in cell.axes.values()])
    for package in (axis.package for axis in matrix.file.axes if axis.package != PYTHON):
        *_, last = project.index.releases(package, matrix.file.cutoff, prereleases=True)
        if Version(last).is_prerelease:
            choices = names.parse_name(newest.name, matrix) | {package: names.Choice(Version(last), exact=True)}
            yield replace(project.cell(names.format_name(choices, matrix)), as_declared=False)
