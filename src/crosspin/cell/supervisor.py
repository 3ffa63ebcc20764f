"""Starts pytest for the host, keeps the tail of its output, and kills it if the host dies.

The host sends one JSON command per line and reads one reply. `load` forks a layer that imports modules and takes over;
`run` then forks from the top layer, so those imports are paid once for many cells. A layer that no longer matches
the environment exits, and the one below it answers.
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
import traceback
from typing import Any, NoReturn

from crosspin.cell.footprint import Footprint

TAIL_BYTES = 16_384
MAX_LOG_BYTES = 10_000_000
_PR_SET_CHILD_SUBREAPER = 36
_STALE, _NOT_LOADED = 70, 71  # a layer's exit statuses


class Supervisor:
    def __init__(self) -> None:
        self._commands = os.fdopen(os.dup(0), "rb")
        self._replies, self._terminal = os.dup(1), os.dup(2)
        silence = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(silence, descriptor)
        self._layers = [os.getpid()]
        self._footprint = Footprint()
        self._footprint.settle(names_matter=False)

    def serve(self) -> NoReturn:
        for line in self._commands:
            command = json.loads(line)
            if command["do"] == "run":
                self._run(command)
            elif command["do"] == "load":
                self._load(command["harness"], command["modules"])
            else:
                self._answer_if_current()
        os._exit(0)

    def _reply(self, **fields: Any) -> None:
        with os.fdopen(self._replies, "w", encoding="utf-8", closefd=False) as replies:
            replies.write(json.dumps({"layers": self._layers, **fields}) + "\n")

    def _answer_if_current(self) -> None:
        if not self._footprint.is_current():
            os._exit(_STALE)
        self._reply()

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
                if threading.active_count() == 1:  # a fork would lose other threads
                    gc.freeze()
                    gc.enable()
                    self._footprint.settle(names_matter=len(self._layers) > 1)
                    self._layers.append(os.getpid())
                    self._reply()
                    self.serve()
            finally:
                os._exit(_NOT_LOADED)  # the probes will meet the same failure, and report it
        returncode = _returncode(os.waitpid(layer, 0)[1])
        if returncode == 0:
            os._exit(0)
        self._answer_if_current()

    def _run(self, command: dict[str, Any]) -> None:
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            self._become_pytest(command, writing)
        os.close(writing)
        self._reply(pid=child)
        os.set_blocking(reading, False)
        log = os.open(command["log"], os.O_WRONLY | os.O_CREAT, 0o644)
        tail, ended, sources = b"", 0, [reading, self._commands.fileno()]
        while not ended:
            ready = select.select(sources, [], [], 0.1 if reading in sources else 0.001)[0]
            if self._commands.fileno() in ready:  # the host says nothing during a run, so it has gone
                _kill_group(child)
                os._exit(0)
            ended, status = os.waitpid(child, os.WNOHANG)
            with contextlib.suppress(BlockingIOError):
                chunk = os.read(reading, 1 << 20)
                sources = sources if chunk else [self._commands.fileno()]
                tail = (tail + chunk)[-TAIL_BYTES:]
                with contextlib.suppress(OSError):  # a full disk is for the host to report
                    os.write(log, chunk[: max(MAX_LOG_BYTES - os.lseek(log, 0, os.SEEK_CUR), 0)])
                if command["echo"]:
                    os.write(self._terminal, chunk)
        _kill_group(child)
        os.close(reading)
        os.close(log)
        self._reply(returncode=_returncode(status), output=tail.decode("utf-8", "replace"))

    def _become_pytest(self, command: dict[str, Any], output: int) -> NoReturn:
        status = 3  # pytest's own for an internal error
        try:
            os.setsid()
            os.dup2(output, 1)
            os.dup2(output, 2)
            self._commands.close()
            for descriptor in (self._replies, self._terminal):
                os.close(descriptor)
            os.chdir(command["folder"])
            os.environ.update(command["environment"])
            if len(self._layers) == 1:
                os.execv(sys.executable, [sys.executable, "-m", "pytest", *command["arguments"]])
            self._footprint.stop()
            _forget_old_files()
            gc.set_threshold(100_000)
            status = importlib.import_module("pytest").main(command["arguments"])
            if command["finalize"]:  # as Python ends by itself: threads, `atexit` and destructors can still crash
                ctypes.pythonapi.Py_Exit(int(status))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


def _forget_old_files() -> None:
    importlib.invalidate_caches()
    sys.path_importer_cache.clear()


def _returncode(status: int) -> int:
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    if sys.platform == "linux":  # orphans come to us, so that the host can find what a probe left behind
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    Supervisor().serve()
