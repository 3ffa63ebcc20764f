"""Finds the release, or the instant, at which an outcome changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import Cell
from crosspin.cells.variations import with_cutoff
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.model import lock_hash
from crosspin.locking.resolver import resolve
from crosspin.matrix.model import PYTHON
from crosspin.results.model import CellResult
from crosspin.running.command.worker import Command
from crosspin.running.runner import RunOptions, open_runner
from crosspin.search.boundary import find_boundary
from crosspin.utils.cache import remove_abandoned_work
from crosspin.utils.cutoffs import checked_cutoff, now
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.utils.requirements import by_package, checked_requirements, package_of, specifier_of
from crosspin.utils.text import first_line
from crosspin.workflows.bisect.candidates import Candidates, along_cutoffs, along_releases, releases_between
from crosspin.workflows.bisect.report import BisectReport, report_of
from crosspin.workflows.command.cells import CommandCells, refuse_fixed
from crosspin.workflows.command.copies import open_copies
from crosspin.workflows.workspace import cell_from_pins

CUTOFF = "cutoff"


@dataclass(frozen=True, kw_only=True)
class BisectRequest:
    package: str  # or CUTOFF
    ends: tuple[str, str]
    probes: Sequence[str] = ()
    command: Command | None = None  # in place of probes
    python: str | None = None  # the command's environment
    pins: Sequence[str] = ()
    cutoff: str | None = None


def bisect(root: Path, request: BisectRequest, progress: Progress) -> BisectReport:
    require_cell_platform()
    package = _checked_package(request)
    if request.command:
        return _bisect_command(root, package, request.command, request, progress)
    index = Index(root)
    candidates = _candidates(root, package, request, index)
    remove_abandoned_work()
    by_lock: dict[str, CellResult] = {}
    with open_runner(RunOptions(), index) as runner:

        def measure(point: int) -> CellResult:
            cell = candidates.cell_at(candidates.points[point])
            resolution = resolve(cell.request, index)
            lock = lock_hash(cell.request, resolution)
            if lock not in by_lock:  # many instants have one lock
                by_lock[lock] = runner.run(cell, resolution)
                reason = f"; {first_line(by_lock[lock].reason, 140)}" if by_lock[lock].reason else ""
                progress(Update(f"[{len(by_lock)}] {cell.name}: {by_lock[lock].status}{reason}"))
            return replace(by_lock[lock], name=cell.name, cutoff=cell.request.cutoff)

        boundary = find_boundary(len(candidates.points), measure, progress)
    return report_of(package, candidates.points, candidates.published, boundary, len(by_lock))


def _bisect_command(
    root: Path, package: str, command: Command, request: BisectRequest, progress: Progress
) -> BisectReport:
    with open_copies(root, progress) as copies:
        points = releases_between(package, request.ends, now(), copies.index)
        environment = copies.environment(request.python)
        planner = copies.planner(environment)
        refuse_fixed([package], environment)
        with copies.trials(command, environment) as trials:
            cells = CommandCells(environment, planner, trials, checked_requirements(request.pins, "--pin"))
            boundary = find_boundary(
                len(points),
                lambda point: cells.run({f"{package} {points[point]}": {package: points[point]}})[0],
                progress,
            )
    return report_of(package, points, {}, boundary, trials.runs)


def _checked_package(request: BisectRequest) -> str:
    (requirement,) = checked_requirements([request.package], "PACKAGE")
    package = package_of(requirement)
    if specifier_of(requirement) or package == PYTHON:
        raise BadInput(f"PACKAGE is the bare name of a package on the index, or `{CUTOFF}`")
    if package in by_package(checked_requirements(request.pins, "--pin")):
        raise BadInput(f"{package} is what varies, so it cannot have a --pin")
    if bool(request.probes) == bool(request.command):
        raise BadInput("give either a command after --, or a --probe to run")
    if request.command and (package == CUTOFF or request.cutoff):
        raise BadInput("a command runs in your environment, which has no cutoff; use a --probe")
    if request.python and not request.command:
        raise BadInput("--python goes with a command; for a probe, use --pin python==3.12")
    if package == CUTOFF and request.cutoff:
        raise BadInput("the cutoff is what varies, so give --from and --to alone")
    return package


def _candidates(root: Path, package: str, request: BisectRequest, index: Index) -> Candidates:
    if package == CUTOFF:
        return along_cutoffs(cell_from_pins(root, request.pins, request.probes, index), request.ends, index)
    cutoff = checked_cutoff(request.cutoff, "--cutoff") if request.cutoff else now()

    def cell_with(pins: list[str]) -> Cell:
        """One cutoff for all runs, so that a release published meanwhile changes nothing."""
        cell = cell_from_pins(root, [*pins, *request.pins], request.probes, index)
        if request.cutoff:
            return with_cutoff(cell, cutoff, index)
        return replace(cell, request=replace(cell.request, cutoff=cutoff))

    return along_releases(package, request.ends, cutoff, cell_with, index)
