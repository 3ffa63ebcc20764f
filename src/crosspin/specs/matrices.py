"""A project's matrices on one platform, and their cells."""

import contextlib
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.missing_release import NoSuchRelease
from crosspin.locking.model import Releases, Request, Resolution
from crosspin.locking.own_wheel import build_own_wheel
from crosspin.locking.store import LockStore
from crosspin.matrix.load import load_matrix
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.probes.catalogue import is_builtin
from crosspin.probes.ids import ProbeId
from crosspin.results.model import CellResult
from crosspin.results.store import natural_order
from crosspin.specs import lookup, probes
from crosspin.specs.build import CellSettings, build_cell
from crosspin.specs.expansion import Expansion
from crosspin.specs.model import Cell, at_cutoff
from crosspin.specs.pinned import pinned_cell


class Matrices:
    def __init__(self, files: Iterable[Path], locks: Path, platform: str, index: Index) -> None:
        self.by_name = {path.stem: load_matrix(path) for path in files}
        self.locks = LockStore(locks, platform)
        self.platform, self.index = platform, index
        self._expansions = {
            name: Expansion(matrix, functools.partial(self._releases, matrix)) for name, matrix in self.by_name.items()
        }
        self._wheel = functools.cache(build_own_wheel)
        self._probes = functools.cache(probes.with_workarounds)

    def select(self, wanted: Sequence[str] = ()) -> list[Matrix]:
        """The matrices of these names, or all."""
        if unknown := [name for name in wanted if Path(name).stem not in self.by_name]:
            raise BadInput(f"there is no matrix {unknown[0]!r}; choose from {', '.join(self.by_name)}")
        return [self.by_name[name] for name in dict.fromkeys(Path(name).stem for name in wanted) or self.by_name]

    def expansion(self, matrix: Matrix) -> Expansion:
        return self._expansions[matrix.name]

    def locate(self, name: str) -> tuple[Matrix, str]:
        return lookup.locate(name, list(self._expansions.values()))

    def stored_lock(self, cell: Cell) -> Resolution | None:
        return self.locks.read(cell.matrix, cell.request.platform).get(cell.name, cell.request) if cell.matrix else None

    def cell(self, name: str, probe_ids: Sequence[ProbeId] = ()) -> Cell:
        matrix, name = self.locate(name)
        return self._cell(self.expansion(matrix), name, probe_ids)

    def cells(self, matrix: Matrix, probe_ids: Sequence[ProbeId] = ()) -> list[Cell]:
        expansion = self.expansion(matrix)
        return [self._cell(expansion, name, probe_ids) for name in expansion.names()]

    def cells_with(self, expansion: Expansion, others: Iterable[str]) -> list[Cell]:
        """The declared cells, then those of the other names that the matrix can still make, such as a search's."""
        cells = {name: self._cell(expansion, name) for name in expansion.names()}
        for name in sorted(set(others) - cells.keys(), key=natural_order):
            with contextlib.suppress(ValueError, NoSuchRelease):
                cells[name] = self._cell(expansion, name)
        return list(cells.values())

    def cell_of(self, result: CellResult) -> Cell:
        """The cell that the matrix now makes of a result's versions, on the result's platform."""
        return self._build(self._expansions[result.matrix], result.name, result.axes, result.platform)

    def pinned_cell(self, pins: Sequence[str], probe_ids: Sequence[ProbeId]) -> Cell:
        """A `--pin` cell for the project's own probes, with the settings of the first matrix that has them."""
        own = {id.base for id in probe_ids if not is_builtin(id.base)}
        having = [each for each in self.select() if own & {entry.id for entry in each.file.probes}]
        matrix = (having or self.select())[0]
        chosen = probes.choose(probe_ids, matrix.file.probes, matrix.root)
        axes = [axis.package for axis in matrix.grid_axes if axis.package != PYTHON]
        return pinned_cell(pins, chosen, self._settings(matrix), self.index, needs=axes)

    def _cell(self, expansion: Expansion, name: str, probe_ids: Sequence[ProbeId] = ()) -> Cell:
        cell = self._build(expansion, name, expansion.versions(name), self.platform, probe_ids)
        with contextlib.suppress(Unavailable):  # running the cell reports the outage
            return replace(cell, listed=expansion.lists(name))
        return cell

    def _build(
        self, expansion: Expansion, name: str, axes: dict[str, str], platform: str, probe_ids: Sequence[ProbeId] = ()
    ) -> Cell:
        matrix, file = expansion.matrix, expansion.matrix.file
        entries = [each for each in file.probes if not each.cells or name in expansion.canonical(each.cells)]
        declared = [spec for entry in entries for spec in self._probes(entry, matrix.root)]
        chosen = probes.choose(probe_ids, file.probes, matrix.root) if probe_ids else declared
        base = Request(
            python=axes.get(PYTHON, file.python),
            platform=platform,
            cutoff=file.cutoff,
            pins=tuple(f"{package}=={version}" for package, version in axes.items() if package != PYTHON),
        )
        # The declared probes' needs stay, so that `--probe` runs in the locked environment.
        cell = build_cell(name, base, axes, chosen, self._settings(matrix), beside=declared)
        locks = self.locks.read(matrix.name, platform)
        if locks.cutoff == file.cutoff != locks.cutoff_of(name):
            earlier = at_cutoff(cell, locks.cutoff_of(name))
            cell = earlier if locks.get(name, earlier.request) else cell
        return replace(cell, axes=axes, matrix=matrix.name, as_declared=not probe_ids)

    def _settings(self, matrix: Matrix) -> CellSettings:
        file = matrix.file
        return CellSettings(
            root=matrix.root,
            wheel=self._wheel(matrix.root / file.project, file.extras, self.index.uv) if file.project else None,
            toolchain=file.toolchain,
            adjust=file.adjust,
            from_source=file.from_source,
            torch_backend=file.torch_backend,
            warm=file.warm,
            memory_gb=file.memory_gb,
            set_env=file.set_env,
            pass_env=file.pass_env,
        )

    def _releases(self, matrix: Matrix, package: str) -> Releases:
        cutoff = matrix.file.cutoff
        releases = self.locks.releases(matrix.name, package, cutoff) or self.index.releases(package, cutoff)
        if not releases:
            raise BadInput(f"{matrix.path}: cutoff: {package} has no release as of {cutoff}")
        return releases
