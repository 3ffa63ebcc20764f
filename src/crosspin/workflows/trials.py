"""What `fix`, `try`, `bisect` and `bounds` share: a user's command, run on changes to their environment."""

import codecs
import contextlib
import functools
import os
import select
import shutil
import stat
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.engine.environments.builds import Builds
from crosspin.engine.environments.installed import UserEnvironment, find_python, read_environment
from crosspin.engine.environments.locked import interpreter
from crosspin.engine.environments.planner import Planner
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.engine.invocation import SessionOptions
from crosspin.engine.judge.command import NOT_STARTED
from crosspin.engine.judge.versions import OTHER_VERSIONS
from crosspin.engine.pool import LocalPool, Task, cores
from crosspin.engine.runner import RunOptions
from crosspin.engine.sandbox import SandboxOptions, choose_kind
from crosspin.engine.server import port_of
from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.installer import Installer
from crosspin.locking.model import Changes, Request, Unresolved
from crosspin.matrix.model import ProbeEntry
from crosspin.results.model import CellResult
from crosspin.search.driver import Driver
from crosspin.search.journal import Journal
from crosspin.search.protocol import Candidate, Versions
from crosspin.specs.model import Cell
from crosspin.specs.probes import with_workarounds
from crosspin.specs.sources import Sources
from crosspin.utils.cache import cache_folder, work_folder
from crosspin.utils.cutoffs import now
from crosspin.utils.files import digest, is_inner_pattern
from crosspin.utils.platforms import current_platform, require_cell_platform
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import count

PROBE = "command"
MAX_WORKERS = 2  # a third would mostly run guesses that the first two make needless
_JOURNAL_SECONDS = 24 * 3600  # a command also depends on what cannot be seen, such as a server
_SHELLS_OWN = ("_", "OLDPWD", "SHLVL", "COLUMNS", "LINES")
_LARGE_DOWNLOAD_BYTES = 200_000_000
_UNPACKED_PER_BYTE = 2
_SPARE_IPYTHON = "ipython<9"  # it still has the names that older releases of matplotlib import
_NAMED = 4  # packages, in the name of a run


class _NotebookCell(msgspec.Struct):
    cell_type: str
    source: str | list[str]


class _Notebook(msgspec.Struct):
    cells: list[_NotebookCell]


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    outputs: str = ""  # a pattern for model files that it must write, all of them finite
    timeout: float = 3600
    url: str = ""  # where it must answer, as a server

    def __post_init__(self) -> None:
        if not self.words:
            raise BadInput("give the command after --, as in: -- python convert.py")
        if Path(self.words[0]).name.startswith("python") and "-" in self.words[1:2]:
            raise BadInput("the command gets no standard input, so save the script as a file")
        if self.outputs and not is_inner_pattern(self.outputs):
            raise BadInput("--outputs must be a pattern for files inside the current folder, such as 'out/*.onnx'")
        if self.url and port_of(self.url) and self.outputs:
            raise BadInput("a server is stopped once it answers, so give --url or --outputs, not both")

    @property
    def entry(self) -> ProbeEntry:
        """The same command as a matrix has it."""
        return ProbeEntry(
            PROBE, command=tuple(self.words), outputs=self.outputs, cwd="project", timeout=self.timeout, isolated=False
        )


