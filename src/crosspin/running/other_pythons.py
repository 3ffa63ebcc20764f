"""Notices a run that used the Python of another environment, such as the project's `.venv`."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path

import msgspec

from crosspin.running.events import Event

_NEW_ENVIRONMENTS = ("folder/*/*", "folder/*/*/*", "tmp/*", "tmp/*/*")  # such as .venv and .tox/py311


def other_pythons(reads: Path, own: Sequence[Path], since: float) -> list[Event]:
    """For a probe. An environment that it made itself is its own affair."""
    for prefix in _other_environments(_prefixes(reads.with_name(f"{reads.name}.pythons")), own):
        if prefix.stat().st_mtime < since:
            words = f"It ran the Python of {prefix.name}, which lacks the cell's versions. Call plain `python`."
            return [Event(event="other-python", stage="run", status="untestable", error=words)]
    return []


def bypassed_for(log: Path, copy: Path, original: Path, work: Path, changes: Mapping[str, str]) -> Path | None:
    """For a user's command: the environment that it used in place of the copy, or made in `work`, as tox does.

    A tool from elsewhere may run beside the copy, and a new environment may have the copy's versions.
    """
    prefixes = _prefixes(log)
    if prefixes and copy.resolve() not in prefixes:
        return prefixes[0]
    settings = [each.resolve() for place in _NEW_ENVIRONMENTS for each in work.glob(f"{place}/pyvenv.cfg")]
    made = [each.parent for each in settings if each.is_relative_to(work.resolve())]
    for prefix in (each for each in (*prefixes, *made) if each != copy.resolve()):
        if prefix == original.resolve() or holds_others(prefix.glob("lib/python*/*-packages"), changes):
            return prefix
    return None


def holds_others(folders: Iterable[Path], changes: Mapping[str, str]) -> bool:
    """Whether one of these packages is installed there at another version."""
    path = [str(each) for each in folders]
    return any(each.version != asked for name, asked in changes.items() for each in distributions(name=name, path=path))


def has_started(log: Path, copy: Path) -> bool:
    return copy.resolve() in _prefixes(log)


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
