"""Notices a run that used the Python of another environment, such as the project's `.venv`."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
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


def bypassed_for(log: Path, copy: Path, original: Path, work: Path, changes: Mapping[str, str]) -> Path | None:
    """For a user's command: the environment that it used in place of the copy, or made in `work`, as tox does.

    A tool from elsewhere may run beside the copy, and a new environment may have the copy's versions.
    """
    prefixes = _prefixes(log)
    if prefixes and copy.resolve() not in prefixes:
        return prefixes[0]
    settings = (
        each
        for folder in ("folder/*/*", "folder/*/*/*", "tmp/*", "tmp/*/*")
        for each in work.glob(f"{folder}/pyvenv.cfg")
    )
    made = [each.parent for each in settings if each.resolve().is_relative_to(work.resolve())]
    for prefix in _other_environments([*prefixes, *(each.resolve() for each in made)], [copy]):
        sites = [str(each) for each in prefix.glob("lib/python*/site-packages")]
        found = (
            (each.version, version)
            for name, version in changes.items()
            for each in distributions(name=name, path=sites)
        )
        if prefix == original.resolve() or any(held != asked for held, asked in found):
            return prefix
    return None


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
