"""Logs which release of each package under test a process imports, or hands its work to."""

from __future__ import annotations

import functools
import os
import re
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from .eventlog import Log
from .patching import ImportWatcher

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.exec", "os.posix_spawn")


def start(log: Log, packages: dict[str, str]) -> None:
    """`packages` maps each watched top-level module to its package."""
    ImportWatcher(packages, functools.partial(_note_import, log, packages, set()))
    sys.addaudithook(functools.partial(_note_other_python, log, set(packages.values())))


def _note_import(log: Log, packages: dict[str, str], noted: set[Path], spec: ModuleSpec) -> None:
    """`noted` are the folders of the packages so far. One may import its compiled part from there by its own name."""
    if spec.origin and spec.has_location and noted.isdisjoint(Path(spec.origin).parents):
        noted.update(map(Path, spec.submodule_search_locations or ()))
        folder = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
        log("used", packages[spec.name], str(folder), _installed_version(packages[spec.name], folder))


def _note_other_python(log: Log, packages: set[str], event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _STARTS_A_PROGRAM or isinstance(arguments[0], int):
        return
    program = Path(os.fsdecode(arguments[0]))
    if event == "subprocess.Popen":
        program = (
            Path(os.fsdecode(arguments[2] or "")) / program if program.parent.name else _find(program, arguments[3])
        )
    if program.name.startswith(("python", "pytest")):
        for site in program.parent.parent.glob("lib/python*/*-packages"):
            for package in packages:
                if version := _installed_version(package, site):
                    log("used", package, str(site.absolute()), version)


def _find(program: Path, variables: Any) -> Path:
    candidates = (Path(folder, program) for folder in os.get_exec_path(variables))
    return next((path for path in candidates if os.path.exists(path)), program)  # noqa: PTH110 (Path's can raise)


def _installed_version(package: str, folder: Path) -> str:
    pattern = re.compile(rf"{package.replace('-', '[-_.]+')}-(\d[^-]*).*\.(dist|egg)-info", re.IGNORECASE)
    names = os.listdir(folder) if os.path.isdir(folder) else ()  # noqa: PTH112, PTH208
    return next((found[1] for found in map(pattern.fullmatch, names) if found), "")
