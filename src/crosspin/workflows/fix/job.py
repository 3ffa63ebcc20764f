"""One call of `fix`: a search in the environment that it starts from, and then, if need be, on other Pythons."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from crosspin.engine.environments.locked import MINORS, find_interpreter
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.errors import BadInput, Unavailable
from crosspin.matrix.model import PYTHON
from crosspin.probes.ids import parse_probe_id
from crosspin.results.verdict import outcome_key
from crosspin.search.protocol import Candidate, Versions
from crosspin.utils.progress import Update
from crosspin.utils.text import listing
from crosspin.workflows.fix import start as starts
from crosspin.workflows.fix.building import CannotInstall
from crosspin.workflows.fix.diagnosis.leads import Diagnoser
from crosspin.workflows.fix.evidence import AS_IT_IS
from crosspin.workflows.fix.lasting import Plan, Target
from crosspin.workflows.fix.leads import PythonLead
from crosspin.workflows.fix.probes import ProbeTasks
from crosspin.workflows.fix.project import last_commit, read_project
from crosspin.workflows.fix.promises import broken_promises
from crosspin.workflows.fix.pythons import nearer_pythons, pythons_to_try
from crosspin.workflows.fix.report import Fix, FixReport, VersionChange
from crosspin.workflows.fix.request import FixRequest
from crosspin.workflows.fix.search import FixSearch, Outcome, SearchOptions
from crosspin.workflows.fix.start import Start
from crosspin.workflows.fix.workarounds import find_workarounds, with_workarounds
from crosspin.workflows.fix.writing import NotWritable, write_fix
from crosspin.workflows.trials import Command, Workbench

_MAX_PYTHONS = 3
_LEAST_RUNS = 3  # for another Python to be worth building


@dataclass(frozen=True)
class Attempt:
    start: Start
    outcome: Outcome
    releases: InstallableReleases
    is_first: bool = True

    @property
    def fixes(self) -> list[Candidate]:
        """An environment that had to differ from the user's is itself a fix, if it passes."""
        had_to_differ = not self.is_first or (self.start.builder and self.start.moved.keys() - {PYTHON})
        return [AS_IT_IS] if self.outcome.status == "passes" and had_to_differ else self.outcome.fixes


