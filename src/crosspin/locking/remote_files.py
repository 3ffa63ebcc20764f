"""Reads an index's files. Of a wheel it fetches only the parts that are read, by range requests."""

import hashlib
import io
import re
import zipfile
from typing import TYPE_CHECKING

from crosspin.errors import Unavailable
from crosspin.locking.fetch import get
from crosspin.locking.pages import Upload
from crosspin.locking.sources import local_path

if TYPE_CHECKING:
    from requests import Response

_LEAST_BYTES = 200_000  # of one request. It spares most wheels a second one for their list of files.
_PARTIAL = 206


def open_wheel(upload: Upload) -> zipfile.ZipFile:
    """Open a wheel. Raises zipfile.BadZipFile if it is none."""
    return zipfile.ZipFile(local_path(upload.url.partition("#")[0]) or _RemoteFile(upload))


def download(upload: Upload) -> bytes:
    path = local_path(upload.url.partition("#")[0])
    content = path.read_bytes() if path else _get(upload).content
    if upload.sha256 and hashlib.sha256(content).hexdigest() != upload.sha256:
        raise Unavailable(f"{upload.filename} arrived with another hash than the index lists")
    return content


class _RemoteFile(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self._upload, self._position = upload, 0
        self._parts: dict[int, bytes] = {}  # by where each starts
        # Not every server takes a range that counts from the end.
        self._size = self._fetch(f"{max(upload.size - _LEAST_BYTES, 0)}-" if upload.size else f"0-{_LEAST_BYTES}")

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self._size if size is None or size < 0 else min(start + size, self._size)
        if start < end and self._held(start, end) is None:
            self._fetch(f"{start}-{min(max(end, start + _LEAST_BYTES), self._size) - 1}")
        self._position = max(start, end)
        return self._held(start, end) or b""

    def _held(self, start: int, end: int) -> bytes | None:
        parts = self._parts.items()
        return next((part[start - at : end - at] for at, part in parts if at <= start and end <= at + len(part)), None)

    def _fetch(self, span: str) -> int:
        """Fetch a range, and return the size of the file. A server that knows no ranges sends all of it."""
        response = _get(self._upload, Range=f"bytes={span}")
        sent = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        start, size = (
            map(int, sent.groups()) if sent and response.status_code == _PARTIAL else (0, len(response.content))
        )
        self._parts[start] = response.content
        return size


def _get(upload: Upload, **headers: str) -> "Response":
    assert upload.source
    try:
        response = get(upload.source, upload.url, {"Accept-Encoding": "identity", **headers})
        response.raise_for_status()
    except OSError as error:  # its text holds the URL
        status = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
        raise Unavailable(f"{upload.source.label} did not give {upload.filename} ({status})") from None
    return response
