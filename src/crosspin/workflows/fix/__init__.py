"""Finds the smallest change of versions that makes a user's command pass, and proves it by running."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.answers.diagnosis.leads import Diagnoser
from crosspin.answers.diagnosis.suspects import Owners
from crosspin.answers.result_sets import result_sets
from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.running.command.environment import UserEnvironment, find_python, read_environment
from crosspin.running.command.folder_copy import Snapshot
from crosspin.running.command.planner import Planner
from crosspin.running.command.releases import InstallableReleases
from crosspin.running.command.worker import Command, CommandWorker
from crosspin.running.pool import cores
from crosspin.utils.cache import cache_folder, remove_abandoned_work, work_folder
from crosspin.utils.files import digest
from crosspin.utils.platforms import current_platform, require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.fix.frozen import install_frozen
from crosspin.workflows.fix.report import FixReport
from crosspin.workflows.fix.search import FixSearch
from crosspin.workflows.fix.trials import Trials

MAX_WORKERS = 2  # a third would mostly run guesses that the first two make needless


@dataclass(frozen=True, kw_only=True)
class FixRequest:
    """The options of `crosspin fix`."""

    command: Sequence[str]
    python: str | None = None
    freeze: str | None = None  # the text of `pip freeze`, or the like
    keep: Sequence[str] = ()
    outputs: str = ""
    max_runs: int = 30
    timeout: float = 3600


def fix(root: Path, request: FixRequest, progress: Progress) -> FixReport:
    require_cell_platform()
    _refuse_bad_input(request)
    root, index = root.resolve(), Index(root)
    command = Command(request.command, request.outputs, request.timeout)
    remove_abandoned_work()
    with work_folder() as work:
        environment = _environment(root, request, index, work, progress)
        keep = _kept(request.keep, environment)
        earlier_outputs = set(root.glob(request.outputs)) if request.outputs else set()
        folder = Snapshot(root, {*earlier_outputs, work.parent.parent})
        releases = InstallableReleases(index, environment.interpreter, work)
        planner = Planner(environment, releases, keep, work / "plan")
        tables = next(result_sets(None, current_platform()))
        diagnoser = Diagnoser(Owners(environment), releases, planner, tables, root, request.command)
        workers = [
            CommandWorker(command, environment, folder, work / f"worker{number}", index.uv)
            for number in range(min(cores(), MAX_WORKERS))
        ]
        key = digest([str(root), folder.fingerprint, command, environment.interpreter.version, environment.versions])
        with contextlib.closing(Trials(workers, cache_folder("fixes") / f"{key}.jsonl", progress)) as trials:
            search = FixSearch(environment, diagnoser, trials, request.max_runs, request.python)
            try:
                report = search.run()
            except KeyboardInterrupt:
                return search.so_far("It was interrupted. The same command goes on from here.", interrupted=True)
            except Unavailable as error:
                return search.so_far(f"{str(error).rstrip('.')}. The same command goes on from here.")
            trials.forget()
            return report


def _refuse_bad_input(request: FixRequest) -> None:
    if not request.command:
        raise BadInput("give the command after --, as in: crosspin fix -- python convert.py")
    if request.python and request.freeze is not None:
        raise BadInput("give --python or --freeze, not both")
    outputs = Path(request.outputs)
    if outputs.is_absolute() or ".." in outputs.parts or (request.outputs and not outputs.parts):
        raise BadInput("--outputs must be a pattern for files inside the current folder, such as 'out/*.onnx'")


def _environment(root: Path, request: FixRequest, index: Index, work: Path, progress: Progress) -> UserEnvironment:
    if request.freeze is not None:
        return install_frozen(request.freeze, work / "frozen", index.uv, progress)
    environment = read_environment(find_python(root, request.python))
    fixed: dict[str, list[str]] = {}
    for package in environment.packages.values():
        if package.fixed_because:
            fixed.setdefault(package.fixed_because, []).append(package.name)
    for why, names in fixed.items():
        progress(Update(f"Copied as it is, and not varied, since {why}: {', '.join(names)}."))
    return environment


def _kept(names: Sequence[str], environment: UserEnvironment) -> list[str]:
    kept = [str(canonicalize_name(name.strip())) for name in names]
    for name in (each for each in kept if each not in environment.packages):
        raise BadInput(f"--keep {name}: the environment does not have it")
    return kept
