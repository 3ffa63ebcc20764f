"""Decides when a running probe has hung or outgrown its memory."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from crosspin.engine.command_watch import CommandWatch
from crosspin.engine.judge.events import of_kind, read_events
from crosspin.engine.judge.evidence import is_in_mid_test
from crosspin.results.model import Status


class Watchdog:
    def __init__(self, timeouts: Mapping[Path, float], memory_gb: float, watch: CommandWatch | None = None) -> None:
        """`timeouts` gives the seconds allowed to the probe that logs in each folder."""
        self._timeouts = timeouts
        self._memory_gb, self._watch = memory_gb, watch
        self._progress: dict[Path, int] = {}
        self._since = time.monotonic()
        self._looked = self._since
        self._limit = max(timeouts.values())  # until a test begins, pytest is importing the test files
        self.verdict: tuple[Status, str] | None = None

    def must_stop(self, processes: Sequence[psutil.Process]) -> bool:
        now = time.monotonic()
        if now - self._looked > 0.9:
            self._looked = now
            self._look(now)
        if self.verdict is None and _memory(processes) > self._memory_gb * 2**30:
            self.verdict = ("crash", f"Out of memory: stopped at the limit of {self._memory_gb:g} GiB.")
        elif self.verdict is None and now - self._since > self._limit:
            self.verdict = ("timeout", f"No end within {self._limit:g} s.")
            if self._watch:
                self._watch.threads(processes)  # so that the log says where it was
        elif self.verdict is None and self._watch:
            self.verdict = self._watch.look(processes)
        return self.verdict is not None

    def _look(self, now: float) -> None:
        logs = {folder: read_events(folder) for folder in self._timeouts}
        progress = {folder: len(of_kind(log, "begin", "end")) for folder, log in logs.items() if of_kind(log, "begin")}
        if progress != self._progress:
            running = [folder for folder, log in logs.items() if is_in_mid_test(log)]
            self._progress, self._since = progress, now
            self._limit = max(self._timeouts[folder] for folder in running or self._timeouts)


def _memory(processes: Sequence[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total
