"""`bisect --good`: finds the releases that broke a command since a freeze or a lock file on which it worked."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from crosspin.answers.pasted import environment as pasted
from crosspin.answers.pasted.text import read_pasted
from crosspin.engine.pool import Task
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, ExitStatus
from crosspin.locking.model import Unresolved
from crosspin.locking.uv import BuildFailed
from crosspin.matrix.model import PYTHON
from crosspin.results.model import Culprit
from crosspin.results.verdict import failure_of
from crosspin.search.culprits import Blame, find_culprits, keeping_the_rest, moves_between
from crosspin.search.protocol import Candidate, Versions
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress
from crosspin.utils.text import count
from crosspin.workflows.trials import Command, Trials, open_workbench

_NAMED = 3
_INSTALLERS = ("pip", "setuptools", "wheel")  # `pip freeze` leaves them out


@dataclass(frozen=True, kw_only=True)
class CulpritsRequest:
    good: Path
    bad: Path | None  # by default, the environment
    command: Command
    python: str | None = None
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


@dataclass(frozen=True)
class CulpritsReport:
    runs: int
    culprits: list[Culprit]
    causes: list[tuple[Culprit, ...]]  # the same, in groups that fail only together
    reason: str  # the failure, or why there is no culprit

    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.OK if self.culprits else ExitStatus.FAILED


def bisect_versions(root: Path, request: CulpritsRequest, progress: Progress) -> CulpritsReport:
    require_cell_platform()
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        trials = bench.trials(environment := bench.environment())
        installed = {name: version for name, version in environment.versions.items() if name not in trials.planner.kept}
        good = _read_versions(root / request.good, "--good", trials)
        bad = _read_versions(root / request.bad, "--bad", trials) if request.bad else installed
        with trials.driver(request.command) as driver:
            for mixes in _ways_to_compare(good, bad, trials, request.command):
                search = find_culprits(mixes.good, mixes.moves, trials.planner.releases.of, lambda run: run.works)
                blame = driver.drive(search, mixes.task)
                if blame.good.works or blame.bad.works:
                    break
    culprits = [culprit for cause in blame.causes for culprit in cause]
    return CulpritsReport(driver.runs, culprits, blame.causes, _reason(blame))


def _read_versions(path: Path, option: str, trials: Trials) -> Versions:
    environment = trials.environment
    if not path.exists():
        raise BadInput(f"{option}: there is no file {path}")
    listed = pasted.read_environment(read_pasted(str(path)), environment.versions, environment.interpreter.version)
    others = {PYTHON, *listed.elsewhere, *listed.stand_ins, *trials.planner.kept}
    versions = {name: version for name, version in listed.versions.items() if name not in others}
    if not versions:
        raise BadInput(f"{option}: {path.name} has no package with a version; give a freeze or a lock file")
    # A lock file also has the packages of other platforms.
    missing = versions.keys() - environment.versions.keys()
    trials.planner.releases.prefetch(missing)
    for name in (name for name in missing if not trials.planner.releases.of(name)):
        del versions[name]
    same = {name: found for name, found in environment.versions.items() if name in versions}
    return versions | {name: found for name, found in same.items() if Version(found) == Version(versions[name])}


def _ways_to_compare(good: Versions, bad: Versions, trials: Trials, command: Command) -> Iterator["_Mixes"]:
    """Compare versions first. A package that one side lacks may just be unlisted there, so those come second."""
    shared = good.keys() & bad.keys()
    yield _Mixes(trials, command, bad | {name: good[name] for name in shared}, bad)
    unlisted = {name: version for name, version in bad.items() if name in _INSTALLERS and name not in good}
    if (good | unlisted).keys() != bad.keys():
        yield _Mixes(trials, command, good | unlisted, bad)


@dataclass(frozen=True)
class _Mixes:
    """Makes the task for the good versions with some of the bad ones."""

    trials: Trials
    command: Command
    good: Versions
    bad: Versions

    @functools.cached_property
    def moves(self) -> Versions:
        """No run tells apart two packages that only move together. The first is blamed, so it is the one on top."""
        moves, packages = moves_between(self.good, self.bad), self.trials.environment.packages
        needed = {needed.name for name in moves if name in packages for needed in packages[name].requires}
        return {name: moves[name] for name in sorted(moves, key=needed.__contains__)}

    def task(self, asked: Versions) -> Task:
        wanted = self.good | dict.fromkeys(self.bad.keys() - self.good.keys(), "") | asked
        is_an_end = asked in ({}, self.moves)
        # What pip installs may violate declared requirements, and must be tried as it is all the same.
        planned = self._plan(wanted) if is_an_end else keeping_the_rest(self._varied(wanted), asked, self._plan)
        if isinstance(planned, Unresolved):
            if planned.status == "unknown":
                return self.trials.task(self.command, Candidate(asked, {}, unresolved=planned))
            planned = wanted
        installed = self.trials.environment.versions
        changes = {name: version for name, version in (wanted | planned).items() if installed.get(name, "") != version}
        return self.trials.task(
            self.command, Candidate({}, changes, unresolved=self._build(changes)), self._name(asked)
        )

    def _varied(self, versions: Versions) -> Versions:
        installed, moves = self.trials.environment.versions, self.moves
        return {name: version for name, version in versions.items() if name in moves or installed.get(name) != version}

    def _plan(self, versions: Versions) -> Versions | Unresolved:
        """Give the versions of all that varies, once these are installed and their needs are met."""
        installed, pins = self.trials.environment.versions, self._varied(versions)
        present = {name: version for name, version in pins.items() if version}
        changes = self._build(present) or self.trials.planner.changes_today(present)
        if isinstance(changes, Unresolved):
            return changes
        return {name: installed.get(name, "") for name in self.moves} | pins | changes

    def _build(self, versions: Versions) -> Unresolved | None:
        """Build the releases that have no wheel, but only those that the user has had installed."""
        releases = self.trials.planner.releases
        listed = {*self.good.items(), *self.bad.items()} - self.trials.environment.versions.items()
        try:
            for name, version in versions.items() & listed:
                if source := releases.source_to_build(name, version):
                    self.trials.bench.builds.build(name, source, releases.interpreter)
        except BuildFailed as error:
            return Unresolved(status="untestable", reason=str(error))
        return None

    def _name(self, asked: Versions) -> str:
        if asked in ({}, self.moves):
            return "the bad versions" if asked else "the good versions"
        named = [f"{name} {version}" if version else f"no {name}" for name, version in asked.items()]
        more = f" and {count(len(named) - _NAMED, 'other')}" if len(named) > _NAMED else ""
        return f"good, but with {', '.join(named[:_NAMED])}{more}"


def _reason(blame: Blame) -> str:
    if blame.bad.works:
        return "The command passes on the bad versions, so there is nothing to bisect."
    if not blame.good.works:
        return f"The command does not pass on the good versions either: {failure_of(blame.good)}"
    return str(failure_of(blame.bad))
