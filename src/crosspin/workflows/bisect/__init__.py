"""Finds the release, or the instant, at which an outcome changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.invocation import SessionOptions
from crosspin.engine.pool import LocalPool, Task
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.model import Unresolved
from crosspin.locking.resolver import OWN_DEPENDENCIES, OWN_PACKAGES, resolve
from crosspin.matrix.model import PYTHON
from crosspin.search.boundary import find_boundary
from crosspin.search.driver import Driver
from crosspin.search.protocol import Candidate
from crosspin.specs.model import Cell
from crosspin.specs.variations import with_cutoff
from crosspin.utils.cutoffs import checked_cutoff, now
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress
from crosspin.utils.requirements import by_package, checked_requirements, package_of, specifier_of
from crosspin.workflows.bisect.candidates import Candidates, along_cutoffs, along_releases, releases_between
from crosspin.workflows.bisect.report import BisectReport, report_of
from crosspin.workflows.trials import Command, open_workbench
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
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


def bisect(root: Path, request: BisectRequest, progress: Progress) -> BisectReport:
    require_cell_platform()
    package = _checked_package(request)
    if request.command and package == CUTOFF:
        return _bisect_cutoff_of_command(root, request.command, request, progress)
    if request.command:
        return _bisect_command(root, package, request.command, request, progress)
    index = Index(root)
    candidates = _candidates(root, package, request, index)

    def task(point: int) -> Task:
        cell = candidates.cell_at(candidates.points[point])
        return Task(cell, resolve(cell.request, index))  # many instants have one lock, and so one run

    pool = LocalPool(RunOptions(SessionOptions(sandbox=request.sandbox)), index)
    with Driver(pool=pool, progress=progress, is_open_ended=True) as driver:
        boundary = driver.drive(find_boundary(len(candidates.points), progress), task)
    return report_of(package, candidates.points, candidates.published, boundary, driver.runs)


def _bisect_command(
    root: Path, package: str, command: Command, request: BisectRequest, progress: Progress
) -> BisectReport:
    pins = checked_requirements(request.pins, "--pin")
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        points = releases_between(package, request.ends, now(), bench.index)
        trials = bench.trials(bench.environment())
        trials.refuse_fixed([package])

        def task(point: int) -> Task:
            return trials.task(
                command, trials.as_installed_today({package: points[point]}, pins), f"{package} {points[point]}"
            )

        with trials.driver(command) as driver:
            boundary = driver.drive(find_boundary(len(points), progress), task)
    return report_of(package, points, {}, boundary, driver.runs)


def _bisect_cutoff_of_command(root: Path, command: Command, request: BisectRequest, progress: Progress) -> BisectReport:
    """Run the command on what the user's packages would have resolved to at each instant."""
    pins = checked_requirements(request.pins, "--pin")
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        trials = bench.trials(bench.environment())
        installed, cell = trials.environment.versions, trials.task(command, Candidate({}, {})).cell
        wanted = replace(cell.request, pins=pins, declared=_asked_for(trials.environment))
        candidates = along_cutoffs(replace(cell, request=wanted), request.ends, bench.index)

        def task(point: int) -> Task:
            dated = candidates.cell_at(candidates.points[point])
            lock = resolve(dated.request, bench.index)
            if isinstance(lock, Unresolved):
                return trials.task(command, Candidate({}, {}, unresolved=lock), dated.name)
            unused = (OWN_PACKAGES | OWN_DEPENDENCIES) - installed.keys()
            moved = lock.versions.items() - installed.items()
            changes = {name: version for name, version in moved if name not in trials.planner.kept | unused}
            return trials.task(command, Candidate({}, dict(sorted(changes.items()))), dated.name)

        with trials.driver(command) as driver:
            boundary = driver.drive(find_boundary(len(candidates.points), progress), task)
    return report_of(CUTOFF, candidates.points, candidates.published, boundary, driver.runs)


def _asked_for(environment: UserEnvironment) -> tuple[str, ...]:
    """Name the packages that nothing else brought in, and those that the user's own packages need."""
    varied = {name: package for name, package in environment.packages.items() if not package.fixed_because}
    brought = {needed.name for package in varied.values() for needed in package.requires}
    own = (needed for package in environment.packages.values() if package.location for needed in package.requires)
    return (*sorted(varied.keys() - brought), *(str(needed) for needed in own if needed.name in varied))


def _checked_package(request: BisectRequest) -> str:
    (requirement,) = checked_requirements([request.package], "PACKAGE")
    package = package_of(requirement)
    if specifier_of(requirement) or package == PYTHON:
        raise BadInput(f"PACKAGE is the bare name of a package on the index, or `{CUTOFF}`")
    if package in by_package(checked_requirements(request.pins, "--pin")):
        raise BadInput(f"{package} is what varies, so it cannot have a --pin")
    if bool(request.probes) == bool(request.command):
        raise BadInput("give either a command after --, or a --probe to run")
    if request.command and request.cutoff:
        raise BadInput("a command runs in your environment, which has no --cutoff; use a --probe")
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
