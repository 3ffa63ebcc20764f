"""The one driver of searches. It runs what they ask for: once each, side by side, and within the budget."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from crosspin.engine.judge.command import PORT_IN_USE, SERVER
from crosspin.engine.judge.trouble import CROWDED, REFUSED, may_be_a_collision
from crosspin.engine.pool import NEVER, Done, Pool, Task
from crosspin.locking.model import Changes, Lock
from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, outcome_key
from crosspin.search.journal import Journal
from crosspin.search.protocol import Asked, Found, Search, answer
from crosspin.specs.model import Cell
from crosspin.utils.files import digest
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import count, shorten

_MAX_RETRIES_IN_VAIN = 3  # in a row. More is an outage, which a second try does not get through either.
_ONE_AT_A_TIME = "Two runs may have got in each other's way, so they now go one at a time."


@dataclass(kw_only=True)
class Driver:
    """Leaving its `with` block by an exception keeps the journal, for the next start."""

    pool: Pool
    progress: Progress
    journal: Journal | None = None
    recall: Callable[[Cell], CellResult | None] = lambda cell: None  # a stored result that spares a run
    keep: Callable[[Task, CellResult], None] = lambda task, result: None  # is given each new result
    deadline: float = NEVER  # by `time.monotonic`
    max_runs: float = float("inf")
    first_run: int = 1  # its number in the progress
    is_open_ended: bool = False  # no total is known, so each run is told with its outcome

    runs: int = 0
    ran: list[str] = field(default_factory=list)  # the names of the cells that were not spared
    results: dict[str, CellResult] = field(default_factory=dict)  # by name, of all that was asked for and answered
    is_crowded: bool = False  # runs got in each other's way, and now go one at a time
    _known: dict[str, CellResult] = field(default_factory=dict)
    _retries_in_vain: int = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.pool.close()
        if self.journal is not None and error is None:
            self.journal.clear()

    @property
    def runs_left(self) -> float:
        return self.max_runs - self.runs

    def drive(self, search: Search[Asked, Found], task_of: Callable[[Asked], Task]) -> Found:
        return answer(search, lambda asked: self.run([task_of(versions) for versions in asked]))

    def run(self, tasks: Sequence[Task]) -> list[CellResult]:
        """Give each task's result. One that the budget left no room for is `unknown`, and is not in `results`."""
        keyed = [(_key(task), task) for task in tasks]
        if keyed and self.is_open_ended and self.journal and not self._known:
            self._check_journal(*keyed[0])
        new = {key: task for key, task in reversed(keyed) if key not in self._known}
        new = {key: new[key] for key, _ in keyed if key in new}
        for key, task in new.items():
            earlier = self.journal.earlier(key, task) if self.journal else None
            if earlier:
                self.keep(task, earlier)
            if result := earlier or self.recall(task.cell):
                self._known[key] = result
        pending = [task for key, task in new.items() if key not in self._known]
        if pending and len(pending) < len(new) and not self.is_open_ended:
            self.progress(
                Update(f"{len(new) - len(pending):,} cells have their result already; {len(pending):,} to run.")
            )
        self._measure(pending)
        answered = [(task.cell, self._known.get(key)) for key, task in keyed]
        self.results |= {cell.name: _as_that_of(cell, result) for cell, result in answered if result}
        return [_as_that_of(cell, result) if result else _not_run(cell) for cell, result in answered]

    def _check_journal(self, key: str, task: Task) -> None:
        """Run the first task again. If that ends in another way now, something unseen has changed since."""
        assert self.journal
        earlier, runs = self.journal.earlier(key, task), len(self.journal)
        self._measure([task])
        if earlier and key in self._known and outcome_key(earlier) == outcome_key(self._known[key]):
            self.progress(Update(f"Going on from {count(runs, 'earlier run')}."))
        else:
            self.journal.clear()

    def _measure(self, tasks: Sequence[Task]) -> None:
        groups = [[task] for task in tasks] if self.is_crowded else [tasks]
        if tasks and not self.is_open_ended:
            self.progress(Update("working", 0, len(tasks)))
        done = self._from_pool(groups, len(tasks))
        if self.pool.is_parallel and len(done) > 1 and len(groups) == 1 and not self.is_open_ended:
            self._repeat_alone(done)
        for task, result in done:
            was_in_the_way = len(groups[0]) > 1 and _shows_crowding(result)
            if was_in_the_way and not self.is_crowded:
                self.progress(Update(_ONE_AT_A_TIME))
            is_server = any(SERVER in probe.facts for probe in result.results)
            self.is_crowded |= (was_in_the_way or is_server) and self.is_open_ended
            if was_in_the_way or (_is_worth_retrying(result) and self._retries_in_vain < _MAX_RETRIES_IN_VAIN):
                for _, again in self._from_pool([[task]], 0):
                    self._retries_in_vain = self._retries_in_vain + 1 if again.has_unknown else 0

    def _repeat_alone(self, done: Sequence[Done]) -> None:
        """Repeat one cell of each failure that a shared server can cause. If it ends otherwise, repeat them all."""
        failed = [each for each in done if not each[1].flaky and any(map(may_be_a_collision, each[1].results))]
        samples = {outcome_key(result): task for task, result in failed}
        for key, sample in samples.items():
            if any(outcome_key(again) != key for _, again in self._from_pool([[sample]], 0)):
                self.progress(Update(_ONE_AT_A_TIME))
                self.is_crowded = True
                self._from_pool([[task] for task, _ in failed if task is not sample], 0)
                return

    def _from_pool(self, groups: Sequence[Sequence[Task]], total: int) -> list[Done]:
        done: list[Done] = []
        for group in groups:
            allowed = group if self.runs_left >= len(group) else group[: max(int(self.runs_left), 0)]
            with contextlib.closing(self.pool.run(allowed, self.deadline)) as arriving:
                for task, result in arriving:
                    done.append((task, result))
                    self._record(task, result)
                    self._tell(task, result, len(done), total)
        return done

    def _record(self, task: Task, result: CellResult) -> None:
        key = _key(task)
        if key not in self._known:
            self.ran.append(task.cell.name)
        self._known[key] = result
        self.runs += result.ran
        if self.journal is not None and result.is_settled and not _shows_crowding(result):
            self.journal.add(key, result)
        self.keep(task, result)

    def _tell(self, task: Task, result: CellResult, done: int, total: int) -> None:
        if not self.is_open_ended:
            self.progress(Update(f"{result.name}: {result.status}", done if total else 0, total))
        elif result.stage != "resolve":
            outcome = "passes" if result.status == "pass" else shorten(str(failure_of(result)), 110)
            number, why = (
                f"[{self.first_run - 1 + self.runs}]" if result.ran else "[skipped]",
                f" ({task.why})" if task.why else "",
            )
            self.progress(Update(f"{number} {result.name}{why}: {outcome}"))


