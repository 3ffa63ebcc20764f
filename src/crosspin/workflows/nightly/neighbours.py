"""Which cells of a matrix lie next to each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from packaging.version import Version

from crosspin.matrix import names
from crosspin.matrix.model import Matrix

_Line = tuple[str, frozenset[tuple[str, names.Choice]]]  # an axis, and the place on all others
_UNPINNED = Version("9999!0")  # on an optional axis the resolver takes the newest


class Neighbours:
    def __init__(self, matrix: Matrix, cells: Iterable[str]) -> None:
        self._matrix = matrix
        self._lines: dict[_Line, dict[Version, str]] = defaultdict(dict)
        for name in cells:
            for axis in matrix.file.axes:
                line, version = self._place(name, axis.package)
                self._lines[line][version] = name

    def before(self, name: str, package: str) -> str | None:
        """Name the cell with the nearest older version of one package, and the same of all others."""
        line, version = self._place(name, package)
        older = [other for other in self._lines[line] if other < version]
        return self._lines[line][max(older)] if older else None

    def around(self, name: str) -> Iterator[str]:
        for axis in self._matrix.file.axes:
            line, version = self._place(name, axis.package)
            newer = [other for other in self._lines[line] if other > version]
            yield from filter(None, [self.before(name, axis.package), self._lines[line][min(newer)] if newer else None])

    def _place(self, name: str, package: str) -> tuple[_Line, Version]:
        choices = dict(names.parse_name(name, self._matrix))
        own = choices.pop(package, None)
        return (package, frozenset(choices.items())), own.version if own else _UNPINNED
