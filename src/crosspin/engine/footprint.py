"""A footprint is all that a process took from its environment's packages. This tells where that is the same.

| Kind of entry | Stands for |
| `top` | The packages that have a top-level module, or a path such as `bin/tool`, or that none has it |
| `package` | One package, or its absence |
| `file` | The content of `PACKAGE/NAME` in that package's .dist-info |
| `entry-points` | Those of one group, or of all |
| `names` | Which packages there are, and their top-level modules |
| `all` | The whole environment, as the process may have read any of it unseen |
"""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.engine.environments.model import Installation, record_of
from crosspin.engine.observer import Facts
from crosspin.utils.files import digest
from crosspin.utils.hashing import file_hash

Footprint = frozenset[tuple[str, str]]
_LIBRARY = re.compile(r"/lib[^/]*\.(?:so|dylib)[\d.]*$")
_START_UP_HOOK = ".pth"  # runs in every process, before the observer does


@dataclass(frozen=True)
class _Package:
    content: str
    tops: frozenset[str]
    requires: frozenset[str]  # under any marker
    optional: frozenset[str]  # with any extra
    has_libraries: bool
    entry_points: tuple[tuple[str, str, str], ...]


def footprint_in(facts: Facts) -> Footprint:
    return frozenset((kind, name) for kind, name in facts["footprint"])


class Packages:
    """The packages of one installation."""

    def __init__(self, installation: Installation) -> None:
        self._metadata = {} if installation.added else installation.metadata  # nothing is reused on a user's own
        self.state_of = functools.cache(self._state_of)

    def _state_of(self, footprint: Footprint, *, with_dependencies: bool) -> str:
        """Hash all that a footprint stands for. That includes the shared libraries that compiled code loads unseen."""
        used = self._used(footprint)
        counted = self._with_needs(used, optional=False) if with_dependencies else list(used)
        counted += (name for name in self._with_needs(used, optional=True) if self._packages[name].has_libraries)
        contents = {name: self._packages[name].content for name in counted}
        return digest([contents, [self._answer(kind, name) for kind, name in sorted(footprint)]])

    def _used(self, footprint: Footprint) -> list[str]:
        tops = {_START_UP_HOOK, *(name.lower() for kind, name in footprint if kind == "top")}
        named = {canonicalize_name(name) for kind, name in footprint if kind == "package"}
        is_all = ("all", "") in footprint
        return [name for name, package in self._packages.items() if is_all or name in named or package.tops & tops]

    def _with_needs(self, names: Iterable[str], *, optional: bool) -> list[str]:
        found = list(names)
        for package in map(self._packages.__getitem__, found):
            needs = package.requires | (package.optional if optional else frozenset())
            found += needs.intersection(self._packages).difference(found)
        return found

    def _answer(self, kind: str, name: str) -> object:
        packages = sorted(self._packages.items()) if kind in ("names", "entry-points") else []
        if kind == "names":
            return [(other, sorted(package.tops)) for other, package in packages]
        if kind == "entry-points":
            points = ((other, *point) for other, package in packages for point in package.entry_points)
            return [point for point in points if name in ("", point[1])]
        package, _, file = name.partition("/")
        folder = self._metadata.get(canonicalize_name(package)) if kind == "file" else None
        return file_hash(folder / file) if folder else None

    @functools.cached_property
    def _packages(self) -> dict[str, _Package]:
        return {name: _read(folder, folder.stat().st_ctime_ns) for name, folder in self._metadata.items()}


@functools.lru_cache(maxsize=2_000)
def _read(folder: Path, installed_at: int) -> _Package:
    package = PathDistribution(folder)
    # The other files there tell how it was installed.
    rows = [row for row in record_of(folder) if not row[0].startswith(folder.name) or row[0].endswith("/METADATA")]
    needs = {line: canonicalize_name(re.split(r"[^\w.-]", line)[0]) for line in package.requires or ()}
    return _Package(
        content=digest([folder.name, rows]),
        tops=frozenset(_top(row[0]) for row in rows),
        requires=frozenset(name for line, name in needs.items() if not re.search(r"\bextra\s*==", line)),
        optional=frozenset(needs.values()),
        has_libraries=any(_LIBRARY.search(row[0]) for row in rows),
        entry_points=tuple((point.group, point.name, point.value) for point in package.entry_points),
    )


def _top(file: str) -> str:
    first = file.partition("/")[0]
    if first == "..":
        return "/".join(file.lstrip("./").split("/")[:2]).lower()
    if first.endswith(".dist-info"):
        return ""
    return _START_UP_HOOK if file == first and file.endswith(".pth") else first.partition(".")[0].lower()
