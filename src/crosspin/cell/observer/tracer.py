"""Traces a process: to see whether it gets to one line, or else to log which installed modules its own code calls."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from types import FrameType
from typing import Any

from .eventlog import Log
from .patching import STANDARD_LIBRARY, after_import

_MAX_CALLS = 2_000_000  # tracing slows a program down, so it ends here


class _Tracer:
    def __init__(self, log: Log) -> None:
        self.log, self.calls_left = log, _MAX_CALLS

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.calls_left -= 1
        if self.calls_left < 0:
            sys.settrace(None)
            return None
        return self.enter(frame)

    def enter(self, frame: FrameType) -> Any:
        raise NotImplementedError


class _Goal(_Tracer):
    def __init__(self, log: Log, file: str, line: int) -> None:
        super().__init__(log)
        self._line, name, real = line, file.rpartition("/")[2], os.path.realpath(file)
        self._is_goal = functools.lru_cache(None)(lambda path: path.endswith(name) and os.path.realpath(path) == real)
        atexit.register(self._end)

    def enter(self, frame: FrameType) -> Any:
        return self._step if self._is_goal(frame.f_code.co_filename) else None

    def _step(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_lineno == self._line and self.calls_left > 0:
            self.log("goal", "reached")
            self.calls_left = 0
            sys.settrace(None)
        return self._step

    def _end(self) -> None:
        """A debugger or coverage may have taken the tracer's place, and then nothing is known."""
        self.log("goal", "missed" if self.calls_left > 0 and sys.gettrace() is self else "unseen")


class _Calls(_Tracer):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._seen: set[int] = set()
        self._last: list[str] = []

    def enter(self, frame: FrameType) -> None:
        if id(frame.f_code) not in self._seen:
            self._seen.add(id(frame.f_code))
            modules = _modules_called(frame)
            if modules and modules != self._last:
                self._last = modules
                self.log("called", *modules)


def _modules_called(innermost: FrameType) -> list[str]:
    """Name the installed modules between the user's own code and this frame. None count while one is being imported."""
    modules: dict[str, None] = {}
    frame: FrameType | None = innermost
    while frame:
        file = frame.f_code.co_filename
        if "-packages/" in file:
            if frame.f_code.co_name == "<module>":
                return []
            modules[str(frame.f_globals.get("__name__")).partition(".")[0]] = None
        elif file.endswith("/_crosspin/notebook.py"):  # IPython's own work, between the cells
            return []
        elif not (file.startswith((STANDARD_LIBRARY, "<")) or "/_crosspin/" in file) or not frame.f_back:
            return list(modules) if file.endswith(".py") or "/bin/" not in file else []
        frame = frame.f_back
    return []


def start(log: Log, goal: list[Any] | None) -> None:
    tracer = _Goal(log, *goal) if goal else _Calls(log)
    if "threading" in sys.modules:
        sys.modules["threading"].settrace(tracer)
    after_import("threading", lambda threading: threading.settrace(tracer))
    sys.settrace(tracer)
