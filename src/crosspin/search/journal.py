"""The results of an unfinished search, from which the same search goes on when it is started again."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from crosspin.engine.pool import Task
from crosspin.results.model import CellResult


class Journal:
    def __init__(self, path: Path, holds: Callable[[Task, CellResult], bool], max_age: float = float("inf")) -> None:
        """`holds` tells whether a result from before is still true. A journal older than `max_age` seconds is not."""
        self._path, self._holds = path, holds
        self._earlier: dict[str, CellResult] = {}
        if path.exists() and time.time() - path.stat().st_mtime < max_age:
            for line in path.read_bytes().splitlines():
                with contextlib.suppress(msgspec.DecodeError):  # cut off by a kill
                    key, result = msgspec.json.decode(line, type=tuple[str, CellResult])
                    self._earlier[key] = result
        else:
            self.clear()

    def __len__(self) -> int:
        return len(self._earlier)

    def earlier(self, key: str, task: Task) -> CellResult | None:
        result = self._earlier.get(key)
        return result if result and self._holds(task, result) else None

    def add(self, key: str, result: CellResult) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
            file.write(b"\n" + msgspec.json.encode((key, result)))

    def clear(self) -> None:
        self._earlier = {}
        self._path.unlink(missing_ok=True)