@dataclass(frozen=True)
class Workbench:
    """The user's folder and environment, before it is settled what to run there."""

    root: Path
    found: UserEnvironment | None
    index: Index
    work: Path
    sandbox: SandboxOptions
    progress: Progress
    _announced: set[tuple[str, str]] = field(default_factory=set)

    @functools.cached_property
    def builds(self) -> Builds:
        return Builds(self.index.uv, self.work, self.sandbox, self.progress)

    def environment(self) -> UserEnvironment:
        """Give the user's environment or, if they have none, an empty one."""
        if self.found is None:
            self.progress(Update("There is no active environment and no .venv, so each run starts from an empty one."))
            return self.empty()
        fixed: dict[str, list[str]] = {}
        for package in (package for package in self.found.packages.values() if package.fixed_because):
            fixed.setdefault(package.fixed_because, []).append(package.name)
        for why, names in fixed.items():
            self.progress(Update(f"Used as it is, and not varied, since {why}: {', '.join(names)}."))
        return self.found

    def empty(self, minor: str = "") -> UserEnvironment:
        return read_environment(self.empty_environment(minor))

    def empty_environment(self, minor: str = "") -> str:
        """Make one, by default on the user's Python, and return its interpreter."""
        own = self.found.interpreter.executable if self.found else sys.executable
        python = interpreter(minor) if minor else own
        folder = self._new_folder() / "env"
        self.index.uv("venv", "--no-project", f"--python={python}", str(folder))
        return str(folder / "bin" / "python")

    def trials(
        self,
        environment: UserEnvironment,
        keep: Collection[str] = (),
        constraints: Collection[str] = (),
        *,
        every_change: bool = False,
    ) -> "Trials":
        """`every_change` also allows source releases, and removing what a change leaves behind."""
        releases = InstallableReleases(self.index, environment.interpreter, with_sources=every_change)
        planner = Planner(
            environment, releases, self.builds, keep, self._new_folder() / "plan", constraints, may_remove=every_change
        )
        return Trials(self, environment, planner)

    def announce_download(self, releases: InstallableReleases, versions: Versions) -> None:
        """Say so before a release as large as torch is fetched, and never fill the disk with it."""
        new = {release for release in versions.items() if release[1]} - self._announced
        self._announced.update(new)
        sizes = _sizes(releases, dict(new))
        if (total := sum(sizes.values())) < _LARGE_DOWNLOAD_BYTES:
            return
        what = " ".join(max(sizes, key=sizes.__getitem__))
        what += f" and {count(len(sizes) - 1, 'package')} with it" if len(sizes) > 1 else ""
        if total * _UNPACKED_PER_BYTE > shutil.disk_usage(self.work).free:
            raise Unavailable(f"The disk has no room to try {what}, a download of {total / 1e9:.1f} GB.")
        self.progress(Update(f"Downloading {what}, unless uv's cache has it: {total / 1e9:.1f} GB."))

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))


@dataclass(frozen=True)
class Trials:
    """Makes the candidates and the tasks for changes to one environment, and the driver that runs them."""

    bench: Workbench
    environment: UserEnvironment
    planner: Planner

    def is_large(self, changes: Versions) -> bool:
        return sum(_sizes(self.planner.releases, changes).values()) >= _LARGE_DOWNLOAD_BYTES

    def refuse_fixed(self, packages: Collection[str]) -> None:
        for package in filter(None, map(self.environment.packages.get, packages)):
            if package.fixed_because:
                raise BadInput(f"{package.name} cannot be varied in this environment, since {package.fixed_because}")

    def as_installed_today(self, versions: Versions, pins: Collection[str]) -> Candidate:
        changes = self.planner.changes_today(versions, pins)
        if isinstance(changes, Unresolved):
            return Candidate(versions, {}, unresolved=changes)
        return Candidate(versions, changes)

    def task(self, command: Command, candidate: Candidate, name: str = "") -> Task:
        (spec,) = with_workarounds(command.entry, self.bench.root)
        words = self._notebook_words(command.words[0]) if is_notebook(command.words) else command.words
        options = spec.options | {"command": words, "root": ""}  # the words are as typed, with no placeholder
        spec = replace(spec, options=options, watch=replace(candidate.watch, url=command.url))
        versions = {
            name: version for name, version in (self.environment.versions | candidate.changes).items() if version
        }
        pins = tuple(f"{package}=={version}" for package, version in candidate.asked.items() if version)
        python = self.environment.interpreter.minor
        cell = Cell(
            name=name or describe_candidate(candidate),
            request=Request(python=python, platform=current_platform(), cutoff=now(), pins=pins),
            probes=(replace(spec, id=spec.id.with_workaround("+".join(candidate.workarounds))),),
            axes={package: version for package, version in candidate.asked.items() if version},
            root=self.bench.root,
            memory_gb=float("inf"),
        )
        self.bench.announce_download(self.planner.releases, candidate.changes)
        changes = Changes(changed=candidate.changes, versions=versions)
        return Task(
            cell, candidate.unresolved or changes, afresh=candidate.afresh, why=candidate.why, attempt=candidate.attempt
        )

    def _notebook_words(self, notebook: str) -> list[str]:
        """Give the command that runs a notebook. IPython is put beside an environment that lacks it."""
        path, interpreter = self.bench.root / notebook, self.environment.interpreter
        spare = self.bench.work / f"ipython{interpreter.minor}" / "site-packages"
        if not spare.exists():
            try:
                msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_Notebook)
            except (OSError, msgspec.DecodeError) as error:
                raise BadInput(
                    f"{notebook}: is no notebook of format 4 ({getattr(error, 'strerror', error)})"
                ) from None
            spare.mkdir(parents=True)
            if "ipython" not in self.environment.packages:
                options = [f"--python={interpreter.executable}", f"--target={spare}", "--only-binary=:all:"]
                self.bench.index.uv("pip", "install", *options, _SPARE_IPYTHON)
        return ["python", "-m", "_crosspin.notebook", notebook, str(spare)]

    def driver(self, check: Command | Sequence[str], max_runs: float = float("inf"), first_run: int = 1) -> Driver:
        """Make the driver for a command, or for the probes of these ids."""
        bench, is_command = self.bench, isinstance(check, Command)
        if is_command:
            choose_kind(bench.sandbox.kind, bench.root)  # to refuse before anything is installed
        if is_command and _is_input_waiting():
            bench.progress(Update("The command gets no standard input. To give it a file: -- sh -c 'COMMAND < FILE'"))
        options = RunOptions(SessionOptions(sandbox=bench.sandbox, progress=bench.progress), original=self.environment)
        return Driver(
            pool=LocalPool(options, bench.index, self.width),
            progress=bench.progress,
            journal=self._journal(check),
            keep=self._refuse_a_command_that_shows_nothing if is_command else lambda task, result: None,
            max_runs=max_runs,
            first_run=first_run,
            is_open_ended=True,
            is_crowded=isinstance(check, Command) and bool(check.url),
        )

    @property
    def width(self) -> int:
        return min(cores(), MAX_WORKERS)

    def _journal(self, check: object) -> Journal:
        variables = {name: value for name, value in os.environ.items() if name not in _SHELLS_OWN}
        versions = [self.environment.interpreter.version, self.environment.versions]
        key = digest(ascii([self.bench.root, check, self.bench.sandbox, versions, sorted(variables.items())]))
        return Journal(cache_folder("journals") / f"{key}.jsonl", _has_the_same_inputs, _JOURNAL_SECONDS)

    def _refuse_a_command_that_shows_nothing(self, task: Task, result: CellResult) -> None:
        for probe in result.results:
            program = task.cell.probes[0].options["command"][0]
            is_nowhere = NOT_STARTED in probe.facts and not self._may_bring(program, task)
            if OTHER_VERSIONS in probe.facts or is_nowhere:
                raise BadInput(
                    f"the command says nothing about versions: {probe.error}" if not is_nowhere else probe.error
                )

    def _may_bring(self, program: str, task: Task) -> bool:
        """Tell whether a program that did not start may be there with other versions, or after a reinstall."""
        name = Path(program).name
        return name in task.cell.axes or bool(self.environment.owners_of_program(name))


