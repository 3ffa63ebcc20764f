"""Finds, for each release of a library, the releases of a dependency with which it works.

Rows are the library's releases and columns are the dependency's. What to run next follows from the results so far and
from nothing else, so the search can stop anywhere, and a new release adds only a few runs.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

Point = tuple[int, int]
_Line = list[bool | None]  # for each column, whether the row works with it, if that is known


@dataclass(frozen=True)
class RangeSearch:
    columns: int
    starts: Sequence[int]  # for each row, the column that is likeliest to work
    minor_ends: Collection[int]  # the rows that are the last patch of a minor
    stride: int  # one row in so many is searched whole, whatever its neighbours show
    works: Mapping[Point, bool]
    excluded: Mapping[int, Collection[int]]  # by row, the columns that its declared range rules out

    def next_points(self) -> set[Point]:
        """None, once the search is complete."""
        rows = sorted({*self._whole_rows, *self._measured})
        wanted: set[Point] = set()
        bisected: set[int] = set()
        for row in rows:
            wanted |= {(row, column) for column in self._first_runs(row)}
            for gap in self._gaps(row):
                wanted |= {(row, column) for column in self._runs_in(row, gap, bisected)}
        busy = {row for row, _ in wanted} | {row for row in rows if any(self._gaps(row))}
        for low, high in itertools.pairwise(rows):
            if {low, high} & busy:
                continue
            if doubts := {*self._doubts(low, high), *self._doubts(high, low)}:
                wanted |= doubts
            elif (middle := self._between(low, high)) is not None:
                wanted.add((middle, self.starts[middle]))
        return wanted

    @cached_property
    def _whole_rows(self) -> set[int]:
        return {*range(0, len(self.starts), self.stride), len(self.starts) - 1}

    @cached_property
    def _measured(self) -> dict[int, dict[int, bool]]:
        rows: dict[int, dict[int, bool]] = {}
        for (row, column), works in sorted(self.works.items()):
            rows.setdefault(row, {})[column] = works
        return rows

    @cached_property
    def _own_lines(self) -> dict[int, _Line]:
        """What each row shows by itself: between two runs that agree, all agree."""
        lines: dict[int, _Line] = {}
        for row, runs in self._measured.items():
            line: _Line = [runs.get(column) for column in range(self.columns)]
            for low, high in itertools.pairwise(runs):
                if runs[low] == runs[high]:
                    line[low:high] = [runs[low]] * (high - low)
            for column in self.excluded.get(row, ()):
                line[column] = False
            lines[row] = line
        return lines

    @cached_property
    def _lines(self) -> dict[int, _Line]:
        """With the gaps filled on which the nearest rows above and below agree, but for those around an own change."""
        lines = {row: list(line) for row, line in self._own_lines.items()}
        for column in range(self.columns):
            known = [(row, line[column]) for row, line in self._own_lines.items() if line[column] is not None]
            for (low, before), (high, after) in itertools.pairwise(known):
                for row in range(low + 1, high) if before == after else ():
                    if row in lines and row not in self._whole_rows and not self._is_bracketed(row, column):
                        lines[row][column] = before
        return lines

    def _is_bracketed(self, row: int, column: int) -> bool:
        return min(self._measured[row]) < column < max(self._measured[row])

    @cached_property
    def _boundaries(self) -> list[int]:
        """The columns on both sides of each change found so far. Other rows mostly change there too."""
        pairs = (each for runs in self._measured.values() for each in itertools.pairwise(runs.items()))
        changes = [(low, high) for (low, one), (high, other) in pairs if one != other and high - low == 1]
        return sorted({column for change in changes for column in change})

    def _first_runs(self, row: int) -> Iterator[int]:
        if row not in self._measured:
            yield self.starts[row]
        elif not any(self._measured[row].values()):
            yield from self._second_start(row)

    def _gaps(self, row: int) -> Iterator[list[int]]:
        for is_gap, group in itertools.groupby(enumerate(self._lines.get(row, ())), lambda each: each[1] is None):
            if is_gap:
                yield [column for column, _ in group]

    def _runs_in(self, row: int, gap: list[int], bisected: set[int]) -> list[int]:
        """Its ends, then a boundary of another row, then its middle. Rows that share a gap wait for one bisection."""
        runs = self._measured[row]
        if ends := [end for end, beyond in ((gap[0], gap[0] - 1), (gap[-1], gap[-1] + 1)) if beyond not in runs]:
            return ends
        if hints := [column for column in self._boundaries if gap[0] <= column <= gap[-1]]:
            return [_middle(hints)]
        if not bisected.isdisjoint(gap):
            return []
        bisected.update(gap)
        return [_middle(gap)]

    def _second_start(self, row: int) -> Iterator[int]:
        """A row that has only failed may still work where the nearest working row does."""
        working = [each for each, runs in self._measured.items() if any(runs.values())]
        for nearest in sorted(working, key=lambda each: abs(each - row))[:1]:
            column = _middle([column for column, works in enumerate(self._own_lines[nearest]) if works])
            if column not in self._measured[row] and column not in self.excluded.get(row, ()):
                yield column

    def _doubts(self, row: int, neighbour: int) -> Iterator[Point]:
        """A row may share its neighbour's stretch of failures, and have happened to run only on both sides of it."""
        failures = (column for column, works in self._measured[neighbour].items() if not works)
        line = self._own_lines[neighbour]
        for _, group in itertools.groupby(failures, lambda column: line[:column].count(True)):
            stretch = [column for column in group if self._own_lines[row][column]]
            if stretch and self._measured[row].keys().isdisjoint(range(stretch[0], stretch[-1] + 1)):
                yield row, _middle(stretch)

    def _between(self, low: int, high: int) -> int | None:
        """A change of outcome is followed to the patch, and a change of the declared range to the minor."""
        changed = {each for each in range(self.columns) if self._lines[low][each] != self._lines[high][each]}
        rows = range(low + 1, high)
        if not changed or not rows:
            return None
        if minors := [row for row in rows if row in self.minor_ends]:
            return _middle(minors)
        if changed <= {*self.excluded.get(low, ()), *self.excluded.get(high, ())}:
            return None
        return rows[0] if low in self.minor_ends else _middle(rows)  # most changes come with a new minor


def _middle(places: Sequence[int]) -> int:
    return places[len(places) // 2]
