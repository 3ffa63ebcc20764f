"""Shares the bytecode of installed packages between all runs, keyed by the source's content.

Python's own cache is keyed by path, and what a run writes there is thrown away.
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

from .eventlog import Log

_compile = SourceFileLoader.source_to_code
_settings: dict[str, Any] = {}


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")


def _source_to_code(loader: Any, data: Any, path: Any, *arguments: Any, **options: Any) -> Any:
    if not _is_shared(os.fspath(path)) or not isinstance(data, bytes) or options or not __debug__:
        return _compile(loader, data, path, *arguments, **options)
    entry = Path(_settings["folder"], hashlib.sha256(b"quiet" + MAGIC_NUMBER + data).hexdigest())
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


def _is_shared(path: str) -> bool:
    return path.startswith(_settings["shared"]) and not path.startswith(_settings["private"])


def start(log: Log, folder: str, shared: list[str], private: list[str]) -> None:
    """Cache the files whose paths start with one of `shared`. The user's own are never copied."""
    _settings.update(folder=folder, shared=tuple(shared), private=tuple(private))
    SourceFileLoader.source_to_code = _source_to_code  # type: ignore[method-assign,assignment]
