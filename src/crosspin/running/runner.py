"""Takes one cell after another through every step, in one environment that follows their locks."""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import Cell
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.missing_release import refuse_missing_release
from crosspin.locking.model import Clash, Lock, Resolution, Unresolved, lock_hash
from crosspin.locking.resolver import resolve
from crosspin.results.logs import keep_logs
from crosspin.results.model import CellResult, ForcedRun
from crosspin.results.verdict import deciding_result, judge
from crosspin.running.declared_bounds import declared_bounds
from crosspin.running.defaults import blame_defaults
from crosspin.running.forcing import forced_pins
from crosspin.running.invocation import SessionOptions
from crosspin.running.launcher import Launcher
from crosspin.running.session import Session
from crosspin.running.virtualenv import Virtualenv
from crosspin.utils.cache import work_folder
from crosspin.utils.cutoffs import now
from crosspin.utils.requirements import by_package, exact_versions


@dataclass(frozen=True)
class RunOptions:
    session: SessionOptions = field(default_factory=SessionOptions)
    force_clashes: bool = False
    keep_downloads: bool = True
    venv: Path | None = None  # tox's, to use in place of a temporary one


@contextlib.contextmanager
def open_runner(options: RunOptions, index: Index) -> Iterator["Runner"]:
    with work_folder() as work, contextlib.closing(Launcher(work)) as launcher:
        yield Runner(work, launcher, options, index)


class Runner:
    def __init__(self, work: Path, launcher: Launcher, options: RunOptions, index: Index) -> None:
        self._work, self._launcher, self._options, self._index = work, launcher, options, index

    def run(self, cell: Cell, resolution: Resolution | None = None, *, force_clash: bool = False) -> CellResult:
        """Without a stored `resolution`, the cell is resolved on the spot."""
        began = time.monotonic()
        resolution = resolution or resolve(cell.request, self._index)
        if isinstance(resolution, Unresolved) and resolution.status == "unknown":
            refuse_missing_release(cell.name, cell.request, self._index)
        result = self._measure(cell, resolution)
        if isinstance(resolution, Unresolved) and resolution.status == "conflict":
            clash = resolution.clash if force_clash or self._options.force_clashes else None
            result = replace(result, forced_runs=tuple(self._forced_runs(cell, clash)))
        return replace(result, duration=round(time.monotonic() - began, 1))

    def _forced_runs(self, cell: Cell, clash: Clash | None) -> Iterator[ForcedRun]:
        sides = [cell.force] if cell.force else []
        if not sides and clash and clash.package not in by_package(cell.defaults):
            try:
                sides = [(pin,) for pin in forced_pins(clash, self._index.releases(clash.package, cell.request.cutoff))]
            except Unavailable as error:
                yield ForcedRun(forced=(clash.package,), status="unknown", reason=str(error))
        for overrides in sides:
            forced = replace(cell, request=replace(cell.request, overrides=overrides))
            forced = replace(forced, name=f"{cell.name} forced to {' '.join(overrides)}")
            resolution = resolve(forced.request, self._index)
            if isinstance(resolution, Unresolved) and resolution.status == "unknown":
                refuse_missing_release(cell.name, replace(cell.request, pins=overrides), self._index)
            run = self._measure(forced, resolution)
            yield ForcedRun(
                forced=overrides,
                status=run.status,
                reason=run.reason,
                versions=run.versions,
                results=run.results,
                rescued_by=run.rescued_by,
            )

    def _measure(self, cell: Cell, resolution: Resolution) -> CellResult:
        request = cell.request
        result = CellResult(
            name=cell.name,
            status="unknown",
            reason="",
            stage="install",
            matrix=cell.matrix,
            axes=cell.axes,
            platform=request.platform,
            python=request.python,
            cutoff=request.cutoff,
            date=now(),
            lock=lock_hash(request, resolution),
            request=request.key,
            listed=cell.listed,
        )
        if isinstance(resolution, Unresolved):
            return replace(
                result,
                status=resolution.status,
                stage="resolve",
                reason=resolution.reason + blame_defaults(cell, resolution.packages),
                chain=resolution.chain,
                clash=resolution.clash,
                versions=exact_versions((*request.toolchain, *request.pins)),
            )
        result = replace(result, versions=resolution.versions)
        if cell.own_wheel and not cell.own_wheel.supports(request.python):
            return replace(result, status="untestable", reason=f"The project needs Python {cell.own_wheel.pythons}.")
        try:
            environment = self._install(cell, resolution)
            bounds = declared_bounds(environment.site_packages(request.python), cell.axes, request.python)
            session = Session(cell, self._launcher, [self._work, environment.folder], self._options.session)
            results = session.run(functools.partial(self._restore, environment, cell, resolution))
            environment.verify()
            if self._options.session.logs:
                keep_logs(self._options.session.logs, cell.name, session.logs)
        except Unavailable as error:
            return replace(result, reason=str(error))
        except OSError as error:
            return replace(result, reason=f"{error.strerror}.")
        if not any(each.decides for each in results):  # pytest arguments picked these out, so they decide
            results = tuple(replace(each, decides=True) for each in results)
        verdict, culprit = judge(results), deciding_result(results)
        is_exception = culprit is not None and culprit.status in ("error", "crash")
        return replace(
            result,
            status=verdict.status,
            stage=verdict.stage,
            reason=verdict.reason
            + (blame_defaults(cell, [culprit.error or "", culprit.origin]) if culprit and is_exception else ""),
            rescued_by=verdict.rescued_by,
            bounds=bounds,
            results=results,
            notes=tuple(
                f"{each.probe} (advisory) is {each.status}"
                for each in results
                if each.advisory and not each.id.workaround and each.status != "pass"
            ),
            partial=session.partial,
        )

    def _install(self, cell: Cell, lock: Lock) -> Virtualenv:
        python, given = cell.request.python, self._options.venv
        environment = Virtualenv(given or self._work / "env", self._index.uv)
        if not environment.has_python(python):
            environment = Virtualenv(self._work / "env", self._index.uv)
        keep = environment.has_python(python) and environment.is_verified and (self._options.session.reuse or given)
        self._fill(
            environment, cell, lock, afresh=not keep or (environment.folder == given and environment.was_edited())
        )
        return environment

    def _restore(self, environment: Virtualenv, cell: Cell, lock: Lock) -> None:
        if not environment.is_intact():
            self._fill(environment, cell, lock, afresh=True)

    def _fill(self, environment: Virtualenv, cell: Cell, lock: Lock, *, afresh: bool) -> None:
        if afresh:
            self._launcher.close()
            environment.create(cell.request.python)
        environment.sync(cell, lock, keep_downloads=self._options.keep_downloads)
        self._launcher.prepare(environment, cell.warm if self._options.session.reuse else ())
