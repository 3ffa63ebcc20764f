"""The results that answers rest on: a project's own, or those that ship with crosspin."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crosspin.matrix.load import load_matrix
from crosspin.matrix.model import MatrixFile
from crosspin.project import Project
from crosspin.results.model import CellResult
from crosspin.results.store import Store
from crosspin.utils.platforms import BASELINE
from crosspin.utils.requirements import package_of

_PACKAGE = Path(__file__).parent.parent
# A wheel has the accepted results inside the package. An editable install has them in its checkout.
SHIPPED = _PACKAGE / "reports" if (_PACKAGE / "reports").is_dir() else _PACKAGE.parent.parent / "reports"


@dataclass(frozen=True)
class ResultSet:
    source: str
    matrices: dict[str, list[CellResult]]
    own_needs: dict[str, list[str]] = field(default_factory=dict)  # by matrix: what its file adds to the built-ins'


def result_sets(project: Project | None, platform: str) -> Iterator[ResultSet]:
    """The project's results, if it has any, and then the shipped ones."""
    if project and (own := read_matrices(project.reports, platform, with_latest=True)):
        files = {path.stem: load_matrix(path).file for path in project.matrix_files if path.stem in own}
        yield ResultSet("this project's results", own, {name: _declared_needs(file) for name, file in files.items()})
    if project is None or project.reports.resolve() != SHIPPED.resolve():
        yield ResultSet("the results that ship with crosspin", read_matrices(SHIPPED, platform))


def _declared_needs(file: MatrixFile) -> list[str]:
    adjusted = [pin for each in file.adjust for pin in each.pins]
    return [package_of(pin) for pin in (*file.toolchain, *adjusted, *(n for each in file.probes for n in each.needs))]


def read_matrices(reports: Path, platform: str, *, with_latest: bool = False) -> dict[str, list[CellResult]]:
    """A cell with no result on this platform has Linux's."""
    cells: dict[tuple[str, str], CellResult] = {}
    for store in map(functools.partial(Store, reports), dict.fromkeys([BASELINE, platform])):
        accepted_at: dict[str, float] = {}
        for path in sorted(store.accepted_folder.glob("*.jsonl")):
            cells |= {(path.stem, name): result for name, result in store.accepted(path.stem).items()}
            accepted_at |= dict.fromkeys(store.accepted(path.stem), path.stat().st_mtime)
        for path in store.latest_folder.glob("*.json") if with_latest else ():
            # Reading thousands of files that were accepted since would take most of the time.
            result = store.latest(path.stem) if path.stat().st_mtime >= accepted_at.get(path.stem, 0) else None
            if result and not result.has_unknown:
                cells[result.matrix, result.name] = result
    matrices: dict[str, list[CellResult]] = {}
    for (matrix, _), result in cells.items():
        matrices.setdefault(matrix, []).append(result)
    return matrices
