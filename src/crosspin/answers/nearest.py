"""Finds the nearest measured environment that works: the cheapest changes, then the smallest steps."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.versions import change_cost, fits, grid_axes, minor, parsed, version_in
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult

Wanted = Mapping[str, str | SpecifierSet]  # an exact version, or a range
_PATCH_STEP = 0.1


def install_command(result: CellResult) -> str:
    return pip_command(pins_of(result))


def recommended(results: Sequence[CellResult]) -> CellResult | None:
    """The newest working set. It may need a workaround: see its `rescued_by`."""
    return next(iter(_working_best_first(results)), None)


def _working_best_first(results: Sequence[CellResult]) -> list[CellResult]:
    axes = sorted(grid_axes(results), key=lambda package: package == PYTHON)

    def merit(result: CellResult) -> tuple[bool, list[Version], bool, int]:
        is_released = not any(parsed(version).is_prerelease for version in result.axes.values())
        return is_released, [parsed(result.axes[each]) for each in axes], result.status == "pass", -len(result.axes)

    return sorted((result for result in results if result.works), key=merit, reverse=True)


def deciding_versions(result: CellResult) -> dict[str, str]:
    """Give a cell's Python and pins, without the helpers that differ from cell to cell only by its date."""
    helpers = set(libraries().followers) - set(libraries().always_needed) - result.axes.keys()
    return {name: version for name, version in pins_of(result).items() if name not in helpers} | {PYTHON: result.python}


class Suggester:
    """A set of working cells is an integer with one bit for each, so that a search looks at few of them."""

    def __init__(self, results: Sequence[CellResult]) -> None:
        self._results = results
        self._working = _working_best_first(results)
        self._by_version = functools.cache(self._index)
        self._minors = functools.cache(self._measured_minors)
        self._steps = functools.cache(self._minors_apart)
        self._by_cost = functools.cache(self._priced)

    def for_cell(self, result: CellResult) -> CellResult | None:
        return result if result.works and not result.stale else self.nearest(deciding_versions(result))

    def nearest(self, wanted: Wanted, keep: Collection[str] = (), *, unpatched: bool = False) -> CellResult | None:
        """Packages in `keep` must stay as wanted. With `unpatched`, cells that need a workaround are left out."""
        allowed = (1 << len(self._working)) - 1
        if unpatched:
            allowed = sum(1 << number for number, each in enumerate(self._working) if each.status == "pass")
        totals = {0: allowed}  # the cells by what their changes cost, in the packages seen so far
        for package, version in wanted.items():
            following: dict[int, int] = defaultdict(int)
            for cost, priced in self._by_cost(package, version).items():
                for total, cells in totals.items() if not cost or package not in keep else ():
                    following[total + cost] |= cells & priced
            totals = following
        cells = next((totals[total] for total in sorted(totals) if totals[total]), 0)
        candidates = [self._working[number] for number, bit in enumerate(bin(cells)[:1:-1]) if bit == "1"]
        return min(candidates, key=lambda each: self._distance(each, wanted), default=None)

    def _priced(self, package: str, wanted: str | SpecifierSet) -> dict[int, int]:
        priced: dict[int, int] = defaultdict(int)
        for held, cells in self._by_version(package).items():
            priced[change_cost(wanted, held) if held else 0] |= cells
        return priced

    def _distance(self, result: CellResult, wanted: Wanted) -> tuple[float, bool]:
        steps = sum(self._steps(package, version_in(result, package), each) for package, each in wanted.items())
        return round(steps, 3), result.status != "pass"

    def _minors_apart(self, package: str, held: str | None, wanted: str | SpecifierSet) -> float:
        """How many measured minors lie between the two, so that 4.57 is one step from 5.0."""
        if held is None or fits(held, wanted):
            return 0
        if not isinstance(wanted, str):
            ends = [part.version.removesuffix(".*") for part in wanted if part.operator != "==="]
            return min((self._steps(package, held, end) for end in ends), default=1) or _PATCH_STEP
        if minor(held) == minor(wanted):
            return _PATCH_STEP
        low, high = sorted((minor(held), minor(wanted)))
        minors = self._minors(package)
        return 1 + bisect.bisect_left(minors, high) - bisect.bisect_right(minors, low)

    def _index(self, package: str) -> dict[str | None, int]:
        index: dict[str | None, int] = {}
        for number, result in enumerate(self._working):
            version = version_in(result, package)
            index[version] = index.get(version, 0) | 1 << number
        return index

    def _measured_minors(self, package: str) -> list[tuple[int, ...]]:
        return sorted({minor(version) for each in self._results if (version := version_in(each, package))})
