"""A folder with `matrix/` in it: its matrices, their locks and their results."""

import contextlib
import difflib
import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin import platforms
from crosspin.errors import BadInput
from crosspin.files import digest
from crosspin.locking.index import Index, Releases
from crosspin.locking.lockfile import LockFile
from crosspin.locking.model import Resolution
from crosspin.matrix import names, probes
from crosspin.matrix.catalogue import MAIN_JOB, builtin_probes, normalize_id
from crosspin.matrix.cells import Cell, built_from_source, matrix_cell
from crosspin.matrix.expansion import Expansion, NoSuchRelease
from crosspin.matrix.load import load_matrix
from crosspin.matrix.model import PYTHON, Matrix, ProbeEntry
from crosspin.matrix.own_project import build_own_wheel
from crosspin.matrix.pinned import pinned_cell
from crosspin.results.model import CellResult
from crosspin.results.store import Store, natural_order


def find_root(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if any((folder / "matrix").glob("*.toml"))), None)


def cell_from_pins(pins: Sequence[str], probe_ids: Sequence[str]) -> Cell:
    """It needs a project only for that project's own probes. With no ids, it runs the main job and its workarounds."""
    root = find_root(Path.cwd())
    if root and any(normalize_id(id).partition("+")[0] not in builtin_probes() for id in probe_ids):
        return Project(root).pinned_cell(pins, probe_ids)
    if probe_ids:
        return pinned_cell(pins, probes.choose(probe_ids, (), Path.cwd()))
    return pinned_cell(pins, [spec for id in MAIN_JOB for spec in probes.with_workarounds(ProbeEntry(id), Path.cwd())])


