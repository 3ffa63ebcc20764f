"""Runs a user's command once, in copies of their environment and their folder, and says how it ended."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from crosspin.errors import BadInput
from crosspin.locking.uv import Uv
from crosspin.probes.catalogue import workaround_files
from crosspin.probes.literals import CELL_SIDE
from crosspin.running.command.environment import UserEnvironment
from crosspin.running.command.environment_copy import PYTHONS_LOG, EnvironmentCopy
from crosspin.running.command.folder_copy import FolderCopy, Snapshot
from crosspin.running.other_pythons import bypassed_for, has_started, holds_others
from crosspin.running.outcome import MAX_FINDINGS
from crosspin.running.scans import scan_all
from crosspin.running.search_path import search_path
from crosspin.running.skipped_tests import ALL_SKIPPED, skipped_every_test
from crosspin.running.trouble import command_trouble, is_disk_full
from crosspin.scan import model_files
from crosspin.scan.finding import Finding
from crosspin.utils.cache import cache_folder
from crosspin.utils.files import is_inner_pattern
from crosspin.utils.text import printable

_TAIL_BYTES = 200_000
_SOME_PASSED = re.compile(r"^=+ .*\b\d+ passed\b", re.MULTILINE)
SITE = "<site-packages>"  # stands for the copy's, in the output


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    outputs: str = ""  # a pattern for model files that it must write, all of them finite
    timeout: float = 3600
    is_pytest: bool = False  # then a test must pass too, as pytest exits 0 when all are skipped

    def __post_init__(self) -> None:
        if not self.words:
            raise BadInput("give the command after --, as in: -- python convert.py")
        if Path(self.words[0]).name.startswith("python") and "-" in self.words[1:2]:
            raise BadInput("the command gets no standard input, so save the script as a file")
        if self.outputs and not is_inner_pattern(self.outputs):
            raise BadInput("--outputs must be a pattern for files inside the current folder, such as 'out/*.onnx'")


class CommandRun(msgspec.Struct, frozen=True, kw_only=True):
    returncode: int
    output: str  # the tail, with the user's own paths for those of the copies
    fault: str = ""  # what is wrong besides the exit status: no end, or a model that is missing or not finite
    timed_out: bool = False
    findings: tuple[Finding, ...] = ()
    trouble: str = ""  # the machine's, so that nothing was learnt

    @property
    def passed(self) -> bool:
        return not (self.returncode or self.fault or self.trouble)


class CommandWorker:
    def __init__(self, command: Command, environment: UserEnvironment, folder: Snapshot, work: Path, uv: Uv) -> None:
        self._command, self._original, self._root, self._work = command, environment, folder.root, work
        prefix = Path(environment.interpreter.prefix)
        self._folder = FolderCopy(folder, work / "folder", (prefix.resolve(), work / "env"))
        self._environment = EnvironmentCopy(environment, work / "env", uv, {str(folder.root): str(self._folder.root)})
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, changes: Mapping[str, str], workarounds: Sequence[str] = (), *, fresh: bool = False) -> CommandRun:
        self._environment.prepare(changes, fresh=fresh)
        self._folder.restore()
        shutil.rmtree(self._work / "tmp", ignore_errors=True)
        (self._work / "tmp").mkdir(exist_ok=True)
        (self._work / PYTHONS_LOG).unlink(missing_ok=True)
        returncode = self._execute(self._work / "output", workarounds)
        self._refuse_other_versions(changes)
        run = self._judge(returncode, self._tail(self._work / "output"))
        if run.passed:
            self._refuse_idle_copy()
        return replace(run, trouble="The disk is full.") if not run.passed and is_disk_full(self._work) else run

    def _refuse_other_versions(self, changes: Mapping[str, str]) -> None:
        """The outcome would say nothing about the versions that were asked for."""
        copy, original = self._environment, Path(self._original.interpreter.prefix)
        if other := bypassed_for(self._work / PYTHONS_LOG, copy.folder, original, self._work, changes):
            shown = str(other).replace(str(self._folder.root.resolve()), str(self._root))
            raise BadInput(
                f"the command runs the Python of {shown}, where crosspin cannot change versions; "
                "make it call plain `python` or `pytest`"
            )
        if holds_others((self._root / each for each in _import_path()), changes):
            raise BadInput(f"PYTHONPATH has its own {' or '.join(changes)}, which would hide the one being tried")
        for name, version in changes.items():
            found = [Version(each.version) for each in distributions(name=name, path=[str(copy.site)])]
            if found != [Version(version)]:
                raise BadInput(f"the command replaced {name} {version} by itself; leave out its step that installs")

    def _refuse_idle_copy(self) -> None:
        """A package's own program, such as ruff, may need no Python."""
        copy = self._environment.folder
        if (
            not has_started(self._work / PYTHONS_LOG, copy)
            and not (copy / "bin" / Path(self._command.words[0]).name).exists()
        ):
            raise BadInput(
                "the command never started this environment's Python; make it call plain `python` or `pytest`"
            )

    def _judge(self, returncode: int | None, output: str) -> CommandRun:
        run = CommandRun(returncode=1 if returncode is None else returncode, output=output)
        if returncode is None:
            return replace(run, fault=f"No end within {self._command.timeout:g} s.", timed_out=True)
        if returncode:
            return replace(run, trouble=command_trouble(output, returncode))
        if skipped_every_test(output):
            return replace(run, fault=ALL_SKIPPED)
        if self._command.is_pytest and not _SOME_PASSED.search(output):
            return replace(run, fault="No test passed.")
        return self._check_outputs(run) if self._command.outputs else run

    def kill(self) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _execute(self, log: Path, workarounds: Sequence[str]) -> int | None:
        """The exit status, or None if it did not end in time."""
        words = [self._in_copy(word) for word in self._command.words]
        patches = os.pathsep.join(str(workaround_files()[name]) for name in workarounds)
        with log.open("wb") as output:
            try:
                self._process = subprocess.Popen(
                    words,
                    cwd=self._folder.root,
                    env=self._variables() | {"CROSSPIN_WORKAROUNDS": patches},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,  # Ctrl-C is for crosspin: in the command it would read as a failure
                )
            except (FileNotFoundError, PermissionError) as error:
                raise BadInput(
                    f"{self._command.words[0]}: cannot be run in this environment ({error.strerror})"
                ) from None
        try:
            return self._process.wait(self._command.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self.kill()
            self._process.wait()
            self._process = None

    def _in_copy(self, text: str) -> str:
        """A path into the user's environment or folder leads into the copy."""
        scripts, copy = self._original.interpreter.scripts, self._environment.folder / "bin"
        if text == self._original.interpreter.executable:
            return str(self._environment.python)
        if str(Path(os.path.normpath(self._root / text)).parent) == scripts and (copy / Path(text).name).exists():
            return str(copy / Path(text).name)
        if text == str(self._root):
            return str(self._folder.root)
        return text.replace(f"{self._root}/", f"{self._folder.root}/") if self._root.name else text

    def _variables(self) -> dict[str, str]:
        """The user's own, so that the command has their model cache, their logins and the network."""
        environment = str(self._environment.folder)
        variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "FORCE_COLOR")}
        return variables | {
            "PYTHONPATH": os.pathsep.join([str(CELL_SIDE / "announce"), *map(self._in_copy, _import_path())]),
            "CROSSPIN_PYTHONS": str(self._work / PYTHONS_LOG),
            "PATH": search_path(self._environment.python.parent, self._work / "stubs"),
            "PWD": str(self._folder.root),
            "TMPDIR": str(self._work / "tmp"),
            "VIRTUAL_ENV": environment,
            "UV_PROJECT_ENVIRONMENT": environment,
            "UV_NO_SYNC": "1",  # or `uv run` would put the project's own versions back
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",  # the copy shares bytecode instead
            "CROSSPIN_BYTECODE": str(cache_folder("bytecode")),
        }

    def _tail(self, log: Path) -> str:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
            text = printable(file.read().decode(errors="replace"))
        site = self._environment.site
        for path in (str(site), os.path.relpath(site, self._folder.root)):
            text = text.replace(path, SITE)
        return text.replace(str(self._folder.root), str(self._root))

    def _check_outputs(self, run: CommandRun) -> CommandRun:
        """A pattern such as `out/*` also matches a model's configuration and the like, which are passed over."""
        written = sorted(self._folder.root.glob(self._command.outputs))
        if not written:
            return replace(run, fault=f"It wrote nothing that matches {self._command.outputs}.")
        models = [path for path in written if any(model_files(path))] or written
        for scan in (each for path in models for each in scan_all(path)):
            if isinstance(scan, BadInput):
                return replace(run, fault=f"An output cannot be read: {scan}".replace(f"{self._folder.root}/", ""))
            name = Path(scan.path).relative_to(self._folder.root)
            if scan.findings:
                fault = f"{name} is not finite: {scan.findings[0].describe()}"
                return replace(run, fault=fault, findings=tuple(scan.findings[:MAX_FINDINGS]))
            if scan.unread:
                raise BadInput(f"--outputs: {name} cannot be checked: {scan.unread[0]}")
        return run


def _import_path() -> list[str]:
    return os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
