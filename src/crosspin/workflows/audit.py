"""Runs a sample of cells afresh, to check that reusing steps and processes changed no outcome."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from crosspin.cells.model import Cell
from crosspin.errors import BadInput, ExitStatus
from crosspin.results.compare import probe_outcome
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import describe
from crosspin.running.invocation import SessionOptions
from crosspin.running.runner import RunOptions
from crosspin.running.steps import drop_steps
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress
from crosspin.workflows.batch import run_cells
from crosspin.workflows.machines import Machines
from crosspin.workflows.workspace import Workspace, open_workspace


class Mismatch(msgspec.Struct, frozen=True):
    cell: str
    probe: str
    stored: str
    fresh: str

    def __str__(self) -> str:
        return f"{self.cell}, {self.probe}: stored {self.stored}, but a fresh run gives {self.fresh}"


@dataclass
class Audit:
    checked: list[str] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> ExitStatus:
        if self.mismatches:
            return ExitStatus.FAILED
        return ExitStatus.UNKNOWN if self.unknown else ExitStatus.OK


def audit(
    root: Path, names: Sequence[str], matrices: Sequence[str], *, size: int, seed: str, workers: int, progress: Progress
) -> Audit:
    require_cell_platform()
    workspace = open_workspace(root, progress=progress)
    named = [workspace.matrices.cell(name) for name in names]
    chosen = sample(workspace, named or workspace.known_cells(matrices), len(named) or size, seed)
    if not chosen or len(chosen) < len(named):
        raise BadInput("an audit needs cells whose probes ran with the locks and sources that they have now; run them")
    return audit_cells(workspace, chosen, Machines(workers=workers))


def sample(workspace: Workspace, cells: Sequence[Cell], size: int, seed: str) -> list[Cell]:
    """One cell from each of `size` equal stretches of the table, among those whose probes ran."""
    ran = [cell for cell in cells if (result := workspace.current_result(cell)) and result.ran]
    size, draw = min(size, len(ran)), random.Random(seed)
    return [draw.choice(ran[len(ran) * part // size : len(ran) * (part + 1) // size]) for part in range(size)]


def audit_cells(workspace: Workspace, cells: Sequence[Cell], machines: Machines) -> Audit:
    """Each cell must have a current result. On a mismatch its steps are dropped, and the fresh result is stored."""
    stored = {cell.name: result for cell in cells if (result := workspace.current_result(cell))}
    options = RunOptions(SessionOptions(reuse=False), keep_downloads=not machines.prune)
    pool = replace(machines, scheduler=None).pool(options, workspace.matrices.index)
    found = Audit()
    for fresh in run_cells(cells, pool, workspace, workspace.progress, store=False):
        if fresh.has_unknown:
            found.unknown.append(fresh.name)
            continue
        found.checked.append(fresh.name)
        if differing := _differing(stored[fresh.name], fresh):
            workspace.store.save(fresh)
        for old, new in differing:
            drop_steps(old)
            found.mismatches.append(Mismatch(fresh.name, new.probe, _shown(old), _shown(new)))
    return found


def _differing(stored: CellResult, fresh: CellResult) -> list[tuple[ProbeResult, ProbeResult]]:
    def outcome(result: ProbeResult) -> object:
        return probe_outcome(result), [(check.name, check.status) for check in result.checks]

    return [(old, new) for old, new in zip(stored.results, fresh.results, strict=True) if outcome(old) != outcome(new)]


def _shown(result: ProbeResult) -> str:
    return f"{result.status} ({describe(result)})" if describe(result) else result.status