@contextlib.contextmanager
def open_workbench(
    root: Path, python: str | None, sandbox: SandboxOptions, progress: Progress, words: Sequence[str] = ()
) -> Iterator[Workbench]:
    """`words` are the command, which may choose an environment."""
    require_cell_platform()
    root = root.resolve()
    found = read_environment(path) if (path := find_python(root, python, words)) else None
    if found:
        installer = Installer(found.installer, found.interpreter.executable, Path(found.interpreter.prefix))
    else:
        installer = Installer("uv", sys.executable, Path(sys.prefix))
    with work_folder() as work:
        yield Workbench(root, found, Index(root, installer), work, sandbox, progress)


def is_notebook(words: Sequence[str]) -> bool:
    return len(words) == 1 and words[0].lower().endswith(".ipynb")


def describe_candidate(candidate: Candidate) -> str:
    named = [f"{name} {version}" if version else f"no {name}" for name, version in candidate.asked.items()]
    text = ", ".join(named[:_NAMED]) or "as it is"
    if (others := max(len(candidate.changes), len(named)) - len(named[:_NAMED])) > 0:
        text += f" and {count(others, 'package')} with it"
    return f"{text}, with {' and '.join(candidate.workarounds)}" if candidate.workarounds else text


def _sizes(releases: InstallableReleases, versions: Versions) -> dict[tuple[str, str], int]:
    releases.prefetch(name for name, version in versions.items() if version)
    return {release: releases.size(*release) for release in versions.items() if release[1]}


def _has_the_same_inputs(task: Task, result: CellResult) -> bool:
    sources, specs = Sources(task.cell.root), {spec.id: spec.source for spec in task.cell.probes}
    return all(probe.source == sources.hash(specs[probe.id], probe.inputs, probe.readers) for probe in result.results)


def _is_input_waiting() -> bool:
    mode = os.fstat(0).st_mode
    return stat.S_ISREG(mode) or (stat.S_ISFIFO(mode) and bool(select.select([0], [], [], 0)[0]))
