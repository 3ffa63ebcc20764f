"""How the layers below the command line say what they are doing. They never print."""

from collections.abc import Callable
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
