"""Which locks a later cutoff, a new upload or a yank can affect."""

import functools

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.index import Index, Upload
from crosspin.locking.model import Lock, Request, Resolution
from crosspin.utils.requirements import exact_versions


class Changes:
    """What the index gained between two cutoffs, and what it has yanked."""

    def __init__(self, index: Index, since: str, until: str) -> None:
        self._index, self._since, self._until = index, since, until
        self._new = functools.cache(self._new_uploads)
        self._is_withdrawn = functools.cache(self._withdrawn)
        self._exact = functools.cache(exact_versions)

    def affect(self, request: Request, resolution: Resolution) -> bool:
        if self._until < self._since:
            return True
        pinned = self._exact(request.pins) | self._exact(request.toolchain)
        try:
            if isinstance(resolution, Lock):
                return any(
                    self._is_withdrawn(package, version, resolution.hashes[package])
                    or self._could_replace(package, version, pinned=package in pinned)
                    for package, version in resolution.versions.items()
                )
            return any(
                self._could_replace(package, pinned.get(package, "0"), pinned=package in pinned)
                for package in resolution.packages
            )
        except Unavailable:
            return True  # uv gets to say what is wrong

    def _could_replace(self, package: str, version: str, *, pinned: bool) -> bool:
        """Only another file of this release, or a later release, can be preferred to the locked files."""
        for upload in self._new(package):
            locked = Version(version)
            is_eligible = not pinned and (locked.is_prerelease or not upload.version.is_prerelease)
            if upload.version == locked or (is_eligible and upload.version > locked):
                return True
        return False

    def _new_uploads(self, package: str) -> list[Upload]:
        return [each for each in self._index.uploads(package) if self._since < each.time <= self._until]

    def _withdrawn(self, package: str, version: str, hashes: tuple[str, ...]) -> bool:
        return not set(hashes) <= {upload.sha256 for upload in self._index.uploads(package) if not upload.yanked}
