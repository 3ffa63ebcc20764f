"""An opened project: its matrices and its results on one platform."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.session import model_fact
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.model import lock_hash
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import ProbeEntry
from crosspin.probes.catalogue import is_builtin
from crosspin.probes.ids import parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.project import Project, find_project, require_project
from crosspin.results.baseline import Baselines
from crosspin.results.model import CellResult
from crosspin.results.store import Store
from crosspin.results.verdict import outcome_key
from crosspin.specs import probes
from crosspin.specs.build import CellSettings
from crosspin.specs.matrices import Matrices
from crosspin.specs.model import Cell
from crosspin.specs.pinned import pinned_cell
from crosspin.specs.staleness import Staleness
from crosspin.utils.platforms import current_platform
from crosspin.utils.progress import Progress, silent


@dataclass(frozen=True)
class Workspace:
    project: Project
    matrices: Matrices
    store: Store
    baselines: Baselines
    staleness: Staleness
    progress: Progress

    def baseline(self, cell: Cell | CellResult) -> CellResult | None:
        return self.baselines.get(cell.matrix, cell.name)

    def known_cells(self, matrices: Sequence[str]) -> list[Cell]:
        """The declared cells of these matrices, and the others that have an accepted result."""
        return [
            cell
            for matrix in self.matrices.select(matrices)
            for cell in self.matrices.cells_with(
                self.matrices.expansion(matrix), self.kept_names(self.store.accepted(matrix.name).values())
            )
        ]

    def kept_names(self, results: Iterable[CellResult]) -> list[str]:
        return [result.name for result in results if self.staleness.has_cell(result)]

    def accept(self, results: Sequence[CellResult], matrices: Sequence[str]) -> list[str]:
        """Also drops the cells that these matrices no longer have, and returns their names."""
        accepted = [
            each for matrix in self.matrices.select(matrices) for each in self.store.accepted(matrix.name).values()
        ]
        dropped = [result for result in accepted if not self.staleness.has_cell(result)]
        self.store.accept([self.with_earlier_findings(result) for result in results], dropped)
        return [result.name for result in dropped]

    def with_earlier_findings(self, result: CellResult) -> CellResult:
        """Keep what forced runs and a search for culprits showed, which a later run of the cell does not repeat."""
        old = self.store.accepted(result.matrix).get(result.name)
        if old and old.causes and not result.causes and outcome_key(old) == outcome_key(result):
            causes = (cause for cause in old.causes if all(culprit.is_in(result.versions) for culprit in cause))
            result = replace(result, causes=tuple(causes))
        if result.forced_runs or not (old and old.forced_runs and old.lock == result.lock):
            return result
        is_current = all(not each.stale for each in self.staleness.mark([old]))
        return replace(result, forced_runs=old.forced_runs) if is_current else result

    def latest_results(self, matrices: Sequence[str], cells: Sequence[str]) -> list[CellResult]:
        wanted = {matrix.name for matrix in self.matrices.select(matrices)}
        if not cells:
            return [result for result in self.store.all_latest() if result.matrix in wanted]
        found = {name: self.store.latest(self.matrices.locate(name)[1]) for name in cells}
        if missing := [name for name, result in found.items() if result is None]:
            raise BadInput(f"{missing[0]} has no latest result; run it first")
        return [result for result in found.values() if result and result.matrix in wanted]

    def spares_a_run(self, cell: Cell, result: CellResult | None) -> bool:
        if result is None or not result.is_settled:
            return False
        lock = self.matrices.stored_lock(cell) or resolve(cell.request, self.matrices.index)
        if result.lock != lock_hash(cell.request, lock) or not self.staleness.is_current(result, cell, lock):
            return False
        # Only the hub knows whether a model has a new revision, so commands that work offline do not ask this.
        specs = {spec.id: spec for spec in cell.probes}
        return all(model_fact(specs[ran.id]).items() <= ran.facts.items() for ran in result.results)

    def current_result(self, cell: Cell) -> CellResult | None:
        """The latest result, or else the accepted one, if it still holds."""
        latest = self.store.latest(cell.name)
        if self.spares_a_run(cell, latest):
            return latest
        accepted = self.store.accepted(cell.matrix).get(cell.name)
        return accepted if not (latest and latest.flaky) and self.spares_a_run(cell, accepted) else None


def open_workspace(root: Path, platform: str | None = None, progress: Progress = silent) -> Workspace:
    """`root` is the project's folder, or one inside it."""
    project, platform = require_project(root), platform or current_platform()
    matrices = Matrices(project.matrix_files, project.locks, platform, Index(project.root))
    store = Store(project.reports, platform, progress)
    return Workspace(project, matrices, store, Baselines(store, project.reports), Staleness(matrices), progress)


def cell_from_pins(
    root: Path, pins: Sequence[str], probe_ids: Sequence[str], index: Index, *, on_demand: bool = False
) -> Cell:
    """It needs a project only for that project's own probes. With no ids, it has the default probes.

    `on_demand` adds the general workarounds to each export, for if it fails.
    """
    ids = [parse_probe_id(each) for each in probe_ids]
    if not all(is_builtin(id.base) for id in ids) and find_project(root):
        return open_workspace(root).matrices.pinned_cell(pins, ids)
    if on_demand and ids and all(id.export and not id.workaround for id in ids):
        chosen = [spec for id in ids for spec in probes.with_workarounds(ProbeEntry(id.base), root)]
    elif ids:
        chosen = probes.choose(ids, (), root)
    else:
        chosen = [spec for id in libraries().default_probes for spec in probes.with_workarounds(ProbeEntry(id), root)]
    return pinned_cell(pins, chosen, CellSettings(), index)
