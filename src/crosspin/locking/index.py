"""Reads which releases exist, from the indexes that uv is set to use."""

import functools
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.cooldown import NEVER, cutoff_for
from crosspin.locking.installer import Installer
from crosspin.locking.installer_uv import InstallerUv
from crosspin.locking.model import Releases
from crosspin.locking.pages import Upload, read_projects, read_uploads
from crosspin.locking.sources import Source, Sources, find_sources, local_path, supplied_sources
from crosspin.locking.uv import Uv

_CONNECTIONS = 8


class NotListed(Unavailable):
    """Each index answered, and none has the package."""


class Index:
    """The indexes that uv uses in a folder. Each package's releases are asked for once.

    With the installer of a user's environment, they are that installer's, under its cooldown, and may lack dates.
    """

    def __init__(self, folder: Path, installer: Installer | None = None) -> None:
        self.uv = InstallerUv(folder, installer, self._listing) if installer else Uv(folder)
        self._installer = installer
        self._uploads: dict[str, list[Upload]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._projects: dict[Source, set[str]] = {}
        self._served: set[tuple[Source, str]] = set()

    @functools.cached_property
    def _sources(self) -> Sources:
        return supplied_sources(self.uv.supply) if isinstance(self.uv, InstallerUv) else find_sources(self.uv)

    @property
    def has_several(self) -> bool:
        return len(self._sources.ordered) > 1

    def uploads(self, package: str) -> list[Upload]:
        if uploads := self._listing(package):
            return uploads
        wanted = f"release of {package} (outside a cooldown)" if self._installer else f"dated release of {package}"
        raise NotListed(f"the index has no {wanted}: it is down or empty, or the name is misspelt")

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

    def is_answering(self, package: str) -> bool:
        """Tell whether the releases of a package are still listed, which shows that a 404 for another is true."""
        return bool(self._read(package))

    def refuse_outage(self, packages: Collection[str], others: Collection[str] = ()) -> None:
        """Raise Unavailable unless each index that has nothing for one of `packages` shows that it is working.

        A 404 is what an index says both when it lacks a package and when it is down, and uv then silently takes
        the next index's releases. Serving one of `others` counts as working. Pages are read afresh.
        """
        if not self.has_several:
            return
        packages, others = ([name for name in names if name not in self._sources.ties] for names in (packages, others))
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
        uploads = read_uploads(source, package)
        if uploads and not self._installer:
            uploads = [upload for upload in uploads if upload.time]
        if uploads:
            self._served.add((source, package))
        return uploads

    def _listing(self, package: str) -> list[Upload]:
        with self._locks[package]:
            # A matrix's index may be back by the next time.
            if package not in self._uploads or not (self._uploads[package] or self._installer):
                self._uploads[package] = self._read(package)
            return self._uploads[package]

    def _read(self, package: str) -> list[Upload]:
        tied, uploads = self._sources.ties.get(package), []
        for source in tied or self._sources.ordered:
            found = self._ask(source, package)
            if found is None and self._installer and not source.is_default and not source.is_flat:
                self._refuse_loss(source, package)
            if found and not tied and (whole := self._copied_from(source, package, found)):
                source, found = self._sources.ordered[-1], whole
            uploads += self._old_enough(source, package, found or [])
            if found is not None and self._sources.first_only and not tied:
                break
        for source in [] if tied else self._sources.links:
            uploads += self._old_enough(source, package, self._ask(source, package) or [])
        return uploads

    def _copied_from(self, source: Source, package: str, found: list[Upload]) -> list[Upload]:
        """Give the default index's files of a package, if one of pip's extra indexes only has copies of some.

        A folder of wheels and PyTorch's index do that. A file with the same hash shows that the name is not private.
        """
        if not (isinstance(self.uv, InstallerUv) and source.entry.get("is-extra") and source.may_hold_copies):
            return []
        whole = self._ask(self._sources.ordered[-1], package) or []
        if not {upload.sha256 for upload in found if upload.sha256} & {upload.sha256 for upload in whole}:
            return []
        self.uv.paged.add(package)
        return whole

    def _refuse_loss(self, source: Source, package: str) -> None:
        """Raise Unavailable if a private index that has no page for the package is plainly broken."""
        if (folder := local_path(source.url)) and not folder.is_dir():
            raise Unavailable(f"{source.label} is a folder that does not exist")
        if source not in self._projects:
            self._projects[source] = read_projects(source)
        if package in self._projects[source]:
            raise Unavailable(f"{source.label} has {package}, but does not list its releases just now")

    def _old_enough(self, source: Source, package: str, uploads: list[Upload]) -> list[Upload]:
        """Apply the installer's cooldown. An undated file fares as it does with that installer."""
        if not isinstance(self.uv, InstallerUv):
            return uploads
        cutoff, name = cutoff_for(package, self.uv.supply.settings, source.entry), self.uv.installer.name
        takes_undated = {"uv": source.is_flat, "pip": bool(local_path(source.url))}.get(name, True) or cutoff == NEVER
        if name == "pip" and not takes_undated and not all(upload.time for upload in uploads):
            raise Unavailable(f"{source.label} gives no upload times for {package}, which `uploaded-prior-to` needs")
        return [upload for upload in uploads if (upload.time < cutoff if upload.time else takes_undated)]
