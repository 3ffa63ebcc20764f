"""A project's lock files: one for each matrix and platform."""

import functools
from pathlib import Path

from crosspin.locking.lockfile import LockFile
from crosspin.locking.model import Releases
from crosspin.utils.platforms import UV_TARGETS


class LockStore:
    def __init__(self, folder: Path, platform: str) -> None:
        self._folder, self._platform = folder, platform
        self._read = functools.cache(self._read_file)

    def path(self, matrix: str, platform: str | None = None) -> Path:
        return self._folder / f"{matrix}.{platform or self._platform}.jsonl"

    def read(self, matrix: str, platform: str | None = None) -> LockFile:
        return self._read(matrix, platform or self._platform)

    def write(self, matrix: str, locks: LockFile) -> None:
        locks.write(self.path(matrix))
        self._read.cache_clear()

    def releases(self, matrix: str, package: str, cutoff: str) -> Releases | None:
        """From any platform's file that has this cutoff, so that listing cells needs no index."""
        for platform in (self._platform, *UV_TARGETS):
            locks = self._read(matrix, platform)
            if locks.cutoff == cutoff and package in locks.releases:
                return locks.releases[package]
        return None

    def _read_file(self, matrix: str, platform: str) -> LockFile:
        path = self.path(matrix, platform)
        return LockFile.read(path) if path.exists() else LockFile()
