"""What every kind of sandbox gives the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from crosspin.engine.environments.model import Installation


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a sandbox must know of the run that it is to hold."""

    installation: Installation
    root: Path | None  # the project's folder, for a check that uses it
    variables: Mapping[str, str]
    writable: Sequence[Path]  # where writes are real: crosspin's own folders, and those of --allow-write
    temporary: Path  # an empty folder among those
    log: str = ""  # the observer's
    outputs: str = ""  # a pattern for the model files that a command must write
    writes_little: bool = False  # outside `writable`, and nobody needs to know what


@dataclass(frozen=True, kw_only=True)
class View:
    """The machine as one run sees it."""

    plan: dict[str, Any]  # for `crosspin.cell.sandbox`
    variables: Mapping[str, str]
    written: Path | None = None  # a tree of absolute paths, with what the run wrote outside `writable`
    observer: dict[str, Any] = field(default_factory=dict)  # the parts of the observer that this sandbox needs
    is_hidden: bool = False  # the host sees the run's files only from inside its namespaces
    may_be_warm: bool = True  # a process that was started outside can go on inside
    discarded: str | None = None  # the folder below which a removal is undone

    def inside(self, path: Path | str) -> Path:
        """Give the path by which the run reaches a real one."""
        return Path(path)

    def word(self, text: str) -> str:
        """Lead the paths in a word of the command to where the run has them."""
        return text

    def outside(self, text: str) -> str:
        """Put the real paths back in what the run said."""
        return text


class Sandbox(Protocol):
    def prepare(self, run: Run, layer: Path) -> View:
        """Get ready for one run. `layer` is an empty folder, and is thrown away afterwards."""

    def refused(self, run: Run, output: str, denied: Sequence[str], folder: Path) -> list[str]:
        """Name the writes that failed only because of the sandbox, from the output of a run in `folder`.

        `denied` are those that the observer saw.
        """

    def widen(self, refused: Sequence[str]) -> bool:
        """Make room for these writes in the runs to come. False if that cannot help."""
