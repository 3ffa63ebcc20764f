"""Shares compiled bytecode between all cells, keyed by the source's content.

Python's own cache is keyed by path, and each cell has another path.
"""

from __future__ import annotations

import _imp
import contextlib
import hashlib
import marshal
import os
import warnings
import zlib
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Any

_FOLDER = os.environ.get("CROSSPIN_BYTECODE")
_compile = SourceFileLoader.source_to_code


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")


def _source_to_code(loader: Any, data: Any, path: Any, *arguments: Any, **options: Any) -> Any:
    if not _FOLDER or not isinstance(data, bytes) or options or not __debug__:
        return _compile(loader, data, path, *arguments, **options)
    entry = Path(_FOLDER, hashlib.sha256(b"quiet" + MAGIC_NUMBER + data).hexdigest())
    with contextlib.suppress(OSError):
        stored = entry.read_bytes()
        if stored[4:] and stored[:4] == _checksum(stored[4:]):
            code = marshal.loads(stored[4:])
            _imp._fix_co_filename(code, os.fspath(path))  # type: ignore[attr-defined]
            return code
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        code = _compile(loader, data, path, *arguments)
    if caught:  # each process must meet these warnings under its own filters, which may make them errors
        return _compile(loader, data, path, *arguments)
    content = marshal.dumps(code)
    with contextlib.suppress(OSError):  # a half-written entry fails its checksum and is written again
        entry.write_bytes(_checksum(content) + content)
    return code


def share() -> None:
    SourceFileLoader.source_to_code = _source_to_code  # type: ignore[method-assign,assignment]
