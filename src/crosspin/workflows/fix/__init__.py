"""Finds the smallest change of versions that makes a user's command pass, and proves it by running."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.answers.diagnosis.leads import Diagnoser
from crosspin.answers.diagnosis.suspects import Owners
from crosspin.answers.result_sets import result_sets
from crosspin.errors import BadInput, Unavailable
from crosspin.probes.ids import parse_probe_id
from crosspin.running.command.environment import UserEnvironment, find_python
from crosspin.running.command.worker import Command
from crosspin.utils.platforms import current_platform
from crosspin.utils.progress import Progress
from crosspin.workflows.command.copies import Copies, open_copies
from crosspin.workflows.command.trials import Trials
from crosspin.workflows.fix.frozen import install_frozen
from crosspin.workflows.fix.probe_worker import ProbeWorker
from crosspin.workflows.fix.report import FixReport
from crosspin.workflows.fix.search import FixSearch
from crosspin.workflows.fix.workarounds import find_workarounds, with_workarounds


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


def fix(root: Path, request: FixRequest, progress: Progress) -> FixReport:
    if request.python and request.freeze is not None:
        raise BadInput("give --python or --freeze, not both")
    if request.probes and (request.command or request.outputs):
        raise BadInput("--probe takes the place of a command and its --outputs")
    command = None if request.probes else Command(request.command, request.outputs, request.timeout)
    with open_copies(root, progress) as copies:
        environment = _environment(copies, request)
        planner = copies.planner(environment, _kept(request.keep, environment))
        if command:
            trials, uses = copies.trials(command, environment), []
        else:
            worker = ProbeWorker(request.probes, environment, copies.root, copies.index)
            trials, uses = Trials([worker], copies.journal(request.probes, environment), progress), worker.uses
        tables = next(result_sets(None, current_platform()))
        diagnoser = Diagnoser(Owners(environment), planner, tables, copies.root, request.command, uses)
        search = FixSearch(environment, diagnoser, trials, request.max_runs, request.python)
        may_patch = "torch" in environment.packages and all(parse_probe_id(each).export for each in request.probes)
        try:
            with trials:
                names = find_workarounds(trials, request.max_runs) if may_patch else ()
                return with_workarounds(search.run(), names)
        except KeyboardInterrupt:
            return search.so_far("It was interrupted. The same command goes on from here.", interrupted=True)
        except Unavailable as error:
            return search.so_far(f"{str(error).rstrip('.')}. The same command goes on from here.")


def _environment(copies: Copies, request: FixRequest) -> UserEnvironment:
    if request.freeze is not None:
        return install_frozen(request.freeze, copies.work / "frozen", copies.index.uv, copies.progress)
    if find_python(copies.root, request.python) is None:
        raise BadInput("there is no active environment and no .venv here; give --python PATH or --freeze FILE")
    return copies.environment(request.python)


def _kept(names: Sequence[str], environment: UserEnvironment) -> list[str]:
    kept = [str(canonicalize_name(name.strip())) for name in names]
    for name in (each for each in kept if each not in environment.packages):
        raise BadInput(f"--keep {name}: the environment does not have it")
    return kept