class FixJob:
    def __init__(self, bench: Workbench, request: FixRequest, command: Command | None, minor: str) -> None:
        """`minor` is the Python to start on, if the user gave one."""
        if minor and (minor not in MINORS or not find_interpreter(minor, bench.index.uv, may_download=True)):
            raise BadInput(f"--python {minor}: no such Python was found; it must be from {MINORS[0]} to {MINORS[-1]}")
        self._bench, self._request, self._command, self._runs = bench, request, command, 0
        self._kept = [str(canonicalize_name(name.strip())) for name in request.keep]
        self._workarounds: tuple[str, ...] = ()
        found, self._is_whole = bench.found, False
        if request.freeze is None:
            project, self._last_commit = read_project(bench.root, request.command), last_commit(bench.root)
            is_empty = found is not None and found.packages.keys() <= starts.INSTALLERS
            is_built = found is None or (is_empty and bool(project.requirements or project.lock))
        else:
            (project, self._is_whole), self._last_commit = starts.read_freeze(request.freeze, bench.root), ""
            found, is_built = found if request.python else None, True
        python = minor or (found.interpreter.minor if found else starts.first_python(bench, project))
        self._named = found.interpreter.minor if found and request.freeze is None else minor or project.python or python
        self._target = Target(bench.root, project, found, python, is_built, request.freeze is not None)

    def run(self) -> FixReport:
        try:
            start = self._first_start()
        except CannotInstall as error:
            start = starts.from_users(self._bench.empty(self._target.python))
            outcome = Outcome(
                status="not-found", reason=f"It cannot be installed on Python {self._target.python}. {error}"
            )
            first = Attempt(start, outcome, InstallableReleases(self._bench.index, start.environment.interpreter))
        else:
            for name in (name for name in self._kept if name not in (*start.environment.packages, PYTHON)):
                raise BadInput(f"--keep {name}: the environment does not have it")
            first = self._search(start)
        if first.outcome.status != "not-found" or first.outcome.unconfirmed or not self._may_change_python:
            return self._report(first, first)
        tried = []
        for last in self._on_other_pythons(first):
            if last.fixes or last.outcome.status == "unknown":
                return self._report(first, last)
            tried.append(last)
        return self._report(first, replace(first, outcome=_after_other_pythons(first.outcome, tried)))

    @property
    def _may_change_python(self) -> bool:
        return self._command is not None and PYTHON not in self._kept and not self._workarounds

    def _first_start(self) -> Start:
        bench, target = self._bench, self._target
        if self._is_whole and (frozen := starts.as_frozen(bench, target.project, target.python)):
            return frozen
        if target.is_built:
            return self._start_on(target.python, {})
        start = starts.from_users(bench.environment())
        return start if target.python == self._named else self._start_on(target.python, {})

    def _start_on(self, python: str, also: Versions) -> Start:
        bench, target = self._bench, self._target
        if not target.is_built:
            assert target.environment
            return starts.on_another_python(bench, starts.from_users(target.environment), python, self._kept, also)
        start = starts.from_project(bench, target.project, self._request.command, python, self._kept, also)
        moved = start.moved | ({PYTHON: python} if python != self._named else {})
        return replace(start, before=start.before | {PYTHON: self._named}, moved=moved)

    def _on_other_pythons(self, first: Attempt) -> Iterator[Attempt]:
        lacking = first.start.builder.lacking if first.start.builder else {}
        leads = [PythonLead(why="the pins have wheels for it", versions=lacking)] if lacking else []
        tried: list[tuple[str, Versions]] = []
        for minor, lead in pythons_to_try(
            [*leads, *first.outcome.pythons], first.outcome, first.releases, self._last_commit
        ):
            also = {} if lead in leads else lead.versions
            if (minor, also) in tried or len(tried) == _MAX_PYTHONS:
                continue
            tried.append((minor, also))
            if attempt := self._on_python(minor, lead.why, also, first):
                is_a_guess = not (lead.versions or lead.probe or lead.minors)
                yield self._on_a_nearer_python(attempt, first) if attempt.fixes and is_a_guess else attempt

    def _on_a_nearer_python(self, passing: Attempt, first: Attempt) -> Attempt:
        asked, minor = passing.fixes[0].changes, passing.start.environment.interpreter.minor
        for other in nearer_pythons(
            minor, {name: version for name, version in asked.items() if version}, first.releases
        ):
            attempt = self._on_python(other, "it is nearer to yours", asked, first, only_as_it_is=True)
            if attempt and attempt.fixes:
                return attempt
        return passing

    def _on_python(
        self, minor: str, why: str, also: Versions, first: Attempt, *, only_as_it_is: bool = False
    ) -> Attempt | None:
        if self._request.max_runs - self._runs < _LEAST_RUNS or not all(also.values()):
            return None
        self._bench.progress(Update(f"Trying Python {minor}, as {why}."))
        try:
            start = self._start_on(minor, also)
        except CannotInstall as error:
            self._bench.progress(Update(f"[skipped] Python {minor}: {error}"))
            return None
        except Unavailable as error:
            return replace(first, outcome=replace(first.outcome, status="unknown", reason=str(error)))
        options = SearchOptions(start=f"on Python {minor}", original=first.outcome.first, only_as_it_is=only_as_it_is)
        return self._search(start, options)

    def _search(self, start: Start, options: SearchOptions | None = None) -> Attempt:
        request, command, environment = self._request, self._command, start.environment
        trials = self._bench.trials(environment, self._kept, every_change=bool(command))
        probes = ProbeTasks(trials, request.probes)
        task_of = functools.partial(trials.task, command) if command else probes.task
        diagnoser = Diagnoser(
            environment=environment,
            planner=trials.planner,
            root=self._bench.root,
            command=request.command,
            uses=[] if command else probes.uses,
            declared=self._target.project.applying(environment.interpreter.markers),
            last_commit=self._last_commit,
            may_remove=bool(command),
        )
        is_first = options is None
        attempt = functools.partial(Attempt, start, releases=trials.planner.releases, is_first=is_first)
        options = replace(
            options or SearchOptions(start="as it installs" if start.builder else "your versions"),
            wants_all=request.wants_all,
            has_other_pythons=self._may_change_python,
            breaks=functools.partial(broken_promises, environment, self._target.project),
            confirmed=lambda fix: self._tell_of(self._describe(start, trials.planner.releases, fix)),
        )
        driver = trials.driver(command or request.probes, request.max_runs - self._runs, first_run=self._runs + 1)
        search = FixSearch(trials, diagnoser, driver, options)
        may_patch = "torch" in environment.packages and all(parse_probe_id(id).export for id in request.probes)
        try:
            with driver:
                if may_patch and is_first:
                    self._workarounds = driver.drive(find_workarounds(driver), task_of)
                return attempt(driver.drive(search.search(), task_of))
        except KeyboardInterrupt:
            return attempt(search.so_far("It was interrupted. The same command goes on from here.", interrupted=True))
        except Unavailable as error:
            return attempt(search.so_far(f"{str(error).rstrip('.')}. The same command goes on from here."))
        finally:
            self._runs += driver.runs

    def _tell_of(self, fix: Fix) -> None:
        self._bench.progress(Update(f"Confirmed: {fix}. Looking for another way, which Ctrl-C stops.\n  {fix.install}"))

    def _plan(self, start: Start, releases: InstallableReleases, fix: Candidate) -> Plan:
        moved = {name: version for name, version in start.moved.items() if name != PYTHON}
        changes = moved | {name: fix.changes[name] for name in fix.asked if name in fix.changes} | fix.changes
        own = {name for name, package in start.environment.packages.items() if package.fixed_because}
        tested = start.environment.versions | changes
        versions = {name: version for name, version in tested.items() if version and name not in own}
        if start.builder:
            needed = {name: changes[name] for name in (*moved, *fix.asked) if name in changes}
            pins = start.builder.pins_for(needed, versions)
        else:  # an installer gives a package that must move its newest release, unless it is told otherwise
            named = {*fix.asked, *self._target.project.packages}
            pins = {name: to for name, to in changes.items() if name in named or [to] != releases.of(name)[-1:]}
        return Plan(changes, pins, versions, start.moved.get(PYTHON, ""), start.has_project)

    def _describe(
        self, start: Start, releases: InstallableReleases, fix: Candidate, *, is_written: bool = False
    ) -> Fix:
        plan = self._plan(start, releases, fix)
        changes = ({PYTHON: plan.python} if plan.python else {}) | plan.changes
        moves = {name: VersionChange(start.before.get(name), version or None) for name, version in changes.items()}
        project = self._target.project
        project = replace(project, requirements=()) if is_written or self._target.is_a_freeze else project
        return Fix(
            moves,
            self._target.command(plan, is_written=is_written),
            breaks=broken_promises(start.environment, project, changes),
        )

    def _report(self, first: Attempt, last: Attempt) -> FixReport:
        outcome, start, minor = last.outcome, last.start, last.start.environment.interpreter.minor
        sentences = [
            *start.faults[:3],
            *(["It passes with these changes."] if last.fixes == [AS_IT_IS] and start.faults else []),
        ]
        sentences += [] if last.fixes == [AS_IT_IS] else [outcome.reason]
        if last.fixes and PYTHON in start.moved:
            sentences.append(f"This takes another Python: {minor}, in place of {self._named}.")
        elif start.builder or start.moved or self._target.is_a_freeze:
            sentences.append(f"It was run in a new environment, on Python {minor}.")
        if outcome.reinstall:
            sentences.append(f"Run: {self._target.reinstall_command(outcome.reinstall)}")
        if outcome.server:
            sentences.append(f"{outcome.server} Only that was tested.")
        diff, is_written = "", False
        if self._request.write and last.fixes:
            plan = self._plan(start, last.releases, last.fixes[0])
            try:
                project, markers = self._target.project, start.environment.interpreter.markers
                names_none = not (project.python or (project.folder / ".python-version").exists())
                python = plan.python or (minor if start.builder and names_none else "")
                diff, is_written = write_fix(project, plan.pins, python, markers, self._bench.root), True
            except NotWritable as error:
                sentences.append(f"Nothing was written, as {error}.")
        describe = functools.partial(self._describe, start, last.releases)
        report = FixReport(
            status="fixed" if last.fixes else outcome.status,
            runs=self._runs,
            fixes=[describe(fix, is_written=is_written and not place) for place, fix in enumerate(last.fixes)],
            unconfirmed=list(map(describe, outcome.unconfirmed)),
            error=next(iter(first.start.faults), "") if last.fixes and not first.outcome.error else first.outcome.error,
            reason=" ".join(filter(None, sentences)),
            python=minor,
            diff=diff,
            interrupted=outcome.interrupted,
        )
        return with_workarounds(report, self._workarounds)


def _after_other_pythons(outcome: Outcome, tried: list[Attempt]) -> Outcome:
    """Say what other Pythons came to. If a run uses no package and fails alike on them, versions are cleared."""
    minors = listing(list(dict.fromkeys(attempt.start.environment.interpreter.minor for attempt in tried)))
    firsts = {
        outcome_key(each.first) if each.first else None for each in (outcome, *(attempt.outcome for attempt in tried))
    }
    if tried and len(firsts) == 1 and not (outcome.suspects or outcome.reason or outcome.pythons):
        reason = f"The run uses no installed package, and fails in the same way on Python {minors}."
        return replace(outcome, status="not-versions", reason=reason)
    unmet = [
        f"Another Python may be needed, as {lead.why}." for lead in outcome.pythons[:1] if not (lead.probe or tried)
    ]
    ending = f"Nothing passed on Python {minors} either." if tried else "No other Python was tried."
    return replace(outcome, reason=" ".join(filter(None, [outcome.reason, *unmet, ending])))
