"""Finds the smallest change of versions that makes a user's command pass, and proves it by running."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.answers.result_sets import result_sets
from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import BadInput, Unavailable
from crosspin.probes.ids import parse_probe_id
from crosspin.utils.platforms import current_platform
from crosspin.utils.progress import Progress
from crosspin.workflows.fix.diagnosis.leads import Diagnoser
from crosspin.workflows.fix.diagnosis.suspects import Owners
from crosspin.workflows.fix.frozen import install_frozen
from crosspin.workflows.fix.probes import ProbeTasks
from crosspin.workflows.fix.report import FixReport
from crosspin.workflows.fix.search import FixSearch
from crosspin.workflows.fix.workarounds import find_workarounds, with_workarounds
from crosspin.workflows.trials import Command, Workbench, open_workbench


@dataclass(frozen=True, kw_only=True)
class FixRequest:
    """The options of `crosspin fix`."""

    command: Sequence[str]
    probes: Sequence[str] = ()  # in place of a command
    python: str | None = None
    freeze: str | None = None  # the text of `pip freeze`, or the like
    keep: Sequence[str] = ()
    outputs: str = ""
    max_runs: int = 30
    timeout: float = 3600
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


def fix(root: Path, request: FixRequest, progress: Progress) -> FixReport:
    if request.python and request.freeze is not None:
        raise BadInput("give --python or --freeze, not both")
    if request.probes and (request.command or request.outputs):
        raise BadInput("--probe takes the place of a command and its --outputs")
    command = None if request.probes else Command(request.command, request.outputs, request.timeout)
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        environment = _environment(bench, request)
        trials = bench.trials(environment, _kept(request.keep, environment))
        probes = ProbeTasks(trials, request.probes)
        task_of = functools.partial(trials.task, command) if command else probes.task
        tables, uses = next(result_sets(None, current_platform())), [] if command else probes.uses
        diagnoser = Diagnoser(Owners(environment), trials.planner, tables, bench.root, request.command, uses)
        driver = trials.driver(command or request.probes, request.max_runs)
        search = FixSearch(trials, diagnoser, driver, request.python)
        may_patch = "torch" in environment.packages and all(parse_probe_id(id).export for id in request.probes)
        try:
            with driver:
                names = driver.drive(find_workarounds(driver), task_of) if may_patch else ()
                return with_workarounds(driver.drive(search.search(), task_of), names)
        except KeyboardInterrupt:
            return search.so_far("It was interrupted. The same command goes on from here.", interrupted=True)
        except Unavailable as error:
            return search.so_far(f"{str(error).rstrip('.')}. The same command goes on from here.")


def _environment(bench: Workbench, request: FixRequest) -> UserEnvironment:
    if request.freeze is not None:
        return install_frozen(request.freeze, bench.work / "frozen", bench.index.uv, bench.progress)
    if bench.found is None:
        raise BadInput("there is no active environment and no .venv here; give --python PATH or --freeze FILE")
    return bench.environment()


def _kept(names: Sequence[str], environment: UserEnvironment) -> list[str]:
    kept = [str(canonicalize_name(name.strip())) for name in names]
    for name in (each for each in kept if each not in environment.packages):
        raise BadInput(f"--keep {name}: the environment does not have it")
    return kept
