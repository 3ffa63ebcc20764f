"""Reads the pages of one index. Its libraries are slow to import, and most commands never get here."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from crosspin.errors import Unavailable
from crosspin.locking.fetch import get
from crosspin.locking.sources import Source, local_path
from crosspin.utils.cutoffs import instant

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


@dataclass(frozen=True, slots=True)
class Upload:
    version: Version
    time: str  # empty where the index does not say
    sha256: str
    yanked: bool
    is_wheel: bool
    requires_python: str
    filename: str
    size: int  # 0 where the index does not say
    url: str = field(default="", repr=False, compare=False)  # it may hold a password
    source: Source | None = field(default=None, repr=False, compare=False)


def read_uploads(source: Source, package: str) -> list[Upload] | None:
    """The package's files, or None if uv would pass over this index for it."""
    try:
        files = _flat_files(source, package) if source.is_flat else _files(source, package)
    except (OSError, ValueError) as error:  # their text holds the URL
        status = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
        raise Unavailable(f"{source.label} did not list the releases of {package} ({status})") from None
    if files is None:
        return None
    uploads = []
    for file in files:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue
        sha256, is_wheel = file.digests.get("sha256", ""), file.package_type == "wheel"
        time = instant(file.upload_time) if file.upload_time else ""
        python, size = file.requires_python or "", file.size or 0
        about = (sha256, file.is_yanked, is_wheel, python, file.filename, size)
        uploads.append(Upload(version, time, *about, file.url, source))
    return uploads


def read_projects(source: Source) -> set[str]:
    """The names on the index's front page. None, if it is down or has no such page."""
    from pypi_simple import IndexPage

    try:
        if folder := local_path(source.url):
            return {path.name for path in folder.iterdir()}
        response = get(source, f"{source.url.rstrip('/')}/")
        response.raise_for_status()
        return {canonicalize_name(name.strip("/")) for name in IndexPage.from_response(response).projects}
    except (OSError, ValueError):
        return set()


def _files(source: Source, package: str) -> "list[DistributionPackage] | None":
    from pypi_simple import ProjectPage

    if folder := local_path(source.url):
        page = folder / package / "index.html"
        return _from_html(page.read_bytes(), page.as_uri(), package) if page.exists() else None
    response = get(source, f"{source.url.rstrip('/')}/{package}/")
    if response.status_code in source.passed_over:
        return None
    response.raise_for_status()
    if "html" in response.headers.get("Content-Type", "html"):
        return _from_html(response.content, response.url, package)
    return ProjectPage.from_response(response, package).packages


def _flat_files(source: Source, package: str) -> "list[DistributionPackage] | None":
    from pypi_simple import DistributionPackage, Link

    if (path := local_path(source.url)) is None:
        response = get(source, source.url)
        response.raise_for_status()
        files = _from_html(response.content, response.url, package)
    elif path.is_dir():
        files = [DistributionPackage.from_link(Link(file.name, file.as_uri(), {}), package) for file in path.iterdir()]
    else:
        files = _from_html(path.read_bytes(), source.url, package)
    return [file for file in files if canonicalize_name(file.project or "") == package] or None


def _from_html(html: bytes, url: str, package: str) -> "list[DistributionPackage]":
    """uv reads `data-upload-time`, which is in no standard, so pypi-simple leaves it out."""
    from pypi_simple import DistributionPackage, RepositoryPage

    files = []
    for link in RepositoryPage.from_html(html, url).links:
        time = link.get_str_attrib("data-upload-time")
        filename = unquote(urlsplit(link.url).path.rpartition("/")[2])  # uv too ignores the link's text
        file = DistributionPackage.from_link(replace(link, text=filename), package)
        files.append(replace(file, upload_time=datetime.fromisoformat(time) if time else None))
    return files
