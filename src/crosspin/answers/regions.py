"""Describes a set of cells by a few version ranges that take in none of another set.

A set of cells is an integer with one bit for each, so that trying a range costs one operation.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from crosspin.answers.versions import minor, ordered, parsed, version_in
from crosspin.results.model import CellResult

MAX_CONDITIONS = 3


@dataclass(frozen=True)
class Condition:
    """Both ends are included, and None is an open end. An end of two parts takes in all of that minor's patches."""

    package: str
    low: str | None
    high: str | None

    def holds(self, result: CellResult) -> bool:
        version = version_in(result, self.package)
        if version is None:
            return False
        return not (self.low and _order(version, self.low) < 0) and not (self.high and _order(version, self.high) > 0)

    def __str__(self) -> str:
        if self.low and self.high:
            return f"{self.package} {self.low}{'' if self.low == self.high else f' to {self.high}'}"
        return f"{self.package} >={self.low}" if self.low else f"{self.package} <={self.high}"


def _order(version: str, end: str) -> int:
    if len(parsed(end).release) == 2 and parsed(end).base_version == end:
        return (minor(version) > minor(end)) - (minor(version) < minor(end))
    return (parsed(version) > parsed(end)) - (parsed(version) < parsed(end))


@dataclass(frozen=True)
class Region:
    conditions: tuple[Condition, ...]
    cells: int

    def __str__(self) -> str:
        first, *others = [*map(str, self.conditions)] or ["every measured cell"]
        return f"{first} with {' and '.join(others)}" if others else first


def as_bits(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in set(numbers))


class _VersionIndex:
    """One package's measured versions in order, and the cells that have each."""

    def __init__(self, package: str, results: Sequence[CellResult]) -> None:
        held = [version_in(result, package) for result in results]
        self.package, self.versions = package, ordered(filter(None, held))
        position_of = {version: position for position, version in enumerate(self.versions)}
        self.positions = [position_of[version] if version else None for version in held]
        self._cells = [0] * len(self.versions)
        for number, position in enumerate(self.positions):
            if position is not None:
                self._cells[position] |= 1 << number
        self._below = [0, *itertools.accumulate(self._cells, int.__or__)]

    def between(self, low: int, high: int) -> int:
        return self._below[high + 1] ^ self._below[low]

    def widen(self, position: int, forbidden: int) -> tuple[int, int]:
        low = high = position
        while low > 0 and not self._cells[low - 1] & forbidden:
            low -= 1
        while high + 1 < len(self._cells) and not self._cells[high + 1] & forbidden:
            high += 1
        return low, high

    def condition(self, cells: int) -> Condition:
        """The narrowest range around these cells, in whole minors unless that would take in another version."""
        used = [position for position, at_position in enumerate(self._cells) if at_position & cells]
        low, high = self.versions[used[0]], self.versions[used[-1]]
        outside = {minor(each) for each in (*self.versions[: used[0]], *self.versions[used[-1] + 1 :])}
        by_minor = not outside & {minor(low), minor(high)} and minor(low) != minor(high)
        low, high = (".".join(map(str, minor(end))) if by_minor else self._exact(end) for end in (low, high))
        is_first, is_last = used[0] == 0, used[-1] == len(self.versions) - 1
        if is_first == is_last or len(used) == 1:
            return Condition(self.package, low, high)
        return Condition(self.package, None if is_first else low, None if is_last else high)

    def _exact(self, version: str) -> str:
        """coremltools 9.0 must not read as the minor that also holds 9.0.1."""
        shares_minor = sum(minor(each) == minor(version) for each in self.versions) > 1
        return f"{version}.0" if shares_minor and version.count(".") == 1 and version[-1].isdigit() else version


class Space:
    def __init__(self, results: Sequence[CellResult]) -> None:
        packages = dict.fromkeys(package for result in results for package in result.axes)
        self._indexes = [_VersionIndex(package, results) for package in packages]

    def cover(self, wanted: int, forbidden: int, hint: str = "") -> Iterator[Region]:
        """Large regions first. Of two that are as large, the one over packages that `hint` names is taken."""
        hint = hint.replace("_", "-")
        indexes = sorted(self._indexes, key=lambda index: index.package not in hint)
        left = wanted
        while left:
            numbers = [number for number in range(left.bit_length()) if left >> number & 1]
            seeds = {numbers[len(numbers) * quarter // 4] for quarter in range(4)}
            grown = [each for seed in sorted(seeds) for each in _grow(seed, indexes, wanted, forbidden)]
            if not grown:  # their axes do not tell these cells from the others
                left &= ~as_bits(seeds)
                continue
            cells, used = max(grown, key=lambda each: ((each[0] & left).bit_count(), -len(each[1])))
            if not any(index.package in hint for index in used):  # so no axis is blamed where another fits as well
                used = tuple(index for each, by in grown if (each, len(by)) == (cells, len(used)) for index in by)
            conditions = tuple(index.condition(cells) for index in self._indexes if index in used)
            yield Region(conditions, cells.bit_count())
            left &= ~cells


def _grow(
    seed: int, indexes: list[_VersionIndex], wanted: int, forbidden: int
) -> Iterator[tuple[int, tuple[_VersionIndex, ...]]]:
    """For each few packages in each order, widen the seed's version of one after the other as far as it goes."""
    positions = {index: position for index in indexes if (position := index.positions[seed]) is not None}
    for size in range(MAX_CONDITIONS + 1):
        for chosen in itertools.permutations(positions, size):
            spans = {index: index.between(positions[index], positions[index]) for index in chosen}
            if _within(forbidden, spans.values()):
                continue
            for index in chosen:
                del spans[index]
                spans[index] = index.between(*index.widen(positions[index], _within(forbidden, spans.values())))
            yield _within(wanted, spans.values()), chosen


def _within(cells: int, spans: Iterable[int]) -> int:
    for span in spans:
        cells &= span
    return cells
