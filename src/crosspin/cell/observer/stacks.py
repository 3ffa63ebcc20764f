"""Logs where each thread is when the host asks, by a signal that a process otherwise ignores."""

from __future__ import annotations

import functools
import signal
import sys
from types import FrameType
from typing import Any

from .eventlog import Log


def start(log: Log) -> None:
    signal.signal(signal.SIGURG, functools.partial(_log_stacks, log))


def _log_stacks(log: Log, number: int, interrupted: FrameType | None) -> None:
    import traceback

    others = [frame for frame in sys._current_frames().values() if frame.f_code is not _log_stacks.__code__]
    for frame in filter(None, [interrupted, *others]):
        stack = traceback.extract_stack(frame)
        timeout: Any = frame.f_locals.get("timeout")
        is_timed = "sleep" in (stack[-1].line or frame.f_code.co_names) or (
            type(timeout) in (int, float) and timeout > 0
        )
        log("stack", "timed" if is_timed else "", "".join(stack.format()))
