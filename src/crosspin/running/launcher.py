"""The host's end of `crosspin.cell.supervisor`."""

import contextlib
import itertools
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from crosspin.errors import Unavailable
from crosspin.probes.literals import CELL_SIDE
from crosspin.running.search_path import search_path
from crosspin.running.virtualenv import Virtualenv
from crosspin.utils.cache import cache_folder

CAN_FORK_WARM = sys.platform == "linux"  # macOS's system libraries are not safe across a fork
# Cells run other people's newest code, so they see no variable but these: no token, no password.
_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "TERM", "COLUMNS")
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # sitecustomize shares bytecode instead
    "HF_HUB_OFFLINE": "1",
    "TRANSFORMERS_OFFLINE": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "TOKENIZERS_PARALLELISM": "false",
    # Cells run side by side, one to a core. One thread also keeps sums in one order, and forks safe.
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
}
# Each start of pytest needs these. The plugin itself is left out, as pytest warns of one that is already imported.
_HARNESS = (
    *("pytest", "crosspin.cell.fixture", "crosspin.cell.own", "crosspin.cell.leaks", "packaging.requirements"),
    *(f"_pytest.{name}" for name in ("_argcomplete", "helpconfig", "skipping", "threadexception", "warnings")),
    "readline",
)
_LOAD_SECONDS = 300
_POLL_SECONDS = 0.025
_POLLS_PER_LOOK = 10


class Launcher:
    def __init__(self, work: Path) -> None:
        self._work = work
        self._process: subprocess.Popen[bytes] | None = None
        self._layers: list[int] = []
        self._loaded: tuple[Path, Sequence[Sequence[str]]] | None = None
        # Only the cell side is copied, so a cell can import nothing of the host's.
        self.import_path = work / "side"
        self.cell_side = self.import_path / "crosspin" / "cell"
        shutil.copytree(CELL_SIDE, self.cell_side, ignore=shutil.ignore_patterns("__pycache__"))
        (self.cell_side.parent / "__init__.py").touch()

    def prepare(self, environment: Virtualenv, warm: Sequence[Sequence[str]]) -> None:
        """Drop the layers that the environment has outgrown, and load the missing ones."""
        self._empty_folders()
        warm = warm if CAN_FORK_WARM else ()
        if self._loaded != (environment.folder, warm) or not self._ask({"do": "check"}):
            self.close()
            self._start(environment)
            self._loaded = (environment.folder, warm)
        for depth in range(len(self._layers) - 1, len(warm)):
            if not self._ask({"do": "load", "harness": _HARNESS, "modules": warm[depth]}):
                self.close()
                self._start(environment)
            if len(self._layers) != depth + 2:
                break

    def run(
        self, command: Mapping[str, object], *, serve: Callable[[], None], must_stop: Callable[[int], bool]
    ) -> tuple[int, str]:
        """Run pytest with an empty HOME and TMPDIR, and return its exit status and the tail of its output.

        Meanwhile `serve` is called often, and `must_stop`, with the bytes of memory in use, several times a second.
        """
        self._empty_folders()
        try:
            if not self._ask({"do": "run", **command}):
                raise EOFError
            polls = itertools.count(1)
            while (reply := self._read(_POLL_SECONDS)) is None:
                serve()
                if next(polls) % _POLLS_PER_LOOK == 0 and must_stop(self._memory()):
                    _kill(self._probe_processes())
            if "returncode" not in reply:
                raise EOFError
        except EOFError:
            self.close()
            raise Unavailable("The process that runs the probes was killed, or did not start.") from None
        _kill(self._probe_processes())
        return reply["returncode"], reply["output"]

    def _empty_folders(self) -> None:
        """They keep their paths, which a warm process may have noted."""
        for folder in (self._work / "home", self._work / "tmp"):
            with tempfile.TemporaryDirectory(dir=self._work, ignore_cleanup_errors=True) as trash:
                if folder.exists():
                    folder.rename(Path(trash, "old"))
            folder.mkdir()

    def close(self) -> None:
        if self._process:
            self._layers = []
            _kill(self._probe_processes())
            with self._process:
                self._process.kill()
        self._process, self._loaded = None, None

    def _start(self, environment: Virtualenv) -> None:
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
        variables |= {
            "PATH": search_path(environment.python.parent, self._work / "stubs"),
            "PYTHONPATH": os.pathsep.join(map(str, (self.import_path, self.cell_side / "startup"))),
            "VIRTUAL_ENV": str(environment.folder),
            "HOME": str(self._work / "home"),
            "TMPDIR": str(self._work / "tmp"),
            "CROSSPIN_BYTECODE": str(cache_folder("bytecode")),
        }
        self._process = subprocess.Popen(
            [environment.python, "-m", "crosspin.cell.supervisor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=self.import_path,
            env=variables,
            start_new_session=True,  # Ctrl-C is for the host: in a probe it would read as a crash
        )
        self._layers = [self._process.pid]

    def _ask(self, command: Mapping[str, object]) -> dict[str, Any] | None:
        if self._process is None or self._process.stdin is None:
            return None
        try:
            self._process.stdin.write(json.dumps(command).encode() + b"\n")
            return self._read(_LOAD_SECONDS)
        except (BrokenPipeError, EOFError):
            return None

    def _read(self, seconds: float) -> dict[str, Any] | None:
        assert self._process and self._process.stdout
        if not select.select([self._process.stdout], [], [], seconds)[0]:
            return None
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        reply: dict[str, Any] = json.loads(line)
        self._layers = reply["layers"]
        return reply

    def _probe_processes(self) -> list[psutil.Process]:
        assert self._process
        with contextlib.suppress(psutil.Error):
            children = psutil.Process(self._process.pid).children(recursive=True)
            return [child for child in children if child.pid not in self._layers]
        return []

    def _memory(self) -> int:
        total = 0
        for process in self._probe_processes():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total


def _kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def kill_descendants() -> None:
    _kill(psutil.Process().children(recursive=True))
