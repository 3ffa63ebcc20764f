"""The results that answers rest on: a project's own, or those that ship with crosspin."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from crosspin.answers.pairs.table import PairTable, is_pair_table
from crosspin.answers.versions import grid_axes, ordered, parsed
from crosspin.matrix.model import MatrixFile
from crosspin.project import Project
from crosspin.results.baseline import platforms_to_ask
from crosspin.results.model import CellResult
from crosspin.results.store import Store
from crosspin.utils.platforms import BASELINE
from crosspin.utils.requirements import package_of

_PACKAGE = Path(__file__).parent.parent
# A wheel has the accepted results inside the package. An editable install has them in its checkout.
SHIPPED = _PACKAGE / "reports" if (_PACKAGE / "reports").is_dir() else _PACKAGE.parent.parent / "reports"


@dataclass(frozen=True, eq=False)
class ResultSet:
    source: str
    matrices: dict[str, list[CellResult]]
    own_needs: dict[str, list[str]] = field(default_factory=dict)  # by matrix: what its file adds to the built-ins'
    stale: list[CellResult] = field(default_factory=list)  # left out of `matrices`
    exports: dict[str, list[CellResult]] = field(default_factory=dict)  # tables that answer only if a probe is named
    pairs: list[PairTable] = field(default_factory=list)
    is_shipped: bool = True

    @functools.cached_property
    def every_result(self) -> list[CellResult]:
        """But for the tables of exports."""
        return [each for results in (*self.matrices.values(), *(t.results for t in self.pairs)) for each in results]

    @functools.cached_property
    def axes(self) -> dict[str, list[str]]:
        """By matrix, the axes of its grid."""
        return {name: grid_axes(results) for name, results in self.matrices.items()}

    @functools.cached_property
    def working(self) -> Callable[[str], list[str]]:
        """Lists the final releases of a package that were in a run that worked, oldest first."""
        locks = [result.versions for result in self.every_result if result.works]

        @functools.cache
        def releases(package: str) -> list[str]:
            found = ordered(version.partition("+")[0] for lock in locks if (version := lock.get(package)))
            return [version for version in found if not parsed(version).is_prerelease]

        return releases

    @functools.cached_property
    def only(self) -> Callable[[tuple[str, ...]], "ResultSet"]:
        """Gives the set with only these matrices."""

        @functools.cache
        def chosen(names: tuple[str, ...]) -> ResultSet:
            matrices = {name: results for name, results in self.with_exports.matrices.items() if name in names}
            return replace(self, matrices=matrices, exports={}, pairs=[])

        return chosen

    @functools.cached_property
    def with_exports(self) -> "ResultSet":
        return replace(self, matrices=self.matrices | self.exports, exports={})


def result_sets(project: Project | None, platform: str) -> Iterator[ResultSet]:
    """The project's current results, if it has any results, and then the shipped ones."""
    is_crosspin = project is not None and project.reports.resolve() == SHIPPED.resolve()
    if project and (stored := list(_stored(project.reports, platform, with_latest=True))):
        own = _current(project, stored)
        yield by_kind(own) if is_crosspin else _exports_apart(replace(own, is_shipped=False))
    if not is_crosspin:
        yield _shipped(SHIPPED, platform)


@functools.cache
def _shipped(reports: Path, platform: str) -> ResultSet:
    return by_kind(ResultSet("the results that ship with crosspin", read_matrices(reports, platform)))


def by_kind(known: ResultSet) -> ResultSet:
    """With the tables of pairs and of exports apart from the others."""
    pairs = {name: PairTable(results) for name, results in known.matrices.items() if is_pair_table(results)}
    others = {name: results for name, results in known.matrices.items() if name not in pairs}
    return _exports_apart(replace(known, matrices=others, pairs=list(pairs.values())))


def _exports_apart(known: ResultSet) -> ResultSet:
    """A cell of such a table fails if any one architecture does, which says nothing of an environment as a whole."""
    exports = {name: results for name, results in known.matrices.items() if _has_only_exports(results)}
    others = {name: results for name, results in known.matrices.items() if name not in exports}
    return replace(known, matrices=others, exports=exports) if others else known


def _has_only_exports(results: list[CellResult]) -> bool:
    probes = next((each.results for each in results if each.results), ())
    return bool(probes) and all(each.id.export for each in probes)


def _current(project: Project, stored: list[CellResult]) -> ResultSet:
    # Importing these would slow down every answer outside a project.
    from crosspin.locking.index import Index
    from crosspin.specs.matrices import Matrices
    from crosspin.specs.staleness import Staleness

    matrices = Matrices(project.matrix_files, project.locks, BASELINE, Index(project.root))
    marked = list(Staleness(matrices).mark(stored))
    current = _by_matrix(result for result in marked if not result.stale)
    stale = {each.name: each for each in marked if each.stale}
    for result in (each for results in current.values() for each in results):
        stale.pop(result.name, None)
    needs = {
        name: _declared_needs(matrices.by_name[name].file, matrices.cell_of(results[0]).request.declared)
        for name, results in current.items()
    }
    return ResultSet("this project's results", current, needs, list(stale.values()))


def _declared_needs(file: MatrixFile, by_project: Iterable[str]) -> list[str]:
    adjusted = [pin for each in file.adjust for pin in each.pins]
    by_probes = [need for each in file.probes for need in each.needs]
    return [package_of(pin) for pin in (*file.toolchain, *adjusted, *by_probes, *by_project)]


def read_matrices(reports: Path, platform: str) -> dict[str, list[CellResult]]:
    return _by_matrix(_stored(reports, platform, with_latest=False))


def _stored(reports: Path, platform: str, *, with_latest: bool) -> Iterator[CellResult]:
    """The least preferred first: a cell with no result on this platform has another platform's."""
    for store in (Store(reports, each) for each in reversed(platforms_to_ask(platform))):
        accepted_at: dict[str, float] = {}
        for path in sorted(store.accepted_folder.glob("*.jsonl")):
            yield from store.accepted(path.stem).values()
            accepted_at |= dict.fromkeys(store.accepted(path.stem), path.stat().st_mtime)
        for path in store.latest_folder.glob("*.json") if with_latest else ():
            # Reading thousands of files that were accepted since would take most of the time.
            result = store.latest(path.stem) if path.stat().st_mtime >= accepted_at.get(path.stem, 0) else None
            if result and not result.has_unknown:
                yield result


def _by_matrix(results: Iterable[CellResult]) -> dict[str, list[CellResult]]:
    """Of a cell's results, the last counts."""
    matrices: dict[str, dict[str, CellResult]] = {}
    for result in results:
        matrices.setdefault(result.matrix, {})[result.name] = result
    return {matrix: list(cells.values()) for matrix, cells in matrices.items()}
