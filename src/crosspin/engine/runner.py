"""Takes one cell after another through every step: resolving, installing, running and judging."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.declared_bounds import declared_bounds
from crosspin.engine.defaults import blame_defaults
from crosspin.engine.environments.changed import ChangedEnvironment
from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.environments.locked import LockedEnvironment
from crosspin.engine.environments.model import Environment, Installation
from crosspin.engine.footprint import Packages
from crosspin.engine.forcing import forced_pins
from crosspin.engine.invocation import SessionOptions, Setting
from crosspin.engine.launcher import Launcher
from crosspin.engine.reuse import ReusableResults
from crosspin.engine.sandbox import choose_kind, make_sandbox
from crosspin.engine.session import Session
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.missing_release import judge_missing_release, refuse_missing_release
from crosspin.locking.model import Changes, Clash, Lock, Resolution, Unresolved, lock_hash
from crosspin.locking.resolver import resolve
from crosspin.locking.uv import NotInstallable
from crosspin.results.logs import keep_logs
from crosspin.results.model import CellResult, ForcedRun
from crosspin.results.verdict import deciding_result, with_verdict
from crosspin.specs.model import Cell
from crosspin.utils.cache import work_folder
from crosspin.utils.cutoffs import now
from crosspin.utils.requirements import by_package, exact_versions


@dataclass(frozen=True)
class RunOptions:
    session: SessionOptions = field(default_factory=SessionOptions)
    force_clashes: bool = False
    keep_downloads: bool = True
    venv: Path | None = None  # tox's, to use in place of a temporary one
    original: UserEnvironment | None = None  # what a cell's `Changes` apply to


@contextlib.contextmanager
def open_runner(options: RunOptions, index: Index) -> Iterator["Runner"]:
    with work_folder() as work, work_folder("runs") as runs, contextlib.closing(Launcher(work, runs)) as launcher:
        yield Runner(launcher, options, index)


class Runner:
    def __init__(self, launcher: Launcher, options: RunOptions, index: Index) -> None:
        self._launcher, self._options, self._index = launcher, options, index
        self._sandbox = functools.cache(make_sandbox)  # one of each kind, as it learns what runs need
        self._reusable = ReusableResults()
        self._locked: Environment[Lock] = LockedEnvironment(
            options.venv or launcher.work / "env",
            index.uv,
            launcher.observer.start_line,
            keep_downloads=options.keep_downloads,
        )

    def run(
        self,
        cell: Cell,
        resolution: Resolution | Changes | None = None,
        *,
        force_clash: bool = False,
        afresh: bool = False,
    ) -> CellResult:
        """Run a cell, which is resolved on the spot if it has no `resolution`. With `afresh`, nothing is reused."""
        began = time.monotonic()
        if resolution is None:
            resolution = resolve(cell.request, self._index)
        if isinstance(resolution, Unresolved):
            resolution = judge_missing_release(cell.name, cell.request, resolution, self._index)
        result = self._measure(cell, resolution, afresh=afresh)
        if isinstance(resolution, Unresolved) and resolution.status == "conflict":
            clash = resolution.clash if force_clash or self._options.force_clashes else None
            result = replace(result, forced_runs=tuple(self._forced_runs(cell, clash)))
        return replace(result, duration=round(time.monotonic() - began, 1))

    def forget_results(self) -> None:
        """Make the next cell run each of its probes itself."""
        self._reusable.clear()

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
            run = self._measure(forced, resolution, afresh=False)
            yield ForcedRun(
                forced=overrides,
                status=run.status,
                reason=run.reason,
                versions=run.versions,
                results=run.results,
                rescued_by=run.rescued_by,
            )

    def _measure(self, cell: Cell, resolution: Resolution | Changes, *, afresh: bool) -> CellResult:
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
            return self._run_checks(cell, resolution, result, afresh=afresh)
        except NotInstallable as error:
            return replace(result, status="untestable", reason=f"A release cannot be installed. {error}")
        except Unavailable as error:
            return replace(result, reason=str(error))
        except OSError as error:
            return replace(result, reason=f"{error.strerror}.")
        finally:
            self._launcher.clear()

    def _run_checks(self, cell: Cell, versions: Lock | Changes, result: CellResult, *, afresh: bool) -> CellResult:
        options = self._options.session
        options = dataclasses.replace(options, reuse=options.reuse and not afresh)
        kind = choose_kind(options.sandbox.kind, cell.root if any(spec.is_own for spec in cell.probes) else None)
        # Without a sandbox, the last check may have changed the installed files.
        installation = self._install(cell, versions, afresh=not options.reuse or kind == "none")
        installed = Packages(installation)
        self._launcher.prepare(installation, installed, cell.warm if options.reuse else ())
        packages = [*cell.axes, *(versions.changed if isinstance(versions, Changes) else ())]
        under_test = {package: versions.versions[package] for package in packages if package in versions.versions}
        setting = Setting(cell, installation, self._launcher, self._sandbox(kind), options, under_test)
        earlier = cell.earlier.results if cell.earlier and cell.earlier.lock == result.lock else ()
        session = Session(setting, installed, self._reusable, earlier)
        results = session.run()
        if options.logs:
            keep_logs(options.logs, cell.name, session.logs)
        if not any(probe.decides for probe in results):  # pytest arguments picked these out, so they decide
            results = tuple(replace(probe, decides=True) for probe in results)
        result, culprit = with_verdict(replace(result, results=results)), deciding_result(results)
        is_exception = culprit is not None and culprit.status in ("error", "crash")
        defaults = blame_defaults(cell, [culprit.error or "", culprit.origin]) if culprit and is_exception else ""
        notes = [
            f"{probe.probe} (advisory) is {probe.status}"
            for probe in results
            if probe.advisory and not probe.id.workaround and probe.status != "pass"
        ]
        if session.kept:
            notes.append(f"{session.kept} of {len(results)} results are from an earlier run on this lock")
        return replace(
            result,
            reason=result.reason + defaults,
            bounds=declared_bounds(installation.metadata, cell.axes, cell.request.python),
            notes=tuple(notes),
            partial=session.partial,
        )

    def _install(self, cell: Cell, versions: Lock | Changes, *, afresh: bool) -> Installation:
        if isinstance(versions, Lock):
            return self._locked.install(cell, versions, afresh=afresh)
        assert self._options.original
        folder, observer = self._launcher.work / "changes", self._launcher.observer.start_line
        changed: Environment[Changes] = ChangedEnvironment(self._options.original, folder, self._index.uv, observer)
        return changed.install(cell, versions, afresh=afresh)