class Project:
    def __init__(self, root: Path, platform: str | None = None) -> None:
        self.root = root
        self.platform = platform or platforms.current_platform()
        self.matrices = {path.stem: load_matrix(path) for path in sorted((root / "matrix").glob("*.toml"))}
        self.index = Index()
        self.store = Store(root / "reports", self.platform)
        self.shards_folder = root / "reports" / "latest" / "shards"
        self._fallback_store = Store(root / "reports", platforms.BASELINE)
        self._expansions = {
            name: Expansion(matrix, functools.partial(self._releases, matrix)) for name, matrix in self.matrices.items()
        }
        self._read_locks = functools.cache(LockFile.read)
        self._build = functools.cache(build_own_wheel)
        self._probes = functools.cache(probes.with_workarounds)

    @classmethod
    def find(cls, platform: str | None = None) -> "Project":
        root = find_root(Path.cwd())
        if root is None:
            raise BadInput("there is no matrix/*.toml here or above; use `crosspin init`, or `crosspin run --pin`")
        return cls(root, platform)

    def select(self, wanted: Sequence[str]) -> list[Matrix]:
        """The matrices of these names, or all."""
        if unknown := [name for name in wanted if Path(name).stem not in self.matrices]:
            raise BadInput(f"there is no matrix {unknown[0]!r}; choose from {', '.join(self.matrices)}")
        return [self.matrices[name] for name in dict.fromkeys(Path(name).stem for name in wanted) or self.matrices]

    def expansion(self, matrix: Matrix) -> Expansion:
        return self._expansions[matrix.name]

    def lock_path(self, matrix: Matrix, platform: str | None = None) -> Path:
        return self.root / "matrix" / "locks" / f"{matrix.name}.{platform or self.platform}.jsonl"

    def locks(self, matrix: Matrix, platform: str | None = None) -> LockFile:
        path = self.lock_path(matrix, platform)
        return self._read_locks(path) if path.exists() else LockFile()

    def save_locks(self, matrix: Matrix, locks: LockFile) -> None:
        locks.write(self.lock_path(matrix))
        self._read_locks.cache_clear()
        self._expansions[matrix.name] = Expansion(matrix, locks.releases.__getitem__)

    def stored_lock(self, cell: Cell) -> Resolution | None:
        return self.locks(self.matrices[cell.matrix]).get(cell.name, cell.request) if cell.matrix else None

    def _releases(self, matrix: Matrix, package: str) -> Releases:
        """From any platform's lock file if one is current, so that listing cells needs no index."""
        for platform in (self.platform, *platforms.UV_TARGETS):
            locks = self.locks(matrix, platform)
            if locks.cutoff == matrix.file.cutoff and package in locks.releases:
                return locks.releases[package]
        releases = self.index.releases(package, matrix.file.cutoff)
        if not releases:
            raise BadInput(f"{matrix.path}: cutoff: {package} has no release as of {matrix.file.cutoff}")
        return releases

    def locate(self, name: str) -> tuple[Matrix, str]:
        """The matrix that a cell belongs to, and the cell's name as that matrix spells it."""
        found, complaints = [], {}
        for matrix in self.matrices.values():
            try:
                found.append((matrix, self.expansion(matrix).spelling(name)))
            except ValueError as error:
                complaints[matrix.name] = str(error)
        if len(found) > 1:
            both = " and ".join(matrix.path.name for matrix, _ in found)
            raise BadInput(f"{name} fits {both}; give one of them a `factor`")
        if found:
            return found[0]
        homes = {cell: matrix.name for matrix in self.matrices.values() for cell in self.expansion(matrix).names()}
        factors = set(names.split_factors(name))
        completions = [cell for cell in homes if factors <= set(names.split_factors(cell))]
        close = completions[-3:] or difflib.get_close_matches(name.lower(), homes, n=3)
        if not close:
            raise BadInput(f"there is no cell {name!r}; `crosspin list` shows them")
        raise BadInput(f"{complaints[homes[close[0]]]}; did you mean {' or '.join(close)}?")

    def cell(self, name: str, probe_ids: Sequence[str] = ()) -> Cell:
        matrix, name = self.locate(name)
        return self.make_cell(matrix, name, self.expansion(matrix).versions(name), probe_ids)

    def cells(self, matrix: Matrix, probe_ids: Sequence[str] = ()) -> list[Cell]:
        expansion = self.expansion(matrix)
        return [self.make_cell(matrix, name, expansion.versions(name), probe_ids) for name in expansion.names()]

    def known_cells(self, matrix: Matrix, expansion: Expansion | None = None, also: Iterable[str] = ()) -> list[Cell]:
        """The declared cells, then those of `also` and those with an accepted result, such as a search's."""
        expansion = expansion or self.expansion(matrix)
        cells = {name: self.make_cell(matrix, name, expansion.versions(name)) for name in expansion.names()}
        for name in sorted({*self.store.accepted(matrix.name), *also} - cells.keys(), key=natural_order):
            with contextlib.suppress(ValueError, NoSuchRelease):  # the matrix no longer has this cell
                cells[name] = self.make_cell(matrix, name, expansion.versions(name))
        return list(cells.values())

    def make_cell(self, matrix: Matrix, name: str, axes: dict[str, str], probe_ids: Sequence[str] = ()) -> Cell:
        file = matrix.file
        wheel = self._build(self.root / file.project, file.extras) if file.project else None
        entries = [
            each for each in file.probes if not each.cells or name in self.expansion(matrix).canonical(each.cells)
        ]
        declared = [spec for entry in entries for spec in self._probes(entry, self.root)]
        chosen = probes.choose(probe_ids, file.probes, self.root) if probe_ids else declared
        # The declared probes' needs stay, so that `--probe` runs in the locked environment.
        cell = matrix_cell(matrix, name, axes, [*declared, *chosen], self.platform, wheel)
        if wheel:
            chosen = [replace(spec, source=digest([spec.source, wheel.source])) for spec in chosen]
        return replace(cell, probes=tuple(chosen), as_declared=not probe_ids)

    def pinned_cell(self, pins: Sequence[str], probe_ids: Sequence[str]) -> Cell:
        """A `--pin` cell for the project's own probes, on the toolchain of the first matrix that has them."""
        bases = {normalize_id(id).partition("+")[0] for id in probe_ids} - builtin_probes().keys()
        having = (each for each in self.matrices.values() if bases & {entry.id for entry in each.file.probes})
        file = next(having, next(iter(self.matrices.values()))).file
        needs = (*file.toolchain, *(axis.package for axis in file.axes if not axis.optional and axis.package != PYTHON))
        chosen = [
            replace(spec, needs=(*spec.needs, *needs), toolchain=file.toolchain, adjust=file.adjust)
            for spec in probes.choose(probe_ids, file.probes, self.root)
        ]
        cell = pinned_cell(pins, chosen)
        wheel = self._build(self.root / file.project, file.extras) if file.project else None
        from_source = (*cell.request.from_source, *built_from_source(file.from_source, cell.axes))
        request = replace(cell.request, declared=wheel.requires if wheel else (), from_source=from_source)
        return replace(cell, request=request, root=self.root, own_wheel=wheel)

    def refuse_shared_names(self, cells: Sequence[Cell]) -> None:
        for name, times in Counter(cell.name for cell in cells).items():
            if times > 1:
                self.locate(name)

    def latest_results(self, matrices: Sequence[str] = (), cells: Sequence[str] = ()) -> list[CellResult]:
        wanted = {matrix.name for matrix in self.select(matrices)}
        if not cells:
            return [result for result in self.store.all_latest() if result.matrix in wanted]
        found = {name: self.store.latest(self.locate(name)[1]) for name in cells}
        if missing := [name for name, result in found.items() if result is None]:
            raise BadInput(f"{missing[0]} has no latest result; run it first")
        return [result for result in found.values() if result and result.matrix in wanted]

    def baseline(self, result: Cell | CellResult) -> CellResult | None:
        """The accepted result. A platform that has none for the cell is compared with Linux."""
        if not result.matrix:
            return None
        own = self.store.accepted(result.matrix).get(result.name)
        return own or self._fallback_store.accepted(result.matrix).get(result.name)
