"""Which of a project's files a probe read, from the log that `crosspin.cell.reads` keeps."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

# crosspin and the tools around it rewrite these, whatever the probes do.
_NOT_INPUTS = ("reports/accepted/", "reports/latest/", "matrix/locks/", ".git/", ".tox/")


@dataclass(frozen=True)
class Inputs:
    read: tuple[str, ...] = ()  # paths from the project's root
    written: tuple[str, ...] = ()
    edited: bool = False  # one that was read changed during the run, so its hash may not be of what was read


def read_inputs(log: Path, root: Path, ours: Sequence[Path], since: float) -> Inputs:
    """Outside the project only Python files count, such as a helper in a neighbouring folder."""
    read: set[Path] = set()
    written: set[Path] = set()
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with contextlib.suppress(msgspec.DecodeError, OSError, ValueError):  # cut off by a crash, or no path
            name, writes = msgspec.json.decode(line, type=tuple[str, bool])
            if path := _input(_source_of(Path(name)), root, ours):
                # What it reads back after writing it is no input.
                (written if writes or path in written else read).add(path)
    left_alone = (path.stat() for path in read - written if path.exists())
    edited = any(status.st_mtime > since and status.st_ctime > since for status in left_alone)
    return Inputs(_relative(read, root), _relative({each for each in written if each.exists()}, root), edited)


def _source_of(path: Path) -> Path:
    """Python reads a module's bytecode in its place, where that is there."""
    if path.parent.name != "__pycache__":
        return path
    return path.parent.with_name(f"{path.name.partition('.cpython-')[0]}.py")


def _input(path: Path, root: Path, ours: Sequence[Path]) -> Path | None:
    # A link inside the project counts by its own name, so that pointing it elsewhere is a change.
    plain = Path(os.path.normpath(path))
    path = plain if plain.is_relative_to(root) else path.resolve()
    if any(path.is_relative_to(folder) for folder in ours) or (path.exists() and not path.is_file()):
        return None
    if not path.is_relative_to(root):
        return path if path.suffix == ".py" and path.exists() else None
    return None if path.relative_to(root).as_posix().startswith(_NOT_INPUTS) else path


def _relative(paths: set[Path], root: Path) -> tuple[str, ...]:
    return tuple(sorted(os.path.relpath(path, root) for path in paths))
