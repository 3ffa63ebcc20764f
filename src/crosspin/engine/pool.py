"""Runs cells side by side, keeping similar cells on one worker so that its warm process stays useful."""

import contextlib
import functools
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol

import psutil
from msgspec.structs import replace

from crosspin.engine.launcher import kill
from crosspin.engine.runner import Runner, RunOptions, open_runner
from crosspin.engine.steps import drop_steps
from crosspin.locking.index import Index
from crosspin.locking.model import Changes, Lock, Resolution
from crosspin.results.compare import changed_probes, compare, label
from crosspin.results.model import STATUSES, CellResult
from crosspin.specs.model import Cell
from crosspin.utils.cache import remove_abandoned_work

NEVER = float("inf")


class Task(NamedTuple):
    cell: Cell
    resolution: Resolution | Changes | None = None
    expected: CellResult | None = None  # another outcome than this must show twice
    afresh: bool = False  # it repeats an earlier task, and may reuse nothing of that
    why: str = ""
    attempt: int = 0  # tells repeats apart


Done = tuple[Task, CellResult]


def run_task_on(runner: Runner, task: Task) -> CellResult:
    was_forced = bool(task.expected and task.expected.forced_runs)
    first = runner.run(task.cell, task.resolution, force_clash=was_forced, afresh=task.afresh)
    if task.expected is None or first.has_unknown or not first.ran or not compare(task.expected, first):
        return first
    for _, changed in changed_probes(task.expected, first):
        drop_steps(changed)  # or the second run would only read the first one's answer
    runner.forget_results()
    return of_two_runs(first, runner.run(task.cell, task.resolution))


def of_two_runs(first: CellResult, second: CellResult) -> CellResult:
    """Give the second result or, if the two disagree, the worse one, marked as flaky."""
    if second.has_unknown or not compare(first, second):
        return second
    kept, other = sorted((first, second), key=lambda result: STATUSES.index(result.status))
    return replace(kept, flaky=f"{label(other)}{f' ({other.reason})' if other.reason else ''}")


class Pool(Protocol):
    is_parallel: bool  # it may run two tasks at once

    def run(self, tasks: Sequence[Task], deadline: float = NEVER) -> Generator[Done, None, None]:
        """Yield each task with its result as that arrives. Past `deadline`, by `time.monotonic`, no task starts."""

    def close(self) -> None:
        """End the workers. Until then they keep their environments and warm processes."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def affinity(cell: Cell) -> tuple[str, ...]:
    """Give what cells have in common if they share most of their imports and traces."""
    lowest_layer = cell.warm[0] if cell.warm else ()
    if costly := [f"{package} {version}" for package, version in cell.axes.items() if package in lowest_layer]:
        return tuple(costly)  # another torch costs more than anything else, whatever the matrix
    return cell.matrix, *list(cell.axes.values())[:1]


def _alike_together(tasks: Sequence[Task]) -> list[Task]:
    """Move each cell up to the first whose lock differs only in the axes, as those share most."""
    alike: dict[object, list[Task]] = {}
    for task in tasks:
        versions = task.resolution.versions if isinstance(task.resolution, Lock) else {}
        rest = frozenset(release for release in versions.items() if release[0] not in task.cell.axes)
        alike.setdefault((affinity(task.cell), rest), []).append(task)
    return [task for group in alike.values() for task in group]


class LocalPool:
    def __init__(self, options: RunOptions, index: Index, workers: int = 0) -> None:
        self._options, self._index, self._workers = options, index, workers or cores()
        self.is_parallel = self._workers > 1
        self._resources = contextlib.ExitStack()
        self._idle: queue.LifoQueue[Runner] = queue.LifoQueue()
        self._not_ours = set(psutil.Process().children())  # a program that calls crosspin may have children too
        remove_abandoned_work()

    def close(self) -> None:
        self._resources.close()

    def run(self, tasks: Sequence[Task], deadline: float = NEVER) -> Generator[Done, None, None]:
        # Where time may run out, the given order counts for more than warm processes.
        backlog = _Backlog(_alike_together(tasks), affinity) if deadline == NEVER else _Backlog(tasks, lambda cell: ())
        outbox: queue.Queue[Done | BaseException | None] = queue.Queue()
        count, work = min(self._workers, len(tasks)), functools.partial(self._work, backlog, outbox, deadline)
        # Neighbouring rows meet the same steps, and two workers that reach one together both measure it.
        threads = [threading.Thread(target=work, args=[number % 2 == 1], daemon=True) for number in range(count)]
        try:
            for thread in threads:
                thread.start()
            while count:
                item = outbox.get()
                if isinstance(item, BaseException):
                    raise item
                if item is None:
                    count -= 1
                else:
                    yield item
        finally:
            # Whatever the workers report from here on is never read, so a killed check is not taken for a crash.
            backlog.clear()
            while count and (alive := [thread for thread in threads if thread.is_alive()]):
                self._kill_children()
                alive[0].join(0.1)

    def _kill_children(self) -> None:
        for child in set(psutil.Process().children()) - self._not_ours:
            with contextlib.suppress(psutil.Error):
                kill([*child.children(recursive=True), child])

    def _work(
        self, backlog: "_Backlog", outbox: "queue.Queue[Done | BaseException | None]", deadline: float, backwards: bool
    ) -> None:
        try:
            try:
                runner = self._idle.get_nowait()
            except queue.Empty:
                runner = self._resources.enter_context(open_runner(self._options, self._index))
            task = None
            while time.monotonic() < deadline and (task := backlog.take(task, backwards=backwards)):
                outbox.put((task, run_task_on(runner, task)))
            self._idle.put(runner)
        except BaseException as error:
            outbox.put(error)
        outbox.put(None)


class _Backlog:
    def __init__(self, tasks: Sequence[Task], group_of: Callable[[Cell], tuple[str, ...]]) -> None:
        self._group_of = group_of
        self._groups: dict[tuple[str, ...], deque[Task]] = {}
        for task in tasks:
            self._groups.setdefault(group_of(task.cell), deque()).append(task)
        self._untouched = deque(self._groups)
        self._lock = threading.Lock()

    def take(self, previous: Task | None, *, backwards: bool = False) -> Task | None:
        """Take the next of the same group, else the first of a new group, else any that is left."""
        with self._lock:
            key = self._group_of(previous.cell) if previous else None
            if key not in self._groups:
                take_new = self._untouched.pop if backwards else self._untouched.popleft
                key = take_new() if self._untouched else next(iter(self._groups), None)
            if key is None:
                return None
            task = self._groups[key].popleft()
            if not self._groups[key]:
                del self._groups[key]
            return task

    def clear(self) -> None:
        with self._lock:
            self._groups.clear()
            self._untouched.clear()
