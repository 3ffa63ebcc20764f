"""Sets up the copies of an environment that a search runs a command in."""

import contextlib
import os
import select
import stat
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from crosspin.cells.sources import files_under
from crosspin.locking.index import Index
from crosspin.running.command.environment import UserEnvironment, find_python, read_environment
from crosspin.running.command.folder_copy import Snapshot
from crosspin.running.command.planner import Planner
from crosspin.running.command.releases import InstallableReleases
from crosspin.running.command.worker import Command, CommandWorker
from crosspin.running.pool import cores
from crosspin.utils.cache import cache_folder, remove_abandoned_work, work_folder
from crosspin.utils.files import digest
from crosspin.utils.platforms import require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.command.trials import Trials

MAX_WORKERS = 2  # a third would mostly run guesses that the first two make needless
_SHELLS_OWN = ("_", "OLDPWD", "SHLVL", "COLUMNS", "LINES")


@dataclass(frozen=True)
class Copies:
    root: Path  # the user's folder
    index: Index
    work: Path
    progress: Progress

    def environment(self, python: str | None) -> UserEnvironment:
        """The user's or, if they have none, an empty one."""
        found = find_python(self.root, python)
        if found is None:
            self.progress(Update("There is no active environment and no .venv, so each run starts from an empty one."))
            return read_environment(self.empty_environment())
        environment = read_environment(found)
        fixed: dict[str, list[str]] = {}
        for package in (each for each in environment.packages.values() if each.fixed_because):
            fixed.setdefault(package.fixed_because, []).append(package.name)
        for why, names in fixed.items():
            self.progress(Update(f"Copied as it is, and not varied, since {why}: {', '.join(names)}."))
        return environment

    def empty_environment(self, python: str = sys.executable) -> str:
        """Returns its interpreter."""
        self.index.uv("venv", "--no-project", f"--python={python}", str(self.work / "base"))
        return str(self.work / "base" / "bin" / "python")

    def planner(
        self, environment: UserEnvironment, keep: Collection[str] = (), constraints: Collection[str] = ()
    ) -> Planner:
        releases = InstallableReleases(self.index, environment.interpreter, self.work)
        return Planner(environment, releases, keep, self.work / "plan", constraints)

    def snapshot(self, outputs: str = "") -> Snapshot:
        earlier_outputs = self.root.glob(outputs) if outputs else ()
        ways_there = [str(each) for each in Path(outputs).parents if each.parts]
        holders = {folder for pattern in ways_there for folder in self.root.glob(pattern) if folder.is_dir()}
        return Snapshot(self.root, {*earlier_outputs, self.work.parent.parent}, holders)

    def trials(self, command: Command, environment: UserEnvironment) -> Trials:
        folder = self.snapshot(command.outputs)
        if _is_input_waiting():
            self.progress(Update("The command gets no standard input. To give it a file: -- sh -c 'COMMAND < FILE'"))
        workers = [
            CommandWorker(command, environment, folder, self.work / f"worker{number}", self.index.uv)
            for number in range(min(cores(), MAX_WORKERS))
        ]
        return Trials(workers, self.journal([folder.fingerprint, command], environment), self.progress)

    def journal(self, what_runs: object, environment: UserEnvironment) -> Path:
        variables = {name: value for name, value in os.environ.items() if name not in _SHELLS_OWN}
        sources = (
            file for each in environment.packages.values() if each.location for file in files_under(each.location)
        )
        edited = {str(file): file.stat().st_mtime_ns for file in sources if file.suffix == ".py" and file.exists()}
        versions = [environment.interpreter.version, environment.versions]
        key = digest(ascii([self.root, what_runs, versions, sorted(variables.items()), edited]))  # any bytes may occur
        return cache_folder("fixes") / f"{key}.jsonl"


@contextlib.contextmanager
def open_copies(root: Path, progress: Progress) -> Iterator[Copies]:
    require_cell_platform()
    remove_abandoned_work()
    with work_folder() as work:
        yield Copies(root.resolve(), Index(root.resolve()), work, progress)


def _is_input_waiting() -> bool:
    mode = os.fstat(0).st_mode
    return stat.S_ISREG(mode) or (stat.S_ISFIFO(mode) and bool(select.select([0], [], [], 0)[0]))
