"""Logs what a process takes from its environment's packages, or looks for there: an absence shapes a run too.

A forked process logs only what is new to it. engine/footprint.py says what each kind of entry stands for.
"""

from __future__ import annotations

import _thread
import contextlib
import functools
import os
import re
import sys
from typing import Any

from .eventlog import Log
from .patching import after_import, calling_module, wrap_os

_PREFIX = f"{sys.prefix}/"
_SITE = re.compile(r"lib(?:64)?/python[\w.]+/site-packages/?(?P<top>[^/]*)/?(?P<rest>.*)")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn")
# The standard library and torch ask these about the machine.
_KNOW_NO_PACKAGES = ("file", "getconf", "ldconfig", "lscpu", "nvidia-smi", "sysctl", "uname")
_OUR_READERS = ("crosspin.cell.reuse", f"{__package__}.versions")  # the probe learns nothing from them
_fsdecode, _absolute = os.fsdecode, os.path.abspath


class _Footprint:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._seen: set[tuple[str, str]] = set()
        self._noted: set[str] = set()
        self._summed_up: set[int] = set()  # the threads whose reads one entry stands for

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self._note("top", name.partition(".")[0])

    def find_distributions(self, context: Any = None) -> list[Any]:
        name = getattr(context, "name", None)
        self._note("package" if name else "names", name or "")
        return []

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir", "ctypes.dlopen", "sqlite3.connect"):
            self._note_path(arguments[0], is_listing=event.startswith("os."))
        elif event == "os.system" or (event in _STARTS_A_PROGRAM and not _is_observed(arguments)):
            self._note("all", "")

    def look(self, function: Any, path: Any, *arguments: Any, **options: Any) -> Any:
        self._note_path(path, is_listing=False)
        return function(path, *arguments, **options)

    def sum_up(self, metadata: Any) -> None:
        """These two read a file of every package, and give out only a part that seldom differs between releases."""
        for name, kind in (("entry_points", "entry-points"), ("packages_distributions", "names")):
            if original := getattr(metadata, name, None):
                setattr(metadata, name, functools.wraps(original)(functools.partial(self._call, original, kind)))

    def _call(self, function: Any, kind: str, **options: Any) -> Any:
        self._note(kind, options.get("group", ""))
        self._summed_up.add(_thread.get_ident())
        try:
            return function(**options)
        finally:
            self._summed_up.discard(_thread.get_ident())

    def _note_path(self, name: Any, *, is_listing: bool) -> None:
        with contextlib.suppress(TypeError, OSError):  # a file descriptor, or a current folder that is gone
            path = _fsdecode(name)
            if path in self._noted:  # `inspect` looks at each module's folders thousands of times
                return
            whole = path if path.startswith("/") and ".." not in path else _absolute(path)
            entry = _entry(whole[len(_PREFIX) :], is_listing) if whole.startswith(_PREFIX) else None
            if entry:
                self._note(*entry)
            if entry and entry[0] == "top" and "/site-packages/" in path:
                self._noted.add(path)

    def _note(self, kind: str, name: str) -> None:
        if (kind, name) not in self._seen and (kind == "top" or _thread.get_ident() not in self._summed_up):
            self._seen.add((kind, name))
            self._log("footprint", kind, name)


def start(log: Log) -> None:
    footprint = _Footprint(log)
    if "importlib.metadata" in sys.modules:
        footprint.sum_up(sys.modules["importlib.metadata"])
    else:
        after_import("importlib.metadata", footprint.sum_up)
    sys.meta_path.insert(0, footprint)
    sys.addaudithook(footprint.note_event)
    for name in ("stat", "lstat", "access"):
        wrap_os(name, footprint.look)


def _entry(path: str, is_listing: bool) -> tuple[str, str] | None:
    """`path` is from the top of the environment."""
    found = _SITE.fullmatch(path)
    if found is None:
        if is_listing:
            return None if calling_module() in _OUR_READERS else ("all", "")
        return ("top", "/".join(path.split("/")[:2])) if "/" in path else None
    top, rest = found["top"], found["rest"]
    if top and not top.endswith(".dist-info"):
        return "top", top.partition(".")[0]
    if not (top or is_listing) or (caller := calling_module()) in _OUR_READERS:
        return None
    if not top:  # the names of its folders hold the versions
        return ("all", "") if caller != "importlib" else None
    package = top.partition("-")[0]
    return ("file", f"{package}/{rest}") if rest and not is_listing else ("package", package)


def _is_observed(arguments: tuple[Any, ...]) -> bool:
    """Tell whether a program that is about to start has an observer of its own, or needs none."""
    with contextlib.suppress(TypeError):
        program, words = _fsdecode(arguments[0]), " ".join(map(_fsdecode, arguments[1]))
        folder, _, name = program.rpartition("/")
        is_our_python = name.startswith("python") and folder in ("", f"{_PREFIX}bin")
        return not re.search(r" -\w*S", words) if is_our_python else name in _KNOW_NO_PACKAGES
    return False
