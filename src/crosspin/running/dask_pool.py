"""Runs cells on the workers of a Dask scheduler. They need crosspin installed, and no shared file system."""

import contextlib
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from crosspin.errors import BadInput, Unavailable
from crosspin.results.model import CellResult
from crosspin.running import remote
from crosspin.running.pool import Task
from crosspin.running.runner import RunOptions

CONNECT_SECONDS = 15
IDLE_SECONDS = 120  # how long the pool may have no worker at all
_POLL_SECONDS = 0.2


class DaskPool:
    def __init__(self, options: RunOptions, address: str, deadline: float = float("inf")) -> None:
        self._options, self._address, self._deadline = options, address, deadline

    def staying_warm(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def run(self, tasks: Sequence[Task]) -> Generator[CellResult, None, None]:
        if not tasks:
            return
        context = remote.RunContext(uuid.uuid4().hex, self._options, remote.pack_project([task.cell for task in tasks]))
        with self._client() as client:
            try:
                yield from self._results(client, context, deque(tasks))
            finally:
                with contextlib.suppress(OSError):
                    client.run(remote.finish, context.id, on_error="ignore")

    def _results(self, client: Any, context: remote.RunContext, waiting: deque[Task]) -> Iterator[CellResult]:
        """Only as many cells are out as there are threads, so a deadline stops the rest from starting."""
        shared = client.submit(_same, context, pure=False)  # a task, unlike scattered data, outlives its worker
        running: list[Any] = []
        staffed = time.monotonic()
        while running or (waiting and time.monotonic() < self._deadline):
            threads = sum(client.nthreads().values())
            staffed = time.monotonic() if threads else staffed
            if time.monotonic() - staffed > IDLE_SECONDS:
                raise Unavailable(f"the scheduler has had no worker for {IDLE_SECONDS} s")
            while waiting and len(running) < threads and time.monotonic() < self._deadline:
                running.append(client.submit(remote.run_task, shared, waiting.popleft(), pure=False))
            time.sleep(_POLL_SECONDS)
            for future in [each for each in running if each.done()]:
                running.remove(future)
                yield future.result()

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


def _same(context: remote.RunContext) -> remote.RunContext:
    return context
