"""Hashes of files' contents. Those of large files are remembered, so that a model is read once."""

import contextlib
import functools
import hashlib
from pathlib import Path

from crosspin.utils.cache import cache_folder
from crosspin.utils.files import digest, write_atomically

_LARGE = 10_000_000  # bytes


def file_hash(path: Path) -> str:
    """Empty for what is no readable file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            status = path.stat()
            return _hash(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return ""


@functools.cache
def _hash(path: Path, size: int, *times: int) -> str:
    if size < _LARGE:
        # Git on Windows checks text out with CRLF, and results are shared between machines.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    remembered = cache_folder("hashes") / digest([str(path), size, times])
    if not remembered.exists():
        with path.open("rb") as file:
            write_atomically(remembered, hashlib.file_digest(file, "sha256").hexdigest().encode())
    return remembered.read_text(encoding="ascii")
