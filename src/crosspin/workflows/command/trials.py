"""Runs the command with each set of changes once, side by side, and keeps the runs so that a search can be resumed."""

import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Protocol, Self

import msgspec
from msgspec.structs import replace

from crosspin.answers.diagnosis.failure import read_failure
from crosspin.errors import BadInput
from crosspin.running.command.worker import CommandRun
from crosspin.running.launcher import kill_descendants
from crosspin.running.skipped_tests import tests_run
from crosspin.running.trouble import CROWDED
from crosspin.search.leads import Candidate
from crosspin.utils.files import digest, read_records, write_records
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import count, shorten

_FORMAT = 1
_KEPT_SECONDS = 24 * 3600  # a command also depends on what the journal's key cannot see, such as linked files


class _Stored(msgspec.Struct):
    key: str
    run: CommandRun


class Worker(Protocol):
    def run(
        self, changes: Mapping[str, str], workarounds: Sequence[str] = (), *, fresh: bool = False
    ) -> CommandRun: ...

    def kill(self) -> None: ...


class Trials:
    """Leaving its `with` block by an exception keeps the runs, for the next start."""

    def __init__(self, workers: Sequence[Worker], journal: Path, progress: Progress) -> None:
        self._workers, self._journal, self._progress = workers, journal, progress
        self._executor = ThreadPoolExecutor(len(workers))
        self._done = {each.key: each.run for each in _read(journal)}
        self.width, self.runs = len(workers), 0
        self.fewest_tests = 0  # a run of pytest in which fewer pass has skipped some, and is no pass
        if self._done:
            progress(Update(f"Going on from {count(len(self._done), 'earlier run')}."))

    def run(self, candidates: Sequence[Candidate], *, again: bool = False) -> list[CommandRun]:
        """`again` runs them a second time, each in an environment that is made afresh."""
        keys = [digest([candidate.changes, candidate.workarounds, again]) for candidate in candidates]
        new = {key: candidate for key, candidate in zip(keys, candidates, strict=True) if key not in self._done}
        pending = list(new.items())
        while pending:
            batch, pending = pending[: self.width], pending[self.width :]
            self._run_together(batch, fresh=again)
            if len(batch) > 1 and (crowded := [each for each in batch if self._done[each[0]].trouble in CROWDED]):
                self._progress(Update("Two runs may have got in each other's way, so they now go one at a time."))
                self.width, pending = 1, [*crowded, *pending]
        return [self._done[key] for key in keys]

    def _run_together(self, batch: Sequence[tuple[str, Candidate]], *, fresh: bool) -> None:
        futures = [
            self._executor.submit(worker.run, candidate.changes, candidate.workarounds, fresh=fresh)
            for worker, (_, candidate) in zip(self._workers, batch, strict=False)
        ]
        try:
            for (key, candidate), future in zip(batch, futures, strict=True):
                self._keep(key, candidate, future.result())
        finally:
            # What a killed command reports is never read, so it is not taken for a failure.
            while wait(futures, timeout=0.1).not_done:
                for worker in self._workers:
                    worker.kill()
                kill_descendants()

    def _keep(self, key: str, candidate: Candidate, run: CommandRun) -> None:
        if run.passed and tests_run(run.output) < self.fewest_tests:
            run = replace(run, fault="It skips a test that ran before.")
        self._done[key] = run
        self.runs += 1
        learnt = [_Stored(key, run) for key, run in self._done.items() if not run.trouble]
        write_records(self._journal, _FORMAT, learnt)
        versions = ", ".join(f"{name} {version}" for name, version in candidate.asked.items()) or "as it is"
        others = len(candidate.changes) - len(candidate.asked)
        if others > 0:
            versions += f" and {count(others, 'package')} with it"
        if candidate.workarounds:
            versions += f", with {' and '.join(candidate.workarounds)}"
        why = f" ({candidate.why})" if candidate.why else ""
        outcome = "passes" if run.passed else run.trouble or shorten(str(read_failure(run)), 110)
        self._progress(Update(f"[{self.runs}] {versions}{why}: {outcome}"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._executor.shutdown()
        if error is None:
            self._journal.unlink(missing_ok=True)


def _read(journal: Path) -> Iterable[_Stored]:
    try:
        is_recent = time.time() - journal.stat().st_mtime < _KEPT_SECONDS
        return list(read_records(journal, _FORMAT, _Stored)) if is_recent else []
    except (FileNotFoundError, BadInput):  # a damaged journal costs only its runs
        return []
