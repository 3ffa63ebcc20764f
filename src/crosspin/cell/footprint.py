"""Tracks what a warm process has loaded or looked for, to know when a changed environment makes it stale."""

from __future__ import annotations

import re
import sys
import sysconfig
from pathlib import Path
from typing import Any

_START_UP_HOOK = ".pth"


class Footprint:
    """A finder that finds nothing, and notes each question: a package's absence shapes an import too."""

    def __init__(self) -> None:
        self._touched = {_START_UP_HOOK}
        self._installed: dict[str, set[str]] = {}
        self._names_matter = False
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self._touched.add(name.partition(".")[0].lower())

    def find_distributions(self, context: Any = None) -> list[Any]:
        if context and context.name:
            self._touched.add(_package(context.name.replace("-", "_")))
        return []

    def settle(self, *, names_matter: bool) -> None:
        """Fix the environment that what is loaded belongs to.

        With `names_matter`, adding or removing any package makes it stale: libraries such as transformers keep a
        list of all that is installed.
        """
        self._touched |= {name.partition(".")[0].lower() for name in sys.modules}
        self._installed = {each.name: self._installed.get(each.name) or _provides(each) for each in _dist_infos()}
        self._names_matter = names_matter

    def is_current(self) -> bool:
        now = {each.name: each for each in _dist_infos()}
        if self._names_matter and set(map(_package, now)) != set(map(_package, self._installed)):
            return False
        changed = [self._installed[name] for name in self._installed.keys() - now.keys()]
        changed += [_provides(now[name]) for name in now.keys() - self._installed.keys()]
        return not any(names & self._touched for names in changed)

    def stop(self) -> None:
        sys.meta_path.remove(self)


def _dist_infos() -> list[Path]:
    return list(Path(sysconfig.get_path("purelib")).glob("*.dist-info"))


def _package(name: str) -> str:
    return re.sub(r"[_.]+", "_", name.partition("-")[0]).lower()


def _provides(dist_info: Path) -> set[str]:
    record = (dist_info / "RECORD").read_text(encoding="utf-8")
    names = {name.lower() for name in re.findall(r"^\w+", record, re.M)} | {_package(dist_info.name)}
    return names | ({_START_UP_HOOK} if re.search(r"^[^/,\n]+\.pth,", record, re.M) else set())
