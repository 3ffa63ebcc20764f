"""Reads which releases exist, from the index that uv is set to use."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from crosspin.errors import Unavailable
from crosspin.locking.uv import Uv
from crosspin.utils.cutoffs import instant

Releases = dict[str, str]  # version to the instant of its first upload, oldest version first
_CONNECTIONS = 8


@dataclass(frozen=True, slots=True)
class Upload:
    version: Version
    time: str
    sha256: str
    yanked: bool
    is_wheel: bool
    requires_python: str


class Index:
    """The index that uv uses in a folder. Each package is asked for once."""

    def __init__(self, folder: Path) -> None:
        self.uv = Uv(folder)
        self._uploads: dict[str, list[Upload]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._urls: list[str] = []

    def uploads(self, package: str) -> list[Upload]:
        with self._locks[package]:
            if package not in self._uploads:
                self._urls = self._urls or _index_urls(self.uv)
                self._uploads[package] = _read(package, self._urls)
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


def _index_urls(uv: Uv) -> list[str]:
    """In uv's order of priority: extra indexes first."""
    if os.environ.get("UV_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise Unavailable("the index cannot be read while UV_OFFLINE is set")
    emitted = uv("pip", "compile", "-", "--no-header", "--emit-index-url", f"--python={sys.executable}")
    options = [line.split(maxsplit=1) for line in emitted.splitlines() if line.startswith("--")]
    return [url for name in ("--extra-index-url", "--index-url") for option, url in options if option == name]


def _read(package: str, urls: list[str]) -> list[Upload]:
    from pypi_simple import NoSuchProjectError, PyPISimple  # slow to import, and most commands never get here

    for url in urls:
        try:
            with PyPISimple(url) as client:
                page = client.get_project_page(package, timeout=float(os.environ.get("UV_HTTP_TIMEOUT", 30)))
        except NoSuchProjectError:
            continue
        except (OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
            raise Unavailable(f"the index did not list the releases of {package} ({status})") from None
        uploads = []
        for file in page.packages:
            try:
                version = Version(file.version or "")
            except InvalidVersion:
                continue
            if file.upload_time:
                sha256, is_wheel = file.digests.get("sha256", ""), file.package_type == "wheel"
                time = instant(file.upload_time)
                uploads.append(Upload(version, time, sha256, file.is_yanked, is_wheel, file.requires_python or ""))
        if uploads:
            return uploads
    raise Unavailable(f"the index has no dated release of {package}: it is down or empty, or the name is misspelt")
