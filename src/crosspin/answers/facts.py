"""Compiles a table's runs into facts: regions of versions, each with the run that speaks for it.

All inference between the cells of a table is here. `check` and the site take the first fact that fits.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crosspin.answers.versions import listing, minor, parsed, same, version_in
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult

MAX_GAP = 3  # how many minors may lie between the two cells that speak for them. A failure counts only measured ones.

Minor = tuple[int, ...]
_END: Minor = (10**9,)


class Span(NamedTuple):
    """The minors from `low` to just before `high`, or only one release."""

    low: Minor = ()
    high: Minor = _END
    release: str = ""

    def holds(self, version: str) -> bool:
        return same(version, self.release) if self.release else self.low <= minor(version) < self.high


Region = dict[str, Span]


class Fact(NamedTuple):
    region: Region  # a package that the text leaves out is in any region
    pinned: tuple[str, ...]  # but the text must name these
    cell: CellResult
    doubt: str = ""  # why the run gives no verdict here. It is still the place to start a fix from.


def look_up(facts: Iterable[Fact], versions: Mapping[str, str]) -> Fact | None:
    def fits(fact: Fact) -> bool:
        inside = (span.holds(versions[package]) for package, span in fact.region.items() if package in versions)
        return all(inside) and all(package in versions for package in fact.pinned)

    return next(filter(fits, facts), None)


class _Setting(NamedTuple):
    """What some cells have in common, off the axes."""

    toolchain: tuple[tuple[str, Minor], ...]
    pinned: tuple[tuple[str, Minor], ...]  # the packages that they add, or hold back


class Compiler:
    def __init__(self, results: Sequence[CellResult], axes: Sequence[str], toolchain: Sequence[str]) -> None:
        """`axes` are those that the text names. `toolchain` are the other packages whose minor can matter."""
        self._axes, self._never_ran = axes, [cell for cell in results if not cell.ran]
        self._clashes = [cell for cell in self._never_ran if len(cell.axes) == len(axes)]  # with no further pin
        ran = [cell for cell in results if cell.ran]
        everywhere = {axis for axis in ran[0].axes if all(axis in cell.axes for cell in ran)} if ran else set()
        groups: dict[_Setting, list[CellResult]] = {}
        for cell in ran:
            added = [axis for axis in cell.axes if axis not in everywhere and axis not in toolchain]
            groups.setdefault(_Setting(_minors(cell, toolchain), _minors(cell, added)), []).append(cell)
        sizes = Counter(setting.toolchain for setting, cells in groups.items() for _ in cells)
        # Where the text is silent, the main toolchain is the likeliest.
        order = sorted(groups, key=lambda setting: (-sizes[setting.toolchain], -len(setting.pinned), setting))
        self._groups = {setting: groups[setting] for setting in order}
        self._wide = functools.cache(self._widened)

    def facts(self) -> Iterator[Fact]:
        """Yield the surest first."""
        for cell in self._never_ran:  # a clash stands whatever else is installed
            yield Fact({axis: Span(release=version) for axis, version in cell.axes.items()}, tuple(cell.axes), cell)
        yield from self._on_each_toolchain(self._near)
        ran = {place for group in self._groups.values() for place in self._by_minor(group)}
        for place, cells in self._by_minor(self._clashes).items():
            if place not in ran:  # or the clash is only that of one patch
                yield _fact(self._around(cells[0]), (), cells)
        yield from self._on_each_toolchain(self._between)
        for setting, group in self._groups.items():
            for fact in self._near(setting, group):
                toolchain = listing((name, fact.cell.versions[name]) for name, _ in setting.toolchain)
                yield fact._replace(doubt=f"{fact.cell.name} ran with {toolchain}, which says too little of yours.")

    def _on_each_toolchain(self, facts_of: Callable[[_Setting, list[CellResult]], Iterable[Fact]]) -> Iterator[Fact]:
        for is_wide in (False, True):
            for setting, group in self._groups.items():
                for fact in facts_of(setting, group):
                    spans = self._wide(setting, fact.cell.status == "pass") if is_wide else _narrow(setting)
                    yield fact._replace(region=fact.region | spans)

    def _near(self, setting: _Setting, group: Sequence[CellResult]) -> Iterator[Fact]:
        """A cell speaks for the other patches of its minors."""
        for cells in self._by_minor(group).values():
            patches = self._by_release(cells)
            for same_patch in patches if len(patches) > 1 else ():
                yield _fact(self._exactly(same_patch[0]), setting.pinned, same_patch)
            yield _fact(self._around(cells[0]), setting.pinned, cells)

    def _between(self, setting: _Setting, group: Sequence[CellResult]) -> list[Fact]:
        """Two cells of one line speak for the minors between them. One line that fails or doubts overrules a pass."""
        places = (self._by_minor(self._clashes) if not setting.pinned else {}) | self._by_minor(group)
        facts = []
        for number, axis in enumerate(self._axes):
            measured = sorted({place[number] for place in places})
            lines: dict[tuple[Minor, ...], list[tuple[Minor, ...]]] = {}
            for place in sorted(places):
                lines.setdefault(place[:number] + place[number + 1 :], []).append(place)
            for below, above in (pair for line in lines.values() for pair in itertools.pairwise(line)):
                gap = Span(_after(below[number]), above[number])
                if gap.low < gap.high and sum(gap.low <= each < gap.high for each in measured) <= MAX_GAP:
                    region = self._around(places[below][0]) | {axis: gap}
                    fact = _fact(region, setting.pinned, [*places[below], *places[above]])
                    if fact.cell.works and not fact.doubt and _width(gap) > MAX_GAP:  # a break can come and go
                        ends = f"{places[below][0].name} and {places[above][0].name}"
                        fact = fact._replace(doubt=f"The nearest measured cells, {ends}, are too far apart.")
                    facts.append(fact)
        return sorted(facts, key=lambda fact: (not fact.doubt and fact.cell.status == "pass", bool(fact.doubt)))

    def _widened(self, setting: _Setting, passes: bool) -> Region:
        """Reach to the ends of what was measured. A pass stops short of any other toolchain that has a failure."""
        region = {}
        for package, own in setting.toolchain:
            minors = {other: found for other in self._groups if (found := dict(other.toolchain).get(package))}
            failing = {minors[other] for other in minors if any(cell.status != "pass" for cell in self._groups[other])}
            limits = failing if passes else set()
            low = max([min(minors.values()), *(_after(limit) for limit in limits if limit < own)])
            high = min([_after(max(minors.values())), *(limit for limit in limits if limit > own)])
            region[package] = Span(low, high)
        return region

    def _by_minor(self, cells: Iterable[CellResult]) -> dict[tuple[Minor, ...], list[CellResult]]:
        places: dict[tuple[Minor, ...], list[CellResult]] = {}
        for cell in cells:
            places.setdefault(tuple(minor(cell.axes[axis]) for axis in self._axes), []).append(cell)
        return places

    def _by_release(self, cells: Iterable[CellResult]) -> list[list[CellResult]]:
        places: dict[tuple[str, ...], list[CellResult]] = {}
        for cell in cells:
            places.setdefault(tuple(cell.axes[axis] for axis in self._axes), []).append(cell)
        return list(places.values())

    def _exactly(self, cell: CellResult) -> Region:
        return {axis: Span(release=cell.axes[axis]) for axis in self._axes}

    def _around(self, cell: CellResult) -> Region:
        return {axis: _only(minor(cell.axes[axis])) for axis in self._axes}


def _fact(region: Region, pinned: Sequence[tuple[str, Minor]], cells: Sequence[CellResult]) -> Fact:
    """A pass needs all of the cells, and a failure most of them. The newest that agrees speaks."""
    for package, held in pinned:  # an older release was the remedy, so one that is older still does as well
        region[package] = Span(high=_after(held)) if package in libraries().followers else _only(held)
    names = tuple(package for package, _ in pinned)
    if len(cells) == 1:
        return Fact(region, names, cells[0])
    votes = Counter((cell.status, cell.works) for cell in cells)
    cell = max(cells, key=lambda cell: (votes[cell.status, cell.works], [*map(parsed, cell.axes.values())]))
    agreeing = votes[cell.status, cell.works]
    if agreeing == len(cells) or (not cell.works and agreeing > len(cells) / 2):
        return Fact(region, names, cell)
    examples = {other.status: other.name for other in cells}
    listed = ", ".join(f"{name} ({status})" for status, name in examples.items())
    return Fact(region, names, cell, f"The nearest measured cells disagree: {listed}.")


def _minors(cell: CellResult, packages: Iterable[str]) -> tuple[tuple[str, Minor], ...]:
    return tuple((package, minor(version)) for package in packages if (version := version_in(cell, package)))


@functools.cache
def _narrow(setting: _Setting) -> Region:
    return {package: _only(held) for package, held in setting.toolchain}


@functools.cache
def _only(held: Minor) -> Span:
    return Span(held, _after(held))


def _width(gap: Span) -> int:
    """Count its minors. If it reaches into a new major, only that major's are known to exist."""
    return gap.high[-1] - (gap.low[-1] if gap.low[:-1] == gap.high[:-1] else 0)


def _after(held: Minor) -> Minor:
    return (*held[:-1], held[-1] + 1)
