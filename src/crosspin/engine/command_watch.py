"""Follows a user's command while it runs, to see whether it is a server that has started, or hangs."""

import contextlib
import signal
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from crosspin.engine import server
from crosspin.engine.judge.command import SET_ASIDE
from crosspin.engine.observer import Observer
from crosspin.results.failure import STANDARD_LIBRARY, Frame, read_frames
from crosspin.results.model import Status
from crosspin.specs.model import ProbeSpec, Watch
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import scrub, shorten

Verdict = tuple[Status, str]
HANG_SECONDS = 15
DOUBT_SECONDS = 30  # for what listens, but may be a script that only waits for something
TELL_SECONDS = 30
_CALM_SECONDS = 1.0
_BUSY_SHARE = 0.5  # a server's own timers and file watchers take less of a core
_IDLE_CPU_SECONDS = 0.05
_REPLY_SECONDS = 0.3
_LOGGED_BYTES = 10_000_000  # the log ends there


class _Sample(NamedTuple):
    time: float
    cpu: float
    is_running: bool  # on a crowded machine, a busy process may get little time


class _Thread(NamedTuple):
    is_timed: bool  # it sleeps, or waits with a timeout
    frames: tuple[Frame, ...]


class CommandWatch:
    def __init__(self, name: str, spec: ProbeSpec, output: Path, observer: Observer, progress: Progress) -> None:
        self._name, self._options, self._watch = name, spec.options, spec.watch or Watch()
        self._output, self._observer, self._progress = output, observer, progress
        self._began = self._printed = self._busy = self._worked = self._asked = time.monotonic()
        self._size, self._cpu, self._next_remark = 0, 0.0, float(TELL_SECONDS)
        self._samples: deque[_Sample] = deque()

    def look(self, processes: Sequence[psutil.Process]) -> Verdict | None:
        """Give the verdict with which to stop the command, if it is time."""
        now = time.monotonic()
        self._measure(now, processes)
        if now - self._began > self._next_remark:
            self._next_remark *= 2
            self._progress(Update(f"{self._name} has run for {now - self._began:.0f} s. {self._last_line()}"))
        if (self._watch.url or now - self._busy > _CALM_SECONDS) and now - self._asked > _CALM_SECONDS / 2:
            verdict = self._as_a_server(now, processes) or self._as_hanging(now, processes)
            self._asked = time.monotonic()
            if verdict:
                return verdict
        if self._watch.patience and now - self._printed > self._watch.patience:
            return "timeout", SET_ASIDE
        return None

    def threads(self, processes: Sequence[psutil.Process]) -> list[_Thread]:
        """Have each Python log where its threads are."""
        known = len(self._observer.facts()["stack"])
        for process in filter(_is_python, processes):
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGURG)
        time.sleep(_REPLY_SECONDS)
        return [_Thread(bool(timed), read_frames(text)) for timed, text in self._observer.facts()["stack"][known:]]

    def _measure(self, now: float, processes: Sequence[psutil.Process]) -> None:
        size = self._output.stat().st_size if self._output.exists() else 0
        if size != self._size or size >= _LOGGED_BYTES:
            self._size, self._printed = size, now
        cpu, is_running = 0.0, False
        for process in processes:
            with contextlib.suppress(psutil.Error):
                cpu += sum(process.cpu_times()[:4])
                is_running |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if abs(cpu - self._cpu) > _IDLE_CPU_SECONDS or is_running:
            self._cpu, self._worked = cpu, now
        samples = self._samples
        samples.append(_Sample(now, cpu, is_running))
        while len(samples) > 2 and now - samples[1].time >= _CALM_SECONDS:
            samples.popleft()
        has_computed = cpu - samples[0].cpu > _BUSY_SHARE * (now - samples[0].time)
        if has_computed or sum(sample.is_running for sample in samples) > _BUSY_SHARE * len(samples):
            self._busy = now

    def _as_a_server(self, now: float, processes: Sequence[psutil.Process]) -> Verdict | None:
        """Only the command's own ports count, as another program may have the same one."""
        url, addresses = self._watch.url, _listening(processes)
        addresses = [address for address in addresses if not url or address.port == server.port_of(url)]
        calm = now - max(self._busy, self._printed)
        if not addresses or not (url or self._may_be_a_server(processes, has_waited=calm > DOUBT_SECONDS)):
            return None
        answer = server.ask(addresses, url, self._options["command"])
        if answer is None or (answer.may_be_starting and now - self._busy < DOUBT_SECONDS):
            return None
        if not answer.works:
            time.sleep(_REPLY_SECONDS)  # for its traceback
        return "pass" if answer.works else "error", f"The server {answer.text}."

    def _may_be_a_server(self, processes: Sequence[psutil.Process], *, has_waited: bool) -> bool:
        """Tests and scripts open ports too, for a mock or a dashboard, and then go on to do their work."""
        facts = self._observer.facts()
        if facts["runner"] or self._options["outputs"]:
            return False
        if has_waited:
            return True
        if (self._watch.goal and ["reached"] not in facts["goal"]) or _waits_for_others(processes):
            return False
        threads = self.threads(processes)
        return bool(threads) and not any(map(_is_users_wait, threads))

    def _as_hanging(self, now: float, processes: Sequence[psutil.Process]) -> Verdict | None:
        if now - max(self._worked, self._printed) < HANG_SECONDS:
            return None
        self._worked = now
        threads = [] if _waits_for_others(processes) else self.threads(processes)
        if not threads or any(thread.is_timed for thread in threads):
            return None
        for address in _listening(processes):
            return "timeout", f"It waits on port {address.port}, but not for HTTP. For such a server, give --url."
        return "timeout", "It hangs: each of its threads waits, and nothing is left to wake it."

    def _last_line(self) -> str:
        with contextlib.suppress(OSError), self._output.open("rb") as file:
            file.seek(max(self._size - 2000, 0))
            for line in file.read().decode(errors="replace").strip().splitlines()[-1:]:
                return f"Its last line: {shorten(scrub(line), 200)}"
        return "It has printed nothing."


def _listening(processes: Sequence[psutil.Process]) -> list[server.Address]:
    found = set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            found |= {server.Address(*each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
    return sorted(found)


def _waits_for_others(processes: Sequence[psutil.Process]) -> bool:
    """Tell whether it has a connection to another program, or a child that is no Python and cannot be looked into."""
    parents, ends, peers = set(), set(), set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            parents.add(process.ppid())
            sockets = process.net_connections("inet")
            ends |= {each.laddr for each in sockets}
            peers |= {each.raddr for each in sockets if each.status in (psutil.CONN_ESTABLISHED, psutil.CONN_SYN_SENT)}
    return bool(peers - ends) or not all(_is_python(process) for process in processes if process.pid not in parents)


def _is_python(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return Path(process.exe()).name.lower().startswith("python")
    return False


def _is_users_wait(thread: _Thread) -> bool:
    """Tell whether the user's own code pauses here, and is to go on."""
    outside = [frame for frame in thread.frames if not frame.file.startswith(STANDARD_LIBRARY)]
    is_serving = any(frame.function == "serve_forever" for frame in thread.frames)
    return thread.is_timed and bool(outside) and outside[-1].is_users and not is_serving
