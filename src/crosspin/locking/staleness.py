"""Which locks a later cutoff, a new upload, a yank or another state of the index can affect."""

import functools
from collections.abc import Mapping

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Listing, Lock, Request, Resolution
from crosspin.locking.pages import Upload
from crosspin.utils.files import digest
from crosspin.utils.requirements import exact_versions


def listing(index: Index, package: str, cutoff: str) -> Listing:
    uploads = [each for each in index.uploads(package) if each.time <= cutoff]
    yanked = sorted({each.version for each in uploads if each.yanked})
    return Listing(files=digest(sorted({each.sha256 for each in uploads})), yanked=tuple(map(str, yanked)))


class IndexChanges:
    """What the index gained between two cutoffs, and what it has yanked."""

    def __init__(self, index: Index, since: str, until: str, listings: Mapping[str, Listing]) -> None:
        """`listings` are those that were recorded at the cutoff `since`."""
        self._index, self._since, self._until, self._listings = index, since, until, listings
        self._is_relisted = functools.cache(self._relisted)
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
            return not resolution.packages or any(
                self._is_relisted(package)
                or self._could_replace(package, pinned.get(package, "0"), pinned=package in pinned)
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

    def _relisted(self, package: str) -> bool:
        """Whether the index has other files for the old cutoff than it had. A yank cannot end a conflict."""
        then, now = self._listings.get(package), listing(self._index, package, self._since)
        return then is None or then.files != now.files or not set(then.yanked) <= set(now.yanked)

    def _new_uploads(self, package: str) -> list[Upload]:
        return [each for each in self._index.uploads(package) if self._since < each.time <= self._until]

    def _withdrawn(self, package: str, version: str, hashes: tuple[str, ...]) -> bool:
        return not set(hashes) <= {upload.sha256 for upload in self._index.uploads(package) if not upload.yanked}
