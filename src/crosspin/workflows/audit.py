"""Runs cells afresh, to check that their stored results are still what crosspin measures."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from crosspin.engine.invocation import SessionOptions
from crosspin.engine.pool import Task
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.engine.steps import drop_steps
from crosspin.errors import BadInput, ExitStatus
from crosspin.results.compare import probe_outcome
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import describe
from crosspin.search.driver import Driver
from crosspin.specs.model import Cell
from crosspin.specs.revisions import JUDGE, revisions_to_raise
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress
from crosspin.workflows.cover import covering_set
from crosspin.workflows.machines import Machines
from crosspin.workflows.workspace import Workspace, open_workspace


class Mismatch(msgspec.Struct, frozen=True):
    cell: str
    probe: str
    stored: str
    fresh: str
    revisions: tuple[str, ...] = ()  # if crosspin's own code is the cause, one of these must rise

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


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    """The options of `crosspin audit`."""

    cells: Sequence[str] = ()
    matrices: Sequence[str] = ()
    size: int | None = None
    seed: str = ""
    cover: bool = False
    machines: Machines = field(default_factory=Machines)
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


DEFAULT_SIZE = 30


def audit(root: Path, request: AuditRequest, progress: Progress) -> Audit:
    require_cell_platform()
    if request.cover and request.cells:
        raise BadInput("--cover chooses the cells itself; give it or cell names, not both")
    workspace = open_workspace(root, progress=progress)
    named = [workspace.matrices.cell(name) for name in request.cells]
    if request.cover:
        chosen = covering_set(workspace, request.matrices, request.size)
    else:
        size = len(named) or request.size or DEFAULT_SIZE
        chosen = sample(workspace, named or workspace.known_cells(request.matrices), size, request.seed)
    if not chosen or len(chosen) < len(named):
        raise BadInput("an audit needs cells whose probes ran with the locks and sources that they have now; run them")
    return audit_tasks(workspace, chosen, request)


def sample(workspace: Workspace, cells: Sequence[Cell], size: int, seed: str) -> list[tuple[Task, CellResult]]:
    """Draw one cell from each of `size` equal stretches of the table, among those whose probes ran."""
    ran = [(cell, result) for cell in cells if (result := workspace.current_result(cell)) and result.ran]
    size, draw = min(size, len(ran)), random.Random(seed)
    drawn = [draw.choice(ran[len(ran) * part // size : len(ran) * (part + 1) // size]) for part in range(size)]
    return [(Task(cell, workspace.matrices.stored_lock(cell)), result) for cell, result in drawn]


def audit_tasks(workspace: Workspace, chosen: Sequence[tuple[Task, CellResult]], request: AuditRequest) -> Audit:
    """Compare a fresh run of each task with its stored result. Steps that differ are dropped, and the run is stored."""
    options = RunOptions(
        SessionOptions(reuse=False, sandbox=request.sandbox), keep_downloads=not request.machines.prune
    )
    pool = replace(request.machines, scheduler=None).pool(options, workspace.matrices.index)
    with Driver(pool=pool, progress=workspace.progress) as driver:
        results = driver.run([task for task, _ in chosen])
    found = Audit()
    for (task, stored), fresh in zip(chosen, results, strict=True):
        if fresh.has_unknown or fresh.lock != stored.lock:
            found.unknown.append(fresh.name)
            continue
        found.checked.append(fresh.name)
        mismatches = list(_mismatches(stored, fresh, task.cell))
        found.mismatches += mismatches
        if mismatches and task.cell.as_declared:
            workspace.store.save(fresh)
    return found


def _mismatches(stored: CellResult, fresh: CellResult, cell: Cell) -> Iterator[Mismatch]:
    def outcome(result: ProbeResult) -> object:
        return probe_outcome(result), [(check.name, check.status) for check in result.checks]

    earlier, specs = {probe.id: probe for probe in stored.results}, {spec.id: spec for spec in cell.probes}
    # A workaround that only one of the runs asked for follows from a probe that differs.
    pairs = [(earlier[new.id], new) for new in fresh.results if new.id in earlier]
    differing = [(old, new) for old, new in pairs if outcome(old) != outcome(new)]
    for old, new in differing:
        drop_steps(old)
        is_alone = all(other.id != new.id.with_workaround("") for _, other in differing)
        readers = {*old.readers, *new.readers} if old.findings != new.findings else set()
        revisions = revisions_to_raise(specs[new.id], readers, only_with_workaround=is_alone)
        yield Mismatch(fresh.name, new.probe, _shown(old), _shown(new), revisions)
    if not differing and (stored.status, stored.rescued_by) != (fresh.status, fresh.rescued_by) and cell.as_declared:
        yield Mismatch(fresh.name, "the whole cell", stored.status, fresh.status, (JUDGE,))


def _shown(result: ProbeResult) -> str:
    return f"{result.status} ({describe(result)})" if describe(result) else result.status
