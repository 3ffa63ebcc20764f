"""Starts each check for the host in its sandbox, keeps its output, and ends it with all that it started.

The host sends one JSON command per line and reads one reply. `load` forks a layer that imports modules and takes over;
`run` then forks from the top layer, so those imports are paid once for many cells. On `leave` that layer exits,
and the one below it answers. When the host is gone, however that came, so is the check.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import json
import os
import select
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

from crosspin.cell import sandbox
from crosspin.cell.command import run_command
from crosspin.cell.sandbox import system

TAIL_BYTES = 200_000
MAX_LOG_BYTES = 10_000_000
_STALE, _NOT_LOADED = 70, 71  # a layer's exit statuses


class Supervisor:
    def __init__(self) -> None:
        self._commands = os.fdopen(os.dup(0), "rb")
        self._replies, self._terminal = os.dup(1), os.dup(2)
        silence = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(silence, descriptor)
        self._layers = [os.getpid()]

    def serve(self) -> NoReturn:
        system.adopt_orphans()  # so that none escapes
        for line in self._commands:
            command = json.loads(line)
            if command["do"] == "run":
                self._run(command)
            elif command["do"] == "load":
                self._load(command["harness"], command["modules"])
            elif command["do"] == "leave":
                os._exit(_STALE)
            else:
                self._reply()
        os._exit(0)

    def _reply(self, **fields: Any) -> None:
        with os.fdopen(self._replies, "w", encoding="utf-8", closefd=False) as replies:
            replies.write(json.dumps({"layers": self._layers, **fields}) + "\n")

    def _load(self, harness: list[str], modules: list[str]) -> None:
        layer = os.fork()
        if layer == 0:
            try:
                gc.disable()  # imports make little garbage, and collecting it is a fifth of their time
                _forget_old_files()
                for module in harness:
                    with contextlib.suppress(ImportError):  # not every pytest, or build of Python, has them all
                        importlib.import_module(module)
                for module in modules:
                    importlib.import_module(module)
                _index_modules()
                if threading.active_count() == 1:  # a fork would lose other threads
                    gc.freeze()
                    gc.enable()
                    self._layers.append(os.getpid())
                    self._reply()
                    self.serve()
            finally:
                os._exit(_NOT_LOADED)  # the probes will meet the same failure, and report it
        if os.waitpid(layer, 0)[1] == 0:
            os._exit(0)
        self._reply()

    def _run(self, command: dict[str, Any]) -> None:
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            self._become_check(command, writing)
        os.close(writing)
        try:
            self._reply(pid=child)
            status, tail = self._follow(child, reading, command)
        except (EOFError, BrokenPipeError):
            _end_all(child)
            os._exit(0)
        _end_all(child)
        os.close(reading)
        with contextlib.suppress(OSError):
            Path(command["tail"]).write_bytes(tail)
        self._reply(returncode=system.returncode_of(status))

    def _follow(self, child: int, output: int, command: dict[str, Any]) -> tuple[int, bytes]:
        """Log the output until the check ends, and return its wait status and the tail. EOFError: the host is gone."""
        os.set_blocking(output, False)
        tail, ended, sources = b"", 0, [output, self._commands.fileno()]
        with open(command["log"], "wb", buffering=0) as log:  # noqa: PTH123
            while not ended:
                ready = select.select(sources, [], [], 0.1 if output in sources else 0.001)[0]
                if self._commands.fileno() in ready:  # the host says nothing during a run
                    raise EOFError
                ended, status = os.waitpid(child, os.WNOHANG)
                with contextlib.suppress(BlockingIOError):
                    chunk = os.read(output, 1 << 20)
                    sources = sources if chunk else [self._commands.fileno()]
                    tail = (tail + chunk)[-TAIL_BYTES:]
                    with contextlib.suppress(OSError):  # a full disk is for the host to report
                        log.write(chunk[: max(MAX_LOG_BYTES - log.tell(), 0)])
                    if command["echo"]:
                        os.write(self._terminal, chunk)
        return status, tail

    def _become_check(self, command: dict[str, Any], output: int) -> NoReturn:
        status = 3  # pytest's own for an internal error
        try:
            os.setsid()
            system.die_with_parent()
            os.dup2(output, 1)
            os.dup2(output, 2)
            self._commands.close()
            for descriptor in (self._replies, self._terminal):
                os.close(descriptor)
            _enter_sandbox(command)
            if "command" in command:
                run_command(command["command"])
                status = 0
            else:
                status = self._run_pytest(**command["pytest"])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def _run_pytest(
        self, *, python: str, arguments: list[str], variables: dict[str, str], observer: str, warm: bool, finalize: bool
    ) -> int:
        os.environ.update(variables)
        if len(self._layers) == 1 or not warm:
            os.execv(python, [python, "-m", "pytest", *arguments])
        _forget_old_files()
        sys.modules["_crosspin"].start(observer)
        sys.argv = ["pytest", *arguments]
        gc.set_threshold(100_000)
        status = int(importlib.import_module("pytest").main(arguments))
        if finalize:  # as Python ends by itself: threads, `atexit` and destructors can still crash
            ctypes.pythonapi.Py_Exit(status)
        return status


def _enter_sandbox(command: dict[str, Any]) -> None:
    """Leave the reason in a file if it fails, so that the host does not take that for the check's own failure."""
    try:
        sandbox.enter(command["sandbox"])
        os.chdir(command["folder"])
    except OSError as error:
        Path(command["refusal"]).write_text(error.strerror or str(error), encoding="utf-8")
        os._exit(1)


def _forget_old_files() -> None:
    importlib.invalidate_caches()
    sys.path_importer_cache.clear()


def _index_modules() -> None:
    """Fill `inspect`'s table of modules by file, or each fork that registers a torch op would take 0.4 s to do so."""
    if inspect := sys.modules.get("inspect"):
        with contextlib.suppress(Exception):
            inspect.getmodule(compile("", "<no module>", "exec"))


def _end_all(leader: int) -> None:
    """Kill a check's process group, then each process that left it. Those become our children as their parents die."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError, PermissionError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    os.kill(child, signal.SIGKILL)
                time.sleep(0.001)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


if __name__ == "__main__":
    Supervisor().serve()
