"""Notices calls into packages that a step's key leaves out. Hiding them stops an import, but not an earlier one."""

from __future__ import annotations

import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Iterator


@contextlib.contextmanager
def watch_for_leaks(outside: set[str]) -> Iterator[set[str]]:
    """Gives a set, into which go those of the top-level modules `outside` that the block calls."""
    leaks: set[str] = set()

    def watch(frame: FrameType, event: str, called: Any) -> None:
        module = getattr(called, "__module__", None) if event == "c_call" else frame.f_globals.get("__name__")
        if isinstance(module, str) and module.partition(".")[0] in outside:
            leaks.add(module.partition(".")[0])

    earlier = sys.getprofile()
    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        yield leaks
    finally:
        sys.setprofile(earlier)
        threading.setprofile(earlier)
