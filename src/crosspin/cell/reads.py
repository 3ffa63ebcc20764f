"""Notes the files that a project's own probe opens or hands to a program, since its outcome depends on them."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

from crosspin.cell import eventlog

VARIABLE = "CROSSPIN_READS"
_INSTALLED = tuple(f"{prefix}/lib/python" for prefix in (sys.prefix, sys.base_prefix))
_getcwd, _fsdecode = os.getcwd, os.fsdecode
_seen: set[tuple[str, bool]] = set()


@functools.lru_cache(maxsize=None)
def track(log: str) -> None:
    sys.addaudithook(functools.partial(_note_access, log))


def _note_access(log: str, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        _note(log, arguments[0], writes=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
    elif event == "subprocess.Popen":
        for word in (arguments[0], *arguments[1]):
            _note(log, word, writes=False, folder=arguments[2])
    elif event in ("sqlite3.connect", "ctypes.dlopen"):
        _note(log, arguments[0], writes=False)


def _note(log: str, name: Any, *, writes: bool, folder: Any = None) -> None:
    with contextlib.suppress(TypeError, OSError):  # a file descriptor, or a current folder that is gone
        path = _fsdecode(name)
        if not path.startswith("/"):
            path = f"{_fsdecode(folder) if folder else _getcwd()}/{path}"
        if path != log and not path.startswith(_INSTALLED) and (path, writes) not in _seen:
            _seen.add((path, writes))
            eventlog.append(log, [path, writes])
