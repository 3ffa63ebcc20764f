"""The one way to start a check and to end it: the host's end of `crosspin.cell.supervisor`."""

import contextlib
import itertools
import json
import os
import select
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from crosspin.engine.environments.model import Installation
from crosspin.engine.footprint import Footprint, Packages, footprint_in
from crosspin.engine.observer import Observer
from crosspin.engine.variables import isolated_variables
from crosspin.errors import Unavailable
from crosspin.probes.literals import CELL_SIDE
from crosspin.utils.files import remove_tree

CAN_FORK_WARM = sys.platform == "linux"  # macOS's system libraries are not safe across a fork
# Each start of pytest needs these. The plugin itself is left out, as pytest warns of one that is already imported.
_HARNESS = (
    *("pytest", "crosspin.cell.fixture", "crosspin.cell.own", "crosspin.cell.leaks", "mmap", "packaging.requirements"),
    *(f"_pytest.{name}" for name in ("_argcomplete", "helpconfig", "skipping", "threadexception", "warnings")),
    "readline",
)
_KEEPER = "sandbox-keeper"
_LOAD_SECONDS = 300
_POLL_SECONDS = 0.025
_POLLS_PER_LOOK = 10


class Launcher:
    def __init__(self, work: Path, runs: Path) -> None:
        """`work` is for what lasts from run to run. `runs` is for one run at a time, and hidden from the others."""
        self.work, self.run_folder, self.layer = work, runs / "run", runs / "layer"
        self._process: subprocess.Popen[bytes] | None = None
        self._layers: list[int] = []
        self._footprints: list[tuple[Footprint, str]] = []  # of each layer, with its state when that was loaded
        self._seen: set[psutil.Process] = set()
        self._loaded: tuple[str, Sequence[Sequence[str]]] | None = None
        # Only the cell side is copied, so a cell can import nothing of the host's.
        self.import_path = work / "side"
        self.cell_side = self.import_path / "crosspin" / "cell"
        shutil.copytree(CELL_SIDE, self.cell_side, ignore=shutil.ignore_patterns("__pycache__"))
        (self.cell_side.parent / "__init__.py").touch()
        self.observer = Observer(work, self.run_folder)

    @property
    def footprint(self) -> Footprint:
        """What the warm process has used, and each check that is forked from it inherits."""
        return self._footprints[-1][0]

    def prepare(self, installation: Installation, packages: Packages, warm: Sequence[Sequence[str]]) -> None:
        """Drop the layers that the environment has outgrown, and load the missing ones."""
        self.clear()
        warm = warm if CAN_FORK_WARM else ()
        self.observer.configure_for_warming(installation, with_footprint=bool(warm))
        # The changes to a user's environment are there only inside the sandbox, so it cannot start a check.
        python = sys.executable if installation.added else installation.interpreter.executable
        if installation.is_new or self._loaded != (python, warm) or not self._drop_stale_layers(packages):
            self._start(python, installation, packages, warm)
        for depth in range(len(self._layers) - 1, len(warm)):
            if not self._ask({"do": "load", "harness": _HARNESS, "modules": warm[depth]}):
                self._start(python, installation, packages, warm)
            if len(self._layers) != depth + 2:
                break
            self._note_footprint(packages, self.footprint)

    def _drop_stale_layers(self, packages: Packages) -> bool:
        """Tell whether one is left, and answers."""
        while self._footprints[-1][1] != packages.state_of(self.footprint, with_dependencies=False):
            self._footprints.pop()
            if not (self._footprints and self._ask({"do": "leave"})):
                return False
        return bool(self._ask({"do": "check"})) and len(self._layers) == len(self._footprints)

    def _note_footprint(self, packages: Packages, below: Footprint) -> None:
        footprint = below | footprint_in(self.observer.facts())
        self._footprints.append((footprint, packages.state_of(footprint, with_dependencies=False)))

    def clear(self) -> None:
        """Throw away all that the last run left. The folders keep their paths, which a warm process may have noted."""
        for folder in (self.layer, self.run_folder):
            remove_tree(folder)
        for folder in (self.layer, self.run_folder / "home", self.run_folder / "tmp"):
            folder.mkdir(parents=True)

    def run(
        self,
        command: Mapping[str, object],
        *,
        serve: Callable[[int], None],
        must_stop: Callable[[Sequence[psutil.Process]], bool],
    ) -> tuple[int, str]:
        """Run a check, and return its exit status and the tail of its output.

        Meanwhile `serve` is called often, with its process, and `must_stop` less often, with all of its processes.
        """
        try:
            if not (started := self._ask({"do": "run", "tail": str(self.work / "tail"), **command})):
                raise EOFError
            polls = itertools.count(1)
            while (reply := self._read(_POLL_SECONDS)) is None:
                serve(started["pid"])
                if next(polls) % _POLLS_PER_LOOK == 0 and must_stop(self._working_processes()):
                    kill(self._check_processes())
            if "returncode" not in reply:
                raise EOFError
        except EOFError:
            self.close()
            raise Unavailable("The process that runs the checks was killed, or did not start.") from None
        finally:
            kill(self._seen)  # macOS hands an orphan to no process of ours
            self._seen = set()
        return reply["returncode"], (self.work / "tail").read_bytes().decode(errors="replace")

    def close(self) -> None:
        if self._process:
            self._layers = []
            kill(self._check_processes())
            with contextlib.suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process, self._loaded = None, None

    def _start(
        self, python: str, installation: Installation, packages: Packages, warm: Sequence[Sequence[str]]
    ) -> None:
        self.close()
        self._process = subprocess.Popen(
            [python, "-B", *(["-S"] if installation.added else []), "-m", "crosspin.cell.supervisor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=self.import_path,
            env=isolated_variables(installation.interpreter, self.run_folder) | {"PYTHONPATH": str(self.import_path)},
            start_new_session=True,  # Ctrl-C is for the host: in a check it would read as a crash
        )
        self._layers, self._footprints, self._loaded = [self._process.pid], [], (python, warm)
        self._ask({"do": "check"})  # or it might start late, and take a run's settings of the observer for its own
        self._note_footprint(packages, frozenset())

    def _ask(self, command: Mapping[str, object]) -> dict[str, Any] | None:
        if self._process is None or self._process.stdin is None:
            return None
        try:
            with os.fdopen(self._process.stdin.fileno(), "wb", closefd=False) as commands:
                commands.write(json.dumps(command).encode() + b"\n")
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

    def _check_processes(self) -> set[psutil.Process]:
        assert self._process
        with contextlib.suppress(psutil.Error):
            children = psutil.Process(self._process.pid).children(recursive=True)
            self._seen |= {child for child in children if child.pid not in self._layers}
        return self._seen

    def _working_processes(self) -> list[psutil.Process]:
        """List the check's processes, without those that only keep its sandbox."""
        working = []
        self._seen = {process for process in self._check_processes() if process.is_running()}
        for process in self._seen:
            with contextlib.suppress(psutil.Error):
                if process.name() != _KEEPER and process.status() != psutil.STATUS_ZOMBIE:
                    working.append(process)
        return working


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
