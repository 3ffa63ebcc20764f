"""The cells of `try --probe`. Each is made of pins, as that of `run --pin` is."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from crosspin.locking.index import Index
from crosspin.locking.model import Lock
from crosspin.locking.resolver import resolve
from crosspin.results.model import CellResult
from crosspin.running.pool import LocalPool, Task
from crosspin.running.runner import RunOptions
from crosspin.search.leads import Versions
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.workspace import cell_from_pins


class ProbeCells:
    def __init__(
        self, root: Path, probes: Sequence[str], pins: Sequence[str], index: Index, progress: Progress
    ) -> None:
        self._cell = functools.partial(cell_from_pins, root, probe_ids=probes, index=index)
        self._pins, self._index, self._progress = pins, index, progress
        self._tasks: dict[str, Task] = {}
        self._runs = 0

    def unresolved(self, cells: Mapping[str, Versions]) -> list[str]:
        with ThreadPoolExecutor() as executor:
            self._tasks = dict(zip(cells, executor.map(self._task, cells, cells.values()), strict=True))
        return [name for name, task in self._tasks.items() if not isinstance(task.resolution, Lock)]

    def _task(self, name: str, versions: Versions) -> Task:
        cell = self._cell([*(f"{package}=={version}" for package, version in versions.items()), *self._pins])
        return Task(replace(cell, name=name, axes=versions), resolve(cell.request, self._index))

    def run(self, cells: Mapping[str, Versions]) -> list[CellResult]:
        results = []
        for result in LocalPool(RunOptions(), self._index, 0).run([self._tasks[name] for name in cells]):
            results.append(result)
            self._runs += result.ran
            self._progress(Update(f"[{self._runs}] {result.name}: {result.status}"))
        return results
