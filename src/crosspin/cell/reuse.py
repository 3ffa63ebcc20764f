"""Content keys for costly steps, and the isolation that makes a key complete."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import json
import re
import sys
import sysconfig
from collections import Counter
from importlib import metadata
from pathlib import Path
from typing import Iterator, Sequence

_measured_here: set[str] = set()


class Reuse:
    def __init__(self, folder: Path, salt: str, *, per_test: bool) -> None:
        """`salt` stands for the platform, the interpreter and the probe's source.

        Built-in probes share their steps. With `per_test`, equal content in two tests is two steps.
        """
        self._folder, self._salt, self._per_test = folder, salt, per_test
        self._calls: Counter[str] = Counter()

    def key(self, content: str, packages: Sequence[str], test: str) -> str:
        self._calls[test] += 1
        place = [test, self._calls[test]] if self._per_test else []
        versions = sorted((name, _installed()[name].name) for name in _closure(tuple(packages)))
        return hashlib.sha256(json.dumps([self._salt, place, content, versions]).encode()).hexdigest()

    def has(self, key: str) -> bool:
        return key in _measured_here or (self._folder / f"{key}.json").exists()

    @contextlib.contextmanager
    def measuring(self, key: str, packages: Sequence[str]) -> Iterator[None]:
        with _hidden(modules_outside(packages)):
            yield
        _measured_here.add(key)


def import_as_a_step(module: str, packages: Sequence[str]) -> None:
    """Import it in a warm process, whose forks may meet other packages than are there now."""
    with _hidden(modules_outside(packages)):
        importlib.import_module(module)
    _installed.cache_clear()
    _closure.cache_clear()


def modules_outside(packages: Sequence[str]) -> set[str]:
    """The top-level modules of the installed packages that neither these nor pytest need."""
    visible = _closure(tuple(packages)) | _closure(("pytest",))
    return _top_level(set(_installed()) - visible) - _top_level(visible) - {"crosspin", "__pycache__"}


def missing_packages(packages: Sequence[str]) -> list[str]:
    """Asking by name also puts them into the probe's footprint, though a reused step never imports them."""
    return [name for name in packages if not list(metadata.distributions(name=_normalize(name).replace("-", "_")))]


def _normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@functools.lru_cache(maxsize=None)
def _installed() -> dict[str, Path]:
    """Each package's dist-info folder, whose name holds the version."""
    folders = Path(sysconfig.get_path("purelib")).glob("*.dist-info")
    return {_normalize(folder.name.partition("-")[0]): folder for folder in folders}


@functools.lru_cache(maxsize=None)
def _closure(packages: tuple[str, ...]) -> frozenset[str]:
    from packaging.requirements import Requirement  # pytest brings packaging

    found: set[str] = set()
    pending = [_normalize(name) for name in packages]
    while pending:
        name = pending.pop()
        if name in found or name not in _installed():
            continue
        found.add(name)
        headers = (_installed()[name] / "METADATA").read_text(encoding="utf-8").partition("\n\n")[0]
        lines = re.findall(r"^Requires-Dist: (.*)", headers, re.M)
        pending += [_normalize(Requirement(line).name) for line in lines if not re.search(r"\bextra\s*==", line)]
    return frozenset(found)


def _top_level(packages: set[str] | frozenset[str]) -> set[str]:
    records = ((_installed()[name] / "RECORD").read_text(encoding="utf-8") for name in packages)
    return {name for record in records for name in re.findall(r"^(\w+)(?:/|\.py,|\.[\w.-]*so,)", record, re.M)}


@contextlib.contextmanager
def _hidden(modules: set[str]) -> Iterator[None]:
    """Python takes None in `sys.modules` to mean "not installed", for `import` and `find_spec` alike."""
    loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in modules}
    sys.modules.update(dict.fromkeys(modules))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(loaded)
