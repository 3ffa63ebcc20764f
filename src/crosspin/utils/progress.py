"""How the layers below the command line say what they are doing. They never print."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Update:
    """A remark or, with a `total`, one step of several. The first step has `done` 0."""

    message: str
    done: int = 0
    total: int = 0


Progress = Callable[[Update], None]


def silent(update: Update) -> None:
    pass


@contextlib.contextmanager
def if_slow(progress: Progress, doing: str, seconds: float = 15) -> Iterator[None]:
    """Say what a block is doing once it has taken so long, and at each doubling of that."""
    ended = threading.Event()

    def tell(waited: float = 0) -> None:
        while not ended.wait(waited or seconds):
            waited += waited or seconds
            progress(Update(f"{doing} ({waited:.0f} s)."))

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
