"""Logs each top-level module that a process looks for, and those that it does not find."""

from __future__ import annotations

import sys
from typing import Any

from .eventlog import Log


class _Finder:
    def __init__(self, log: Log, kind: str) -> None:
        self._log, self._kind = log, kind

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if path is None:
            self._log(self._kind, name)


def start(log: Log) -> None:
    sys.meta_path.insert(0, _Finder(log, "import"))
    sys.meta_path.append(_Finder(log, "missed"))
