"""Reads which releases exist, from the indexes that uv is set to use."""

import functools
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.pages import Upload, read_projects, read_uploads
from crosspin.locking.sources import Source, Sources, find_sources
from crosspin.locking.uv import Uv

Releases = dict[str, str]  # version to the instant of its first upload, oldest version first
_CONNECTIONS = 8


class NotListed(Unavailable):
    """Each index answered, and none has the package."""


class Index:
    """The indexes that uv uses in a folder. Each package's releases are asked for once."""

    def __init__(self, folder: Path) -> None:
        self.uv = Uv(folder)
        self._uploads: dict[str, list[Upload]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._projects: dict[Source, set[str]] = {}
        self._served: set[tuple[Source, str]] = set()

    @functools.cached_property
    def _sources(self) -> Sources:
        return find_sources(self.uv)

    @property
    def has_several(self) -> bool:
        return len(self._sources.ordered) > 1

    def uploads(self, package: str) -> list[Upload]:
        with self._locks[package]:
            if package not in self._uploads:
                self._uploads[package] = self._read(package)
            return self._uploads[package]

    def prefetch(self, packages: Iterable[str]) -> None:
        """Read many packages side by side. Whoever asks for one that failed meets the failure again."""
        with ThreadPoolExecutor(_CONNECTIONS) as executor:
            for package in packages:
                executor.submit(self.uploads, package)

    def releases(self, package: str, cutoff: str, *, prereleases: bool = False) -> Releases:
        first: dict[Version, str] = {}
        for upload in self.uploads(package):
            if upload.time <= cutoff and not upload.yanked and (prereleases or not upload.version.is_prerelease):
                first[upload.version] = min(upload.time, first.get(upload.version, upload.time))
        return {str(version): first[version] for version in sorted(first)}

    def refuse_outage(self, packages: Collection[str], others: Collection[str] = ()) -> None:
        """Raise Unavailable unless each index that has nothing for one of `packages` shows that it is working.

        A 404 is what an index says both when it lacks a package and when it is down, and uv then silently takes
        the next index's releases. Serving one of `others` counts as working. Pages are read afresh.
        """
        if not self.has_several:
            return
        sources, first_only = self._sources.ordered, self._sources.first_only
        for source in sources[:-1] if first_only else sources:  # uv itself says when the last resort fails
            missing = [package for package in packages if not self._ask(source, package)]
            if missing:
                self._refuse_silence(source, missing, {*packages, *others} - set(missing))
            if first_only:
                packages = missing

    def _refuse_silence(self, source: Source, missing: list[str], others: Collection[str]) -> None:
        if not source.is_default and not self._projects.get(source):  # a public index's front page is huge
            self._projects[source] = read_projects(source)
        listed = self._projects.get(source, set())
        for package in missing:
            if package in listed or (source, package) in self._served:
                raise Unavailable(f"{source.label} has {package}, but does not list its releases just now")
        if not listed and not any(self._ask(source, package) for package in sorted(others)):
            raise Unavailable(
                f"{source.label} lists no projects and has none of those asked for, such as {missing[0]}, so it may "
                "be down; if it is not needed here, mark it `explicit`"
            )

    def _ask(self, source: Source, package: str) -> list[Upload] | None:
        if self._sources.is_offline:
            raise Unavailable("the index cannot be read while UV_OFFLINE or uv's `offline` is set")
        if uploads := read_uploads(source, package):
            self._served.add((source, package))
        return uploads

    def _read(self, package: str) -> list[Upload]:
        uploads: list[Upload] = []
        for source in self._sources.ordered:
            found = self._ask(source, package)
            uploads += found or []
            if found is not None and self._sources.first_only:
                break
        if not uploads:
            raise NotListed(
                f"the index has no dated release of {package}: it is down or empty, or the name is misspelt"
            )
        return uploads
