"""The nightly job: a new cutoff, the runs that it calls for, and what to say about them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from crosspin.engine.invocation import SessionOptions
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, Unavailable
from crosspin.report.docs import write_tables
from crosspin.report.site import write_site
from crosspin.results.model import CellResult
from crosspin.search.driver import Driver
from crosspin.search.older_releases import find_older_releases
from crosspin.search.protocol import together
from crosspin.specs.model import Cell
from crosspin.utils.cutoffs import checked_cutoff, now
from crosspin.utils.files import write_atomically
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import count
from crosspin.workflows.audit import AuditRequest, audit_tasks, sample
from crosspin.workflows.lock import locking
from crosspin.workflows.machines import Machines
from crosspin.workflows.matrix_driver import storing, tasks_of
from crosspin.workflows.nightly.advance import advance
from crosspin.workflows.nightly.blame import Break, blame
from crosspin.workflows.nightly.cells import newest_first
from crosspin.workflows.nightly.early import early_tasks
from crosspin.workflows.nightly.junit import render_junit
from crosspin.workflows.nightly.model import Night, find_news
from crosspin.workflows.nightly.regressions import confirm_new_breaks, earlier_results
from crosspin.workflows.nightly.sampling import widen
from crosspin.workflows.nightly.summary import render_summary
from crosspin.workflows.report import tables_of
from crosspin.workflows.sweeps import search_matrices
from crosspin.workflows.workspace import Workspace, open_workspace

PARTS = ("lock", "run", "report")


@dataclass(frozen=True, kw_only=True)
class NightlyRequest:
    """The options of `crosspin nightly`."""

    matrices: Sequence[str] = ()
    cutoff: str | None = None
    budget_minutes: float = float("inf")
    audit_size: int = 10
    max_age_days: int = 30
    prereleases: bool = False
    accept: bool = False
    out: Path | None = None
    only: str | None = None
    machines: Machines = field(default_factory=Machines)
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)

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
        resolved = advance(workspace, matrix, cutoff, request.max_age_days).resolved
        night.resolved += resolved
        workspace.progress(Update(f"{matrix.name}: {count(resolved, 'cell')} resolved as of {cutoff}."))


def _measure(workspace: Workspace, night: Night, request: NightlyRequest, deadline: float) -> None:
    matrices, machines = workspace.matrices, request.machines
    cells = machines.own_share(workspace, workspace.known_cells(request.matrices))
    session = SessionOptions(logs=machines.log_folder(workspace), sandbox=request.sandbox)
    chosen = matrices.select(request.matrices)
    may_run = "run" in request.parts

    def stored(cell: Cell) -> CellResult | None:
        current = workspace.current_result(cell)
        if current or may_run:
            return current
        latest = workspace.store.latest(cell.name)  # a shard's `unknown` or flaky result does not hold, but is news
        return latest if latest and not latest.is_settled else None

    def new_driver() -> Driver:
        pool = machines.pool(RunOptions(session, keep_downloads=not machines.prune), matrices.index)
        return Driver(pool=pool, progress=workspace.progress, keep=storing(workspace), deadline=deadline)

    cells, task_of = newest_first(matrices, cells), tasks_of(workspace, confirm=True)
    with new_driver() as driver:
        driver.recall, driver.max_runs = stored, float("inf") if may_run else 0
        if not machines.shard:
            driver.drive(search_matrices(workspace, cells), task_of)
        driver.run([task_of(cell) for cell in cells])  # with the time that is left, what a sweep could do without
        if may_run and not machines.shard:
            driver.drive(together(widen(workspace, matrix, driver.results) for matrix in chosen), task_of)
        # Without a lock, such a cell could not wait, and the next night would run them all again.
        driver.drive(locking(workspace, find_older_releases(matrices, list(driver.results.values()))), task_of)
        confirm_new_breaks(workspace, driver)
    night.results, night.ran = list(driver.results.values()), driver.ran
    night.postponed = [cell.name for cell in cells if cell.name not in driver.results]
    night.lacks_results = bool(night.postponed) and not may_run
    cutoffs = {matrix.name: matrix.file.cutoff for matrix in chosen}
    night.waiting = sum(cell.request.cutoff < cutoffs[cell.matrix] for cell in workspace.known_cells(request.matrices))
    earlier = earlier_results(workspace, night.results)
    night.news = find_news(workspace, night.results, earlier)
    if "report" in request.parts and time.monotonic() < deadline:
        with new_driver() as driver:
            driver.is_open_ended = True
            _blame(workspace, night, earlier, driver)
        pre = request.prereleases
        with new_driver() as driver:
            driver.run([task for matrix in chosen for task in early_tasks(workspace, matrix, night.results, pre=pre)])
        night.prereleases = list(driver.results.values())
        drawn = sample(workspace, cells, request.audit_size, now()[:10])
        night.audit = audit_tasks(workspace, drawn, AuditRequest(machines=machines, sandbox=request.sandbox))


def _blame(workspace: Workspace, night: Night, earlier: Mapping[str, CellResult], driver: Driver) -> None:
    """Find the culprits, and store them with the results, for the table. A result that has them needs no search."""
    names = {news.change.name for news in night.of_kind("broke")}
    broken = [result for result in night.results if result.name in names]
    night.causes = {result.name: list(result.causes) for result in broken if result.causes}
    breaks = [Break(earlier[result.name], result) for result in broken if not result.causes]
    found = blame(workspace, breaks, driver)
    night.causes |= found
    for place, result in enumerate(night.results):
        if found.get(result.name):
            night.results[place] = msgspec.structs.replace(result, causes=tuple(found[result.name]))
            workspace.store.save(night.results[place])


def _write(workspace: Workspace, night: Night, request: NightlyRequest) -> None:
    root, out = workspace.project.root, request.out or workspace.project.nightly_output
    write_atomically(out / "summary.md", render_summary(night).encode())
    write_atomically(out / "junit.xml", render_junit(night))
    # A table whose cells wait must keep each night's locks, or it would never get further.
    has_news = night.waiting or any(news.change.kind != "unknown" for news in night.news)
    write_atomically(out / "has-news", b"true\n" if has_news else b"false\n")
    if request.accept:
        workspace.accept(night.acceptable, request.matrices)
    workspace.store.assume([workspace.with_earlier_findings(result) for result in night.trusted])
    tables = tables_of(workspace)
    if request.accept:
        write_tables(tables, root)
    write_site(tables, root, out / "site")
    workspace.progress(Update(f"Wrote summary.md, junit.xml and site/ in {out}."))
