"""The nightly job: a new cutoff, the runs that it calls for, and what to say about them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crosspin.cells.model import Cell
from crosspin.errors import BadInput, Unavailable
from crosspin.report.docs import write_tables
from crosspin.report.site import write_site
from crosspin.results.model import CellResult
from crosspin.running.invocation import SessionOptions
from crosspin.running.runner import RunOptions
from crosspin.utils.cutoffs import checked_cutoff, now
from crosspin.utils.files import write_atomically
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import count
from crosspin.workflows.audit import audit_cells, sample
from crosspin.workflows.batch import run_cells
from crosspin.workflows.machines import Machines
from crosspin.workflows.nightly.advance import advance
from crosspin.workflows.nightly.cells import newest_first, prerelease_cells
from crosspin.workflows.nightly.junit import render_junit
from crosspin.workflows.nightly.model import Night, find_news
from crosspin.workflows.nightly.summary import render_summary
from crosspin.workflows.older_releases import with_older_releases
from crosspin.workflows.report import tables_of
from crosspin.workflows.sweeps import run_by_sweep
from crosspin.workflows.workspace import Workspace, open_workspace

PARTS = ("lock", "run", "report")


@dataclass(frozen=True, kw_only=True)
class NightlyRequest:
    """The options of `crosspin nightly`."""

    matrices: Sequence[str] = ()
    cutoff: str | None = None
    budget_minutes: float = float("inf")
    audit_size: int = 10
    prereleases: bool = False
    accept: bool = False
    out: Path | None = None
    only: str | None = None
    machines: Machines = field(default_factory=Machines)

    @property
    def parts(self) -> tuple[str, ...]:
        if self.only:
            return (self.only,)
        return ("run",) if self.machines.shard else PARTS


def nightly(root: Path, request: NightlyRequest, progress: Progress) -> Night:
    require_cell_platform()
    deadline, parts = time.monotonic() + 60 * request.budget_minutes, request.parts
    if request.machines.shard and parts != ("run",):
        raise BadInput("--shard splits only the part `run`")
    if request.cutoff and "lock" not in parts:
        raise BadInput("--cutoff belongs to the part `lock`: run `crosspin nightly --only lock` first, once for all")
    workspace, night = open_workspace(root, progress=progress), Night()
    try:
        if "lock" in parts:
            _lock(workspace, night, request)
            workspace = open_workspace(root, progress=progress)
        if parts != ("lock",):
            _measure(workspace, night, request, deadline)
    except Unavailable as error:
        night.outage = str(error)
    night.cutoff = max(matrix.file.cutoff for matrix in workspace.matrices.select(request.matrices))
    if request.machines.shard:
        request.machines.deliver(night.results, workspace, request.matrices)
    if "report" in parts:
        _write(workspace, night, request)
    return night


def _lock(workspace: Workspace, night: Night, request: NightlyRequest) -> None:
    cutoff = now()
    if request.cutoff:  # one in the future would hide later uploads
        cutoff = min(checked_cutoff(request.cutoff, "--cutoff"), cutoff)
    for matrix in workspace.matrices.select(request.matrices):
        resolved = advance(workspace, matrix, cutoff).resolved
        night.resolved += resolved
        workspace.progress(Update(f"{matrix.name}: {count(resolved, 'cell')} resolved as of {cutoff}."))


def _measure(workspace: Workspace, night: Night, request: NightlyRequest, deadline: float) -> None:
    matrices, machines = workspace.matrices, request.machines
    cells = machines.own_share(workspace, workspace.known_cells(request.matrices))
    options = RunOptions(SessionOptions(logs=machines.log_folder(workspace)), keep_downloads=not machines.prune)
    pool = machines.pool(options, matrices.index, deadline)

    def run(wanted: Sequence[Cell]) -> list[CellResult]:
        current = {cell.name: workspace.current_result(cell) for cell in wanted}
        if "run" not in request.parts:  # a shard's `unknown` or flaky result does not hold, but is news
            latest = (current[cell.name] or workspace.store.latest(cell.name) for cell in wanted)
            return [each for each in latest if each and (current[each.name] or not each.is_settled)]
        results = run_cells(wanted, pool, workspace, workspace.progress, lambda cell: current[cell.name], confirm=True)
        night.ran += [result.name for result in results if not current[result.name]]
        return results

    cells = newest_first(matrices, cells)
    with pool.staying_warm():
        first = run(cells) if machines.shard else run_by_sweep(workspace, cells, run)[0]
        swept = {result.name for result in first}
        spare = [cell for cell in cells if matrices.by_name[cell.matrix].file.sweep and cell.name not in swept]
        night.results = with_older_releases(matrices, [*first, *run(spare)], run)
    done = {result.name for result in night.results}
    night.postponed = [cell.name for cell in cells if cell.name not in done]
    night.news = find_news(workspace, night.results)
    if "report" in request.parts and time.monotonic() < deadline:
        if request.prereleases:
            early = [cell for each in matrices.select(request.matrices) for cell in prerelease_cells(matrices, each)]
            night.prereleases = run_cells(early, pool, workspace, workspace.progress)
        night.audit = audit_cells(workspace, sample(workspace, cells, request.audit_size, now()[:10]), machines)


def _write(workspace: Workspace, night: Night, request: NightlyRequest) -> None:
    root, out = workspace.project.root, request.out or workspace.project.nightly_output
    write_atomically(out / "summary.md", render_summary(night).encode())
    write_atomically(out / "junit.xml", render_junit(night))
    # After a mismatch, any of tonight's results may rest on the wrong entry.
    trusted = [] if night.audit.mismatches else [result for result in night.results if result.is_settled]
    if request.accept:
        workspace.accept(trusted, request.matrices)
    else:
        workspace.store.assume([workspace.with_forced_runs(result) for result in trusted])
    tables = tables_of(workspace)
    if request.accept:
        write_tables(tables, root)
    write_site(tables, root, out / "site")
    workspace.progress(Update(f"Wrote summary.md, junit.xml and site/ in {out}."))
