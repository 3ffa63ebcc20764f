"""Runs a project's cells, or one made of pins, and compares them with the accepted results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crosspin.answers.explanation import Explanation
from crosspin.engine.invocation import SessionOptions
from crosspin.engine.model_architecture import architecture_of
from crosspin.engine.pool import Task
from crosspin.engine.runner import RunOptions
from crosspin.errors import BadInput, ExitStatus
from crosspin.locking.index import Index
from crosspin.probes.export import exporters
from crosspin.probes.ids import Export, parse_probe_id
from crosspin.results.bundle import Origin
from crosspin.results.compare import exit_status, narrowed_to
from crosspin.results.model import CellResult
from crosspin.search.driver import Driver
from crosspin.search.older_releases import find_older_releases
from crosspin.specs import variations
from crosspin.specs.model import Cell
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress
from crosspin.utils.requirements import checked_requirements
from crosspin.workflows.explain import known_fixes
from crosspin.workflows.machines import Machines
from crosspin.workflows.matrix_driver import journal_of, storing, tasks_of
from crosspin.workflows.sweeps import search_matrices
from crosspin.workflows.workspace import Workspace, cell_from_pins, open_workspace


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The options of `crosspin run`."""

    cells: Sequence[str] = ()
    matrices: Sequence[str] = ()
    quick: bool = False
    pins: Sequence[str] = ()
    probes: Sequence[str] = ()
    cutoff: str | None = None
    force: Sequence[str] = ()
    model: str | None = None
    inputs: Path | None = None
    strict: bool = False
    forced_runs: bool = True
    search: bool = True
    sweep: bool = True
    session: SessionOptions = field(default_factory=SessionOptions)
    machines: Machines = field(default_factory=Machines)
    venv: Path | None = None

    @property
    def is_whole_matrix(self) -> bool:
        return not (self.cells or self.pins or self.quick)


@dataclass(frozen=True)
class RunReport:
    cells: list[CellResult]
    shard: tuple[int, int] | None
    matrices: dict[str, Origin]  # empty unless the cells ran as their matrices declare
    accepted: list[CellResult | None]  # for each of `cells`
    exit_status: ExitStatus
    known_fixes: dict[str, Explanation] = field(
        default_factory=dict
    )  # by cell, from the tables that ship with crosspin


def run(root: Path, request: RunRequest, progress: Progress) -> RunReport:
    require_cell_platform()
    _refuse_contradictions(request)
    request = _with_architecture(request, root)
    workspace = None if request.pins else open_workspace(root, progress=progress)
    index = workspace.matrices.index if workspace else Index(root)
    asked = _select(workspace, request) if workspace else [cell_from_pins(root, request.pins, request.probes, index)]
    cells = [_vary(cell, request, root, index) for cell in asked]
    options = RunOptions(
        session=replace(request.session, logs=request.machines.log_folder(workspace)),
        force_clashes=request.forced_runs and not request.is_whole_matrix,
        keep_downloads=not request.machines.prune,
        venv=request.venv,
    )
    with Driver(pool=request.machines.pool(options, index), progress=progress) as driver:
        if workspace and (request.is_whole_matrix or len(cells) > 1) and not request.session.pytest_arguments:
            same_run = [[cell.name for cell in cells], not request.session.reuse, options.force_clashes]
            driver.journal = journal_of(workspace, same_run)
        results = _run_in_project(workspace, cells, driver, request) if workspace else driver.run([Task(cells[0])])

    accepted = [_accepted(workspace, result, narrowed=bool(request.probes) or result.partial) for result in results]
    is_declared = all(cell.as_declared for cell in cells) and not any(result.partial for result in results)
    bundle = request.machines.deliver(results, workspace if is_declared else None, request.matrices)
    measured = [(old, new) for old, new in zip(accepted, results, strict=True) if not new.inferred_from]
    status = exit_status(measured, strict=request.strict)
    return RunReport(results, bundle.shard, bundle.matrices, accepted, status, known_fixes(results))


def _refuse_contradictions(request: RunRequest) -> None:
    if request.pins and (request.cells or request.matrices or request.quick):
        raise BadInput("--pin makes a cell of its own; give it or cell names, not both")
    if request.pins and request.machines.shard:
        raise BadInput("--pin makes one cell, so there is nothing to shard")
    if request.cells and request.matrices:
        raise BadInput("give cell names or --matrix, not both")
    if request.inputs and not request.model:
        raise BadInput("--inputs goes with --model")


def _with_architecture(request: RunRequest, root: Path) -> RunRequest:
    """An exporter alone, with `--model`, stands for that exporter and the model's architecture."""
    ids = [parse_probe_id(each) for each in request.probes]
    bare = {id.base: id.base.partition("@") for id in ids if id.base.partition("@")[0] in exporters()}
    if not (request.model and bare):
        return request
    architecture = architecture_of(request.model, root)
    named = {base: str(Export(exporter, architecture, quantizer)) for base, (exporter, _, quantizer) in bare.items()}
    return replace(request, probes=[str(id._replace(base=named.get(id.base, id.base))) for id in ids])


def _select(workspace: Workspace, request: RunRequest) -> list[Cell]:
    matrices, ids = workspace.matrices, [parse_probe_id(each) for each in request.probes]
    chosen = matrices.select(request.matrices)
    cells: dict[str, Cell] = {}
    if request.is_whole_matrix:
        for cell in (cell for matrix in chosen for cell in matrices.cells(matrix, ids)):
            if cells.setdefault(cell.name, cell) is not cell:
                matrices.locate(cell.name)  # which refuses a name that two matrices share
    else:
        quick = [name for matrix in chosen for name in matrix.file.quick if request.quick]
        cells = {cell.name: cell for cell in (matrices.cell(name, ids) for name in (*request.cells, *quick))}
    if not cells:
        raise BadInput("the matrix has no cells, so nothing would be tested")
    return request.machines.own_share(workspace, list(cells.values()))


def _vary(cell: Cell, request: RunRequest, root: Path, index: Index) -> Cell:
    if request.force:
        cell = variations.with_force(cell, checked_requirements(request.force, "--force"))
    if request.cutoff:
        cell = variations.with_cutoff(cell, request.cutoff, index)
    if request.model:
        cell = variations.with_model(cell, request.model, request.inputs, root)
    return cell


def _run_in_project(
    workspace: Workspace, cells: Sequence[Cell], driver: Driver, request: RunRequest
) -> list[CellResult]:
    driver.keep, task_of = storing(workspace), tasks_of(workspace)
    may_search = request.is_whole_matrix and driver.journal is not None and all(cell.as_declared for cell in cells)
    others = []
    if may_search and request.sweep and not request.machines.shard:
        others = driver.drive(search_matrices(workspace, cells), task_of)
    else:
        driver.run([task_of(cell) for cell in cells])
    if may_search and request.search:
        driver.drive(find_older_releases(workspace.matrices, list(driver.results.values())), task_of)
    place = {cell.name: number for number, cell in enumerate(cells)}
    results = {result.name: result for result in others} | driver.results
    return sorted(results.values(), key=lambda result: place.get(result.name, len(place)))


def _accepted(workspace: Workspace | None, result: CellResult, *, narrowed: bool) -> CellResult | None:
    accepted = workspace.baseline(result) if workspace and not result.inferred_from else None
    return narrowed_to(accepted, result) if accepted and narrowed else accepted
