"""Notes the files that a project's own probe opens or hands to a program, since its outcome depends on them."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from traceback import walk_stack
from typing import Any

from crosspin.cell import eventlog

VARIABLE = "CROSSPIN_READS"
_INSTALLED = tuple(f"{prefix}/lib/python" for prefix in (sys.prefix, sys.base_prefix))
_getcwd, _fsdecode = os.getcwd, os.fsdecode
_MAKES_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # but `r+` depends on what the file held
_PARTS = re.compile(r"""[^\s='";&|<>]+""")  # of a shell's command line, or of `--file=NAME`
_seen: set[tuple[str, bool]] = set()


def track() -> None:
    if VARIABLE in os.environ:
        _track(os.environ[VARIABLE])
        eventlog.append(f"{os.environ[VARIABLE]}.pythons", os.path.realpath(sys.prefix))


def note_tree(path: Any) -> None:
    """Notes a file, or each file of a folder, as read."""
    if VARIABLE in os.environ:
        below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
        for name in [path, *below]:
            _note(os.environ[VARIABLE], name, writes=False)


@functools.lru_cache(maxsize=None)
def _track(log: str) -> None:
    sys.addaudithook(functools.partial(_note_access, log))


def _note_access(log: str, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        if not (str(arguments[0]).endswith((".toml", ".ini", ".cfg")) and _is_pytest_configuring()):
            _note(log, arguments[0], writes=bool(arguments[2] & _MAKES_FILE))
    elif event == "import" and arguments[1]:  # a compiled module, which is loaded without `open`
        _note(log, arguments[1], writes=False)
    elif event in ("subprocess.Popen", "os.system"):
        words, folder = (
            ([arguments[0]], None) if event == "os.system" else ([arguments[0], *arguments[1]], arguments[2])
        )
        for word in map(_fsdecode, words):
            for name in {word, *_PARTS.findall(word)}:
                _note(log, name, writes=False, folder=folder)
    elif event in ("sqlite3.connect", "ctypes.dlopen"):
        _note(log, arguments[0], writes=False)


def _is_pytest_configuring() -> bool:
    """Only pytest's part of such a file counts then, and the host has hashed that if it started this pytest."""
    return "crosspin.cell.plugin" in sys.argv and any(
        frame.f_globals.get("__name__") == "_pytest.config.findpaths" for frame, _ in walk_stack(sys._getframe())
    )


def _note(log: str, name: Any, *, writes: bool, folder: Any = None) -> None:
    with contextlib.suppress(TypeError, OSError):  # a file descriptor, or a current folder that is gone
        path = _fsdecode(name)
        if not path.startswith("/"):
            path = f"{_fsdecode(folder) if folder else _getcwd()}/{path}"
        if path != log and not path.startswith(_INSTALLED) and (path, writes) not in _seen:
            _seen.add((path, writes))
            eventlog.append(log, [path, writes])
