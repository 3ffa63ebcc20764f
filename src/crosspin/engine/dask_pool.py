"""Runs cells on the workers of a Dask scheduler. They need crosspin installed, and no shared file system."""

import contextlib
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from crosspin.engine import remote
from crosspin.engine.pool import NEVER, Done, Task
from crosspin.engine.runner import RunOptions
from crosspin.errors import BadInput, Unavailable
from crosspin.results.model import CellResult
from crosspin.specs.model import Cell
from crosspin.specs.sources import WHOLE_PROJECT, Sources

CONNECT_SECONDS = 15
IDLE_SECONDS = 120  # how long the pool may have no worker at all
_POLL_SECONDS = 0.2


class DaskPool:
    is_parallel = True

    def __init__(self, options: RunOptions, address: str) -> None:
        self._options, self._address = options, address

    def close(self) -> None:
        """Nothing is left to end, as each call of `run` has a client of its own."""

    def run(self, tasks: Sequence[Task], deadline: float = NEVER) -> Generator[Done, None, None]:
        if not tasks:
            return
        context = remote.RunContext(uuid.uuid4().hex, self._options, remote.pack_project([task.cell for task in tasks]))
        with self._client() as client:
            try:
                yield from self._results(client, context, deque(tasks), deadline)
            finally:
                with contextlib.suppress(OSError):
                    client.run(remote.finish, context.id, on_error="ignore")

    def _results(
        self, client: Any, context: remote.RunContext, waiting: deque[Task], deadline: float
    ) -> Iterator[Done]:
        """Send out only as many cells as there are threads, so that a deadline stops the rest from starting."""
        shared = client.submit(_same, context, pure=False)  # a task, unlike scattered data, outlives its worker
        running: dict[Any, Task] = {}
        staffed = time.monotonic()
        while running or (waiting and time.monotonic() < deadline):
            threads = sum(client.nthreads().values())
            staffed = time.monotonic() if threads else staffed
            if time.monotonic() - staffed > IDLE_SECONDS:
                raise Unavailable(f"the scheduler has had no worker for {IDLE_SECONDS} s")
            while waiting and len(running) < threads and time.monotonic() < deadline:
                task = waiting.popleft()
                running[client.submit(remote.run_task, shared, task, pure=False)] = task
            time.sleep(_POLL_SECONDS)
            for future in [future for future in running if future.done()]:
                task = running.pop(future)
                yield task, _with_own_sources(task.cell, future.result())

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            import distributed
        except ImportError:
            raise BadInput("--scheduler needs Dask; install crosspin with its extra `dask`") from None
        try:
            connect: Any = distributed.Client
            client = connect(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise BadInput(f"--scheduler: {error}") from None
        except OSError:
            raise Unavailable("the scheduler does not answer") from None
        try:
            with client:
                yield client
        except distributed.KilledWorker:
            raise Unavailable("one cell's workers died again and again; the finished results are kept") from None


def _with_own_sources(cell: Cell, result: CellResult) -> CellResult:
    """Hash the whole project here, for the probes that depend on it, as a worker is not sent every file."""
    sources, base = Sources(cell.root), {spec.id: spec.source for spec in cell.probes}
    results = tuple(
        replace(probe, source=sources.hash(base[probe.id], probe.inputs, probe.readers))
        if probe.source and WHOLE_PROJECT in probe.inputs
        else probe
        for probe in result.results
    )
    return replace(result, results=results)


def _same(context: remote.RunContext) -> remote.RunContext:
    return context
