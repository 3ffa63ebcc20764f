"""`crosspin try`: runs a command, or probes, on a grid of versions that no matrix file describes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from crosspin.engine.invocation import SessionOptions
from crosspin.engine.pool import LocalPool, Task
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, ExitStatus
from crosspin.locking.index import Index
from crosspin.locking.model import Releases, Unresolved
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.compare import exit_status
from crosspin.results.model import CellResult
from crosspin.search.driver import Driver
from crosspin.search.matrix_sweep import sweep_matrix
from crosspin.search.protocol import Versions
from crosspin.specs.expansion import Expansion
from crosspin.utils.cutoffs import now
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.utils.requirements import checked_requirements, package_of
from crosspin.utils.secrets import find_secrets, mask_secrets
from crosspin.utils.text import count
from crosspin.workflows.trials import Command, Workbench, open_workbench
from crosspin.workflows.try_.matrix_file import matrix_of, save, with_command, with_probes
from crosspin.workflows.workspace import cell_from_pins

MAX_CELLS = 5_000  # each is resolved, even if it is not run


@dataclass(frozen=True, kw_only=True)
class TryRequest:
    """The options of `crosspin try`."""

    axes: Sequence[str]
    command: Command | None = None
    probes: Sequence[str] = ()  # in place of a command
    pins: Sequence[str] = ()
    python: str | None = None
    sweep: bool = True
    save: bool = False
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


@dataclass(frozen=True)
class TryReport:
    cells: list[CellResult]
    saved: str | None  # the matrix file, from the folder that the command ran in

    @property
    def exit_status(self) -> ExitStatus:
        return exit_status((None, result) for result in self.cells)


def try_grid(root: Path, request: TryRequest, progress: Progress) -> TryReport:
    require_cell_platform()
    axes, pins = checked_requirements(request.axes, "--axis"), checked_requirements(request.pins, "--pin")
    _refuse_bad_input(axes, pins, request)
    line = " ".join(request.command.words) if request.command and request.save else ""
    if mask_secrets(line, find_secrets([root.resolve()])) != line:
        raise BadInput("--save would write a secret in the command to a file; let the command read it from a variable")
    matrix = matrix_of(root.resolve(), axes, pins, sweep=request.sweep, to_save=request.save)
    if request.command:
        with open_workbench(root, request.python, request.sandbox, progress) as bench:
            matrix, results = _try_command(bench, matrix, request.command)
    else:
        matrix = with_probes(matrix, request.probes) if request.save else matrix
        results = _try_probes(matrix, pins, request, progress)
    return TryReport(results, save(matrix) if request.save else None)


def _refuse_bad_input(axes: Sequence[str], pins: Sequence[str], request: TryRequest) -> None:
    packages = [package_of(each) for each in (*axes, *pins)]
    if not axes:
        raise BadInput('give an axis, as in --axis "transformers>=4.40"')
    if bool(request.command) == bool(request.probes):
        raise BadInput("give either a command after --, or a --probe to run")
    if PYTHON in packages[: len(axes)] or (request.command and PYTHON in packages):
        raise BadInput("only a matrix file can vary Python; --python chooses the interpreter of a command")
    if request.python and not request.command:
        raise BadInput("--python goes with a command; for a probe, use --pin python==3.12")
    for package in (each for each in packages if packages.count(each) > 1):
        raise BadInput(f"{package} is given twice; join its bounds in one --axis or --pin, with a comma")


def _try_command(bench: Workbench, matrix: Matrix, command: Command) -> tuple[Matrix, list[CellResult]]:
    trials = bench.trials(bench.environment())
    trials.refuse_fixed([axis.package for axis in matrix.file.axes])
    releases = trials.planner.releases

    def installable(package: str) -> Releases:
        bench.index.uploads(package)  # which says so if the index lacks it
        return {version: releases.date(package, version) for version in releases.of(package)}

    def task(name: str, versions: Versions) -> Task:
        return trials.task(command, trials.as_installed_today(versions, matrix.file.toolchain), name)

    with trials.driver(command) as driver:
        results = _run(Expansion(matrix, installable), task, driver)
    return with_command(matrix, command, trials.environment, results), results


def _try_probes(matrix: Matrix, pins: Sequence[str], request: TryRequest, progress: Progress) -> list[CellResult]:
    index = Index(matrix.root)

    def task(name: str, versions: Versions) -> Task:
        exact = [f"{package}=={version}" for package, version in versions.items()]
        cell = cell_from_pins(matrix.root, [*exact, *pins], request.probes, index)
        return Task(replace(cell, name=name, axes=versions), resolve(cell.request, index))

    pool = LocalPool(RunOptions(SessionOptions(sandbox=request.sandbox)), index)
    with Driver(pool=pool, progress=progress, is_open_ended=True) as driver:
        return _run(Expansion(matrix, lambda package: index.releases(package, now())), task, driver)


def _run(expansion: Expansion, task_of: Callable[[str, Versions], Task], driver: Driver) -> list[CellResult]:
    file = expansion.matrix.file
    for axis in file.axes:
        if not any(SpecifierSet(axis.range or "").filter(expansion.releases(axis.package))):
            raise BadInput(f"--axis: no release of {axis.package}{axis.range} can be installed here")
    if (size := math.prod(len(expansion.values(axis)) for axis in file.axes)) > MAX_CELLS:
        raise BadInput(f"--axis: the ranges make {size:,} cells, and the limit is {MAX_CELLS:,}")
    names = expansion.grid()
    driver.progress(Update(f"Resolving {count(size, 'cell')}."))
    with ThreadPoolExecutor() as executor:
        tasks = dict(
            zip(names, executor.map(task_of, names, [expansion.versions(name) for name in names]), strict=True)
        )
    unresolved = [name for name, task in tasks.items() if isinstance(task.resolution, Unresolved)]
    inferred = driver.drive(sweep_matrix(expansion, unresolved, {}), tasks.__getitem__) if file.sweep else []
    results = {result.name: result for result in inferred}
    driver.run([task for name, task in tasks.items() if name not in results])
    return [results.get(name) or driver.results[name] for name in names]
