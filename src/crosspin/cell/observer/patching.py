"""Wraps functions of `os`, acts on modules as they are imported, and finds who made a call."""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Callable

STANDARD_LIBRARY = os.__file__.rpartition("/")[0]


def is_standard(file: str) -> bool:
    return file.startswith((STANDARD_LIBRARY, "<frozen")) and "-packages/" not in file


def calling_module() -> str:
    """Name the innermost module outside the standard library, or `importlib` if the import system comes first."""
    frame: Any = sys._getframe(1)
    while frame:
        name = str(frame.f_globals.get("__name__"))
        is_a_wrapper = name in (f"{__package__}.reads", f"{__package__}.footprint")
        if name == "site" or name.startswith(("importlib", "_frozen_importlib")):
            return "importlib"
        if not (is_a_wrapper or is_standard(frame.f_code.co_filename)):
            return name
        frame = frame.f_back
    return ""


def wrap_os(name: str, wrapper: Callable[..., Any]) -> None:
    """Replace `os.NAME` by a call of `wrapper` with the original and the arguments."""
    original = getattr(os, name)
    wrapped = functools.update_wrapper(functools.partial(wrapper, original), original)  # old pathlib must not bind it
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in supported:
            supported.add(wrapped)
    setattr(os, name, wrapped)


class ImportWatcher:
    """A finder that calls `react` with the spec of each of some modules, as the import path has it."""

    def __init__(self, modules: Any, react: Callable[[ModuleSpec], ModuleSpec | None]) -> None:
        self._modules, self._react = modules, react
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._modules else None
        return self._react(spec) if spec else None


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    """Call `patch` with a module once that has been imported."""

    def react(spec: ModuleSpec) -> ModuleSpec:
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            patch(module)

        loader.exec_module = execute_and_patch
        return spec

    ImportWatcher({name}, react)
