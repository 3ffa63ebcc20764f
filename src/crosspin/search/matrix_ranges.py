"""Applies the search for ranges to a matrix of two axes: a library, and a package that it depends on."""

import bisect
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.matrix.names import Choice, format_name, last_patches
from crosspin.results.bounds import declared_range
from crosspin.results.model import CellResult
from crosspin.search.ranges import RangeSearch
from crosspin.specs.expansion import Expansion

DEFAULT_STRIDE = 8


class PairSearch:
    def __init__(self, expansion: Expansion) -> None:
        self._matrix = expansion.matrix
        first, second = expansion.matrix.grid_axes
        self._library, self._dependency = first.package, second.package
        self._rows, self._columns = expansion.every_release(first), expansion.every_release(second)
        # A library is tested against what there is on its day.
        days, times = expansion.releases(self._library), expansion.releases(self._dependency)
        self._starts = [
            max((n for n, each in enumerate(self._columns) if times.get(each, "") <= days.get(row, "")), default=0)
            for row in self._rows
        ]

    def next_cells(self, results: Iterable[CellResult]) -> list[str]:
        works: dict[tuple[int, int], bool] = {}
        excluded: dict[int, set[int]] = {}
        for result in results:
            row = _place(self._rows, result.axes[self._library])
            column = _place(self._columns, result.axes[self._dependency])
            if row is None or column is None or len(result.axes) > 2:
                continue
            works[row, column] = result.works
            if row not in excluded and (declared := declared_range(result, self._library, self._dependency)):
                allowed = {each for part in declared for each in SpecifierSet(part).filter(self._columns)}
                excluded[row] = {number for number, each in enumerate(self._columns) if each not in allowed}
        ends = set(last_patches(self._rows).values())
        search = RangeSearch(
            columns=len(self._columns),
            starts=self._starts,
            minor_ends={number for number, each in enumerate(self._rows) if each in ends},
            stride=self._matrix.file.stride or DEFAULT_STRIDE,
            works=works,
            excluded=excluded,
        )
        return [self._name(*point) for point in sorted(search.next_points())]

    def _name(self, row: int, column: int) -> str:
        versions = {self._library: self._rows[row], self._dependency: self._columns[column]}
        return format_name({key: Choice(Version(each), exact=True) for key, each in versions.items()}, self._matrix)


def _place(versions: list[str], version: str) -> int | None:
    number = bisect.bisect_left(versions, Version(version), key=Version)
    return number if number < len(versions) and Version(versions[number]) == Version(version) else None
