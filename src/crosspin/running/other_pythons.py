"""Notices a probe that ran the Python of another environment, such as the project's `.venv`, in place of the cell's."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from crosspin.running.events import Event


def other_pythons(reads: Path, own: Sequence[Path], since: float) -> list[Event]:
    """`crosspin.cell.reads` logs each Python's prefix. An environment that the probe made itself is its own affair."""
    log = reads.with_name(f"{reads.name}.pythons")
    for line in dict.fromkeys(log.read_bytes().splitlines() if log.exists() else ()):
        with contextlib.suppress(msgspec.DecodeError, OSError):  # cut off by a crash, or deleted since
            prefix = Path(msgspec.json.decode(line, type=str))
            is_own = any(prefix.is_relative_to(folder.resolve()) for folder in own)
            is_environment = (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists()
            if is_environment and not is_own and prefix.stat().st_mtime < since:
                words = f"It ran the Python of {prefix.name}, which lacks the cell's versions. Call plain `python`."
                return [Event(event="other-python", stage="run", status="untestable", error=words)]
    return []
