"""Notices a run that used the Python of another environment, such as the project's `.venv`."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path

import msgspec

from crosspin.running.events import Event


def other_pythons(reads: Path, own: Sequence[Path], since: float) -> list[Event]:
    """For a probe. An environment that it made itself is its own affair."""
    for prefix in _other_environments(_prefixes(reads.with_name(f"{reads.name}.pythons")), own):
        if prefix.stat().st_mtime < since:
            words = f"It ran the Python of {prefix.name}, which lacks the cell's versions. Call plain `python`."
            return [Event(event="other-python", stage="run", status="untestable", error=words)]
    return []


def bypassed_for(log: Path, copy: Path, original: Path, scratch: Path, varied: Collection[str]) -> Path | None:
    """For a user's command: the Python that it used in place of the copy. A tool from elsewhere may run beside it."""
    prefixes = _prefixes(log)
    if prefixes and copy.resolve() not in prefixes:
        return prefixes[0]
    for prefix in _other_environments(prefixes, [copy, scratch]):
        sites = [str(each) for each in prefix.glob("lib/python*/site-packages")]
        if prefix == original.resolve() or any(any(distributions(name=name, path=sites)) for name in varied):
            return prefix
    return None


def _prefixes(log: Path) -> list[Path]:
    """Each Python logs its own as it starts."""
    prefixes = []
    for line in dict.fromkeys(log.read_bytes().splitlines() if log.exists() else ()):
        with contextlib.suppress(msgspec.DecodeError):  # cut off by a crash
            prefixes.append(Path(msgspec.json.decode(line, type=str)))
    return prefixes


def _other_environments(prefixes: Sequence[Path], own: Sequence[Path]) -> Iterator[Path]:
    for prefix in prefixes:
        is_own = any(prefix.is_relative_to(folder.resolve()) for folder in own)
        if not is_own and ((prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists()):
            yield prefix
