"""Logs the files that a project's own probe opens, lists or looks for, and when it may read others unseen."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from typing import Any

from .eventlog import Log
from .patching import calling_module, is_standard, wrap_os

_INSTALLED = tuple(f"{prefix}/lib/python" for prefix in (sys.prefix, sys.base_prefix))
_getcwd, _fsdecode = os.getcwd, os.fsdecode
_MAKES_FILE = os.O_WRONLY | os.O_TRUNC | os.O_EXCL  # but `r+` and `a+` depend on what the file held
_PARTS = re.compile(r"""[^\s='";&|<>]+""")  # of a shell's command line, or of `--file=NAME`


class _Reads:
    def __init__(self, log: Log, root: str) -> None:
        self._log, self._root = log, root
        self._seen: set[tuple[str, str]] = set()

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if not (str(arguments[0]).endswith((".toml", ".ini", ".cfg")) and _is_pytest_configuring()):
                self._note("write" if arguments[2] & _MAKES_FILE else "read", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            is_for_modules = calling_module().startswith(("importlib", "_pytest", "_crosspin"))
            self._note("modules" if is_for_modules else "list", arguments[0] or ".")
        elif event == "os.rename" and "checkpoints/" in str(arguments[1]):  # how torch ends a download
            self._note("moved", arguments[1])
        elif event == "import" and arguments[1]:  # a compiled module, which is loaded without `open`
            self.note_compiled(arguments[1])
        elif event == "subprocess.Popen":
            self._note_program([arguments[0], *arguments[1]], arguments[2])
        elif event in ("os.system", "os.exec"):
            self._note_program(arguments[:1], None)
        elif event in ("sqlite3.connect", "ctypes.dlopen") and arguments[0]:
            self._note("read", arguments[0])
            self._note("unseen", "/")

    def note_compiled(self, file: str) -> None:
        if not is_standard(file):
            self._note("read", file)
            self._note("unseen", "/")

    def look(self, function: Any, path: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(TypeError, OSError):
            is_own = self._absolute(path).startswith(self._root) and options.get("dir_fd") is None
            if is_own and not calling_module().startswith(("_pytest", "_crosspin", "crosspin.")):
                self._note("read", path)
        return function(path, *arguments, **options)

    def _note_program(self, words: Any, folder: Any) -> None:
        if _fsdecode(words[0]) != sys.executable:  # which has an observer of its own
            self._note("unseen", "/")
        for word in map(_fsdecode, words):
            for name in {word, *_PARTS.findall(word)}:
                self._note("argument", name, folder)

    def _note(self, kind: str, name: Any, folder: Any = None) -> None:
        with contextlib.suppress(TypeError, OSError):  # a file descriptor, or a current folder that is gone
            path = self._absolute(name, folder)
            if not path.startswith(_INSTALLED) and (kind, path) not in self._seen:
                self._seen.add((kind, path))
                self._log(kind, path)

    @staticmethod
    def _absolute(name: Any, folder: Any = None) -> str:
        path: str = _fsdecode(name)
        return path if path.startswith("/") else f"{_fsdecode(folder) if folder else _getcwd()}/{path}"


def start(log: Log, root: str) -> None:
    reads = _Reads(log, root)
    for module in list(sys.modules.values()):  # a warm process has imported some
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".so"):
            reads.note_compiled(file)
    sys.addaudithook(reads.note_event)
    for name in ("stat", "lstat", "access"):
        wrap_os(name, reads.look)


def _is_pytest_configuring() -> bool:
    """Only pytest's part of such a file counts then, and the host has hashed that if it started this pytest."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "_pytest.config.findpaths":
        frame = frame.f_back
    return frame is not None and "crosspin.cell.plugin" in sys.argv
