"""`crosspin try`: runs a command, or probes, on a grid of versions that no matrix file describes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from packaging.specifiers import SpecifierSet

from crosspin.cells.expansion import Expansion
from crosspin.errors import BadInput, ExitStatus
from crosspin.locking.index import Releases
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.compare import exit_status
from crosspin.results.model import CellResult
from crosspin.running.command.worker import Command
from crosspin.search.leads import Versions
from crosspin.search.matrix_sweep import sweep_matrix
from crosspin.utils.cutoffs import now
from crosspin.utils.progress import Progress, Update
from crosspin.utils.requirements import checked_requirements, package_of
from crosspin.utils.text import count
from crosspin.workflows.command.cells import CommandCells, refuse_fixed
from crosspin.workflows.command.copies import Copies, open_copies
from crosspin.workflows.grid.matrix_file import matrix_of, save, with_command, with_probes
from crosspin.workflows.grid.probe_cells import ProbeCells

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


@dataclass(frozen=True)
class TryReport:
    cells: list[CellResult]
    saved: str | None  # the matrix file, from the folder that the command ran in

    @property
    def exit_status(self) -> ExitStatus:
        return exit_status((None, result) for result in self.cells)


class _Cells(Protocol):
    def unresolved(self, cells: Mapping[str, Versions]) -> list[str]: ...

    def run(self, cells: Mapping[str, Versions]) -> list[CellResult]: ...


def try_grid(root: Path, request: TryRequest, progress: Progress) -> TryReport:
    axes, pins = checked_requirements(request.axes, "--axis"), checked_requirements(request.pins, "--pin")
    _refuse_bad_input(axes, pins, request)
    with open_copies(root, progress) as copies:
        matrix = matrix_of(copies.root, axes, pins, sweep=request.sweep, to_save=request.save)
        if request.command:
            matrix, results = _try_command(copies, matrix, request.command, request.python)
        else:
            matrix = with_probes(matrix, request.probes) if request.save else matrix
            cells = ProbeCells(copies.root, request.probes, pins, copies.index, progress)
            results = _run(matrix, lambda package: copies.index.releases(package, now()), cells, progress)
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


def _try_command(
    copies: Copies, matrix: Matrix, command: Command, python: str | None
) -> tuple[Matrix, list[CellResult]]:
    environment = copies.environment(python)
    refuse_fixed([axis.package for axis in matrix.file.axes], environment)
    planner = copies.planner(environment)

    def installable(package: str) -> Releases:
        copies.index.uploads(package)  # which says so if the index lacks it
        return {version: planner.releases.date(package, version) for version in planner.releases.of(package)}

    with copies.trials(command, environment) as trials:
        cells = CommandCells(environment, planner, trials, matrix.file.toolchain)
        results = _run(matrix, installable, cells, copies.progress)
    return with_command(matrix, command, environment, results), results


def _run(matrix: Matrix, releases: Callable[[str], Releases], cells: _Cells, progress: Progress) -> list[CellResult]:
    expansion = Expansion(matrix, releases)
    for axis in matrix.file.axes:
        if not any(SpecifierSet(axis.range or "").filter(releases(axis.package))):
            raise BadInput(f"--axis: no release of {axis.package}{axis.range} can be installed here")
    if (size := math.prod(len(expansion.values(axis)) for axis in matrix.file.axes)) > MAX_CELLS:
        raise BadInput(f"--axis: the ranges make {size:,} cells, and the limit is {MAX_CELLS:,}")
    grid = {name: expansion.versions(name) for name in expansion.grid()}
    progress(Update(f"Resolving {count(size, 'cell')}."))
    unresolved, results = cells.unresolved(grid), {}

    def run(names: list[str]) -> list[CellResult]:
        measured = cells.run({name: grid[name] for name in names})
        results.update({result.name: result for result in measured})
        return measured

    run(unresolved if matrix.file.sweep else list(grid))
    if matrix.file.sweep:
        results |= {result.name: result for result in sweep_matrix(expansion, unresolved, run, {})}
    return [results[name] for name in grid]