def _key(task: Task) -> str:
    """Name all that a task's result depends on. Outside a matrix, two cells with one lock are one task."""
    cell, is_locked = task.cell, isinstance(task.resolution, Lock | Changes)
    versions = [cell.request.python, task.resolution] if is_locked else [cell.name, cell.request]
    probes = [(str(spec.id), spec.source) for spec in cell.probes]
    return digest([cell.name if cell.matrix else "", versions, probes, task.afresh, task.attempt])


def _as_that_of(cell: Cell, result: CellResult) -> CellResult:
    return result if cell.matrix else replace(result, name=cell.name, axes=cell.axes, cutoff=cell.request.cutoff)


def _not_run(cell: Cell) -> CellResult:
    return CellResult(
        name=cell.name,
        status="unknown",
        reason="There was no time or no run left for it.",
        matrix=cell.matrix,
        axes=cell.axes,
        platform=cell.request.platform,
        python=cell.request.python,
        cutoff=cell.request.cutoff,
    )


def _shows_crowding(result: CellResult) -> bool:
    """A command that found its port taken may even pass, by talking to the other run's server."""
    return any(PORT_IN_USE in probe.facts or (probe.error or "").startswith(CROWDED) for probe in result.results)


def _is_worth_retrying(result: CellResult) -> bool:
    return result.has_unknown and result.stage != "resolve" and REFUSED not in result.reason
