"""Early warning: the newest cell that works, with each pending pre-release and each git branch. None is stored."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from crosspin.engine.pool import Task
from crosspin.errors import CrosspinError, Unavailable
from crosspin.locking.git import check_out
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Unresolved
from crosspin.locking.own_wheel import build_own_wheel
from crosspin.locking.resolver import HARNESS, compile_requirements, resolve
from crosspin.matrix import names
from crosspin.matrix.model import Branch, Matrix
from crosspin.results.model import CellResult
from crosspin.specs.model import Cell, at_cutoff
from crosspin.utils.cache import work_folder
from crosspin.utils.requirements import package_of
from crosspin.utils.text import first_line
from crosspin.workflows.workspace import Workspace


def early_tasks(workspace: Workspace, matrix: Matrix, results: Sequence[CellResult], *, pre: bool) -> Iterator[Task]:
    grid = {axis.package for axis in matrix.grid_axes}
    ran = [result for result in results if result.matrix == matrix.name and result.ran and result.axes.keys() == grid]
    if not ran:
        return
    newest = max(ran, key=lambda result: (result.works, [Version(version) for version in result.axes.values()]))
    cell = at_cutoff(workspace.matrices.cell_of(newest), matrix.file.cutoff)
    index, commits = workspace.matrices.index, workspace.matrices.locks.read(matrix.name).commits
    for package, version in _pending(newest, index, matrix.file.cutoff) if pre else ():
        if package in grid:
            choices = names.parse_name(cell.name, matrix) | {package: names.Choice(Version(version), exact=True)}
            yield Task(replace(workspace.matrices.cell(names.format_name(choices, matrix)), as_declared=False))
            continue
        request = replace(cell.request, pins=(*cell.request.pins, f"{package}=={version}"))
        if isinstance(lock := resolve(request, index), Lock):  # if not, a bound keeps users from that release
            yield Task(_varied(replace(cell, request=request), f"{package} {version}"), lock)
    for branch in (branch for branch in matrix.file.branches if branch.package in commits):
        yield _branch_task(cell, branch, commits[branch.package], index)


def _pending(result: CellResult, index: Index, cutoff: str) -> Iterator[tuple[str, str]]:
    """Find the packages of a lock whose newest release is a pre-release."""
    index.prefetch(result.versions)
    for package, locked in result.versions.items():
        with contextlib.suppress(Unavailable):
            last = Version(next(reversed(index.releases(package, cutoff, prereleases=True)), locked))
            if last.is_prerelease and last > Version(locked):
                yield package, str(last)


def _branch_task(cell: Cell, branch: Branch, commit: str, index: Index) -> Task:
    package = branch.package
    cell = _varied(cell, f"{package} {branch.branch} ({commit[:12]})")
    try:
        with work_folder() as work:
            check_out(branch.git, commit, Path(work, "source"))
            wheel = build_own_wheel(Path(work, "source"), (), index.uv)
    except CrosspinError as error:
        return Task(cell, Unresolved(status="untestable", reason=f"It was not built: {first_line(str(error))}"))
    request = replace(cell.request, overrides=(f"{package} @ {wheel.path.as_uri()}",))
    request = replace(request, constraints=tuple(pin for pin in request.constraints if package_of(pin) != package))
    wanted = [package, *request.pins, *request.declared, *request.toolchain, *HARNESS]
    lock = compile_requirements(request, wanted, index, f"--no-emit-package={package}")
    axes = {name: version for name, version in cell.axes.items() if name != package}
    return Task(replace(cell, axes=axes, branch_wheel=wheel), lock)


def _varied(cell: Cell, change: str) -> Cell:
    return replace(cell, name=f"{cell.name} with {change}", matrix="", as_declared=False)
