"""Logs the writes that the `copy` sandbox denies. A program may catch the error, and fail later in other words.

On Linux the sandbox's guard logs them too, for every program. A Mac has only this.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

from .eventlog import Log

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By audit event, how many of its first arguments are names that are made or removed in their folders.
_ENTRIES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.rename": 2}
_ATTRIBUTES = ("os.chmod", "os.chown", "os.utime", "os.setxattr", "os.removexattr")
_CONTENTS = ("os.truncate", "shutil.rmtree", "sqlite3.connect", *_ATTRIBUTES)
_REPLACING = ("os.remove", "os.rename", "os.truncate", "shutil.rmtree")
_lexists, _realpath = os.path.lexists, os.path.realpath


def start(log: Log, writable: list[str]) -> None:
    sys.addaudithook(functools.partial(_note_write, log, tuple(f"{path}/" for path in writable)))


def _note_write(log: Log, writable: tuple[str, ...], event: str, arguments: tuple[Any, ...]) -> None:
    paths = []
    with contextlib.suppress(TypeError, OSError):  # a file descriptor, or a current folder that is gone
        paths = _written_by(event, arguments)
    replaces = event in _REPLACING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC))
    for path in paths:
        if not f"{path}/".startswith((*writable, "/dev/", "/proc/")):
            log("undone" if replaces and _lexists(path) else "denied", path)


def _written_by(event: str, arguments: tuple[Any, ...]) -> list[str]:
    if event in _CONTENTS or (event == "open" and arguments[2] & _WRITES):
        return [] if arguments[0] == ":memory:" else [_realpath(os.fsdecode(arguments[0]))]
    if event in ("os.link", "os.symlink"):
        return [_entry(arguments[1]), *([_entry(arguments[0])] if event == "os.link" else [])]
    if event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1):  # from a folder's descriptor
        return []
    if event not in _ENTRIES or (event == "os.mkdir" and _lexists(arguments[0])):
        return []
    return [_entry(name) for name in arguments[: _ENTRIES[event]]]


def _entry(name: Any) -> str:
    folder, last = os.path.split(os.fsdecode(name).rstrip("/"))
    return f"{_realpath(folder or '.')}/{last}"
