"""A tree that looks like the whole file system from any path in it: some folders are copies, and all else is links."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from crosspin.engine.environments.model import under
from crosspin.errors import BadInput

MAX_FILES = 200_000
WHOLE = float("inf")
_MAX_BYTES = 10**9  # from here on files are linked, but for those that must be whole
_LINKED_NAMES = ("node_modules", ".tox", ".nox")  # large, and seldom written to
_CACHE_NAMES = (".mypy_cache", ".ruff_cache")
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


@dataclass(kw_only=True)
class Mirror:
    top: Path
    copied: Mapping[Path, float]  # files and folders, each with the size from which a file in it is only linked
    opened: Collection[Path] = ()  # folders that are real, so that new files in them are the mirror's own
    linked: Collection[Path] = ()  # paths that must stay the real ones
    added: Path | None = None  # a tree of absolute paths, to lay over the real ones
    removed: Collection[Path] = ()
    rewrite: Callable[[Path, Path], bytes | None] = lambda path, source: None  # a file's content, if that must differ
    _ways: dict[Path, set[str]] = field(default_factory=dict)  # for each folder on the way to those, the next names
    _files: int = 0
    _bytes: int = 0

    def build(self) -> None:
        for path in (*self.copied, *self.opened, *(path.parent for path in self.removed)):
            self._ways.setdefault(path, set())
            for step in (path, *path.parents)[:-1]:
                self._ways.setdefault(step.parent, set()).add(step.name)
        self._fill(Path("/"), None, is_real=True)

    def _fill(self, folder: Path, limit: float | None, *, is_real: bool) -> None:
        """Make a folder. With a `limit` its files are copied up to that size. Unless `is_real`, only `added` counts."""
        under(self.top, folder).mkdir(exist_ok=True)
        real = {*_names(folder), *self._ways.get(folder, ())} if is_real else set()
        new = _names(under(self.added, folder)) if self.added else set()
        for name in real | new:
            path = folder / name
            is_there = name in real and path not in self.removed
            with contextlib.suppress(FileNotFoundError, PermissionError):  # gone meanwhile, or not for this user
                if self.added and name in new:
                    self._add(path, under(self.added, path), limit, is_real=is_there and path.is_dir())
                elif is_there:
                    self._place(path, path, self.copied.get(path, limit))

    def _add(self, path: Path, source: Path, limit: float | None, *, is_real: bool) -> None:
        limit = self.copied.get(path, limit)
        if source.is_dir() and (is_real or path in self._ways):
            self._fill(path, None if _is_left_linked(path) and limit != WHOLE else limit, is_real=is_real)
        else:
            self._place(path, source, limit)

    def _place(self, path: Path, source: Path, limit: float | None) -> None:
        place, status = under(self.top, path), source.lstat()
        self._count(path)
        if path in self.linked:
            place.symlink_to(source)
        elif stat.S_ISLNK(status.st_mode):
            target = source.readlink()
            place.symlink_to(under(self.top, target) if target.is_absolute() else target)
        elif stat.S_ISDIR(status.st_mode):
            if limit is not None and path not in self.copied and _is_left_linked(path):
                limit = None
            if limit is None and path not in self._ways:
                place.symlink_to(source)
            elif path.name not in _CACHE_NAMES:
                self._fill(path, limit, is_real=source == path)
        elif stat.S_ISREG(status.st_mode) and (content := self.rewrite(path, source)) is not None:
            place.write_bytes(content)
            place.chmod(status.st_mode)
        elif stat.S_ISREG(status.st_mode) and self._has_room(status.st_size, limit) and os.access(source, os.R_OK):
            shutil.copy2(source, place)
        else:
            place.symlink_to(source)

    def _has_room(self, size: int, limit: float | None) -> bool:
        has_room = limit is not None and size < limit and (limit == WHOLE or self._bytes + size < _MAX_BYTES)
        self._bytes += size if has_room else 0
        return has_room

    def _count(self, path: Path) -> None:
        self._files += 1
        if self._files > MAX_FILES:
            raise BadInput(
                f"without the overlay sandbox each run gets a copy of the folder, which is over the limit of "
                f"{MAX_FILES:,} files at {path.parent}; run from a smaller folder, or move data out and link to it"
            )


def _names(folder: Path) -> set[str]:
    with contextlib.suppress(OSError):
        return set(os.listdir(folder))  # noqa: PTH208
    return set()


def _is_left_linked(folder: Path) -> bool:
    return folder.name in _LINKED_NAMES or any(os.path.exists(folder / mark) for mark in _MARKS_OF_ENVIRONMENTS)  # noqa: PTH110
