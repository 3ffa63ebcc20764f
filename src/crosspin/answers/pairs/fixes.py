"""Finds the fewest changes of version after which every known pair works."""

import bisect
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from crosspin.answers.declared import Declared
from crosspin.answers.pairs.table import PairTable
from crosspin.answers.versions import has_wheels, minor, ordered, parsed

MAX_CHANGES = 6
_KEPT_STATES = 12  # after each change, so that the time stays bounded

Versions = dict[str, str]
_Trouble = frozenset[tuple[str, str]]  # pairs of packages


class FixFinder:
    def __init__(self, tables: Sequence[PairTable], declared: Declared, given: Mapping[str, str], python: str) -> None:
        """`tables` are those of which `given` has both packages."""
        self._tables, self._declared, self._given = tables, declared, dict(given)
        self._choices = {
            package: [each for each in ordered(_measured(tables, package)) if has_wheels(package, each, python)]
            for table in tables
            for package in table.packages
        }

    def mend(self, start: Versions, keep: Collection[str]) -> Versions | None:
        """A pair that nothing is known of may stay as it is given, but no change may lead to one."""
        states = [(start, self._trouble(start))]
        for _ in range(MAX_CHANGES + 1):
            if done := [versions for versions, trouble in states if not trouble]:
                return min(done, key=self._distance)
            following = [each for state in states for each in self._changes(*state, start, keep)]
            states = sorted(following, key=lambda state: (len(state[1]), self._distance(state[0])))[:_KEPT_STATES]
        return None

    def _changes(
        self, versions: Versions, trouble: _Trouble, start: Versions, keep: Collection[str]
    ) -> Iterator[tuple[Versions, _Trouble]]:
        """Of the versions that leave the same pairs to mend, the nearest and the newest."""
        moved = {package for package in versions if versions[package] != start[package]}
        fixed = {*keep, *moved, *(versions.keys() - self._choices.keys())}
        for package in (each for each in min(trouble) if each not in fixed):
            others = frozenset(pair for pair in trouble if package not in pair)
            by_trouble: dict[_Trouble, list[Versions]] = {}
            for version in self._choices[package]:
                changed = versions | {package: version}
                left = others | self._trouble(changed, package)
                if version != versions[package] and not any(set(pair) <= {package, *fixed} for pair in left):
                    by_trouble.setdefault(left, []).append(changed)
            for left, found in by_trouble.items():
                nearest = min(found, key=self._distance)
                yield nearest, left
                if left and found[-1] is not nearest:
                    yield found[-1], left

    def _trouble(self, versions: Versions, only: str = "") -> _Trouble:
        failing = set()
        for table in (each for each in self._tables if not only or only in each.packages):
            outcome = table.outcome(*(versions[each] for each in table.packages))
            is_given = all(versions[each] == self._given[each] for each in table.packages)
            if not (outcome.cell.works if outcome else is_given):
                failing.add(table.packages)
        # An installer moves a library's other dependencies by itself.
        breaches = self._declared.breaches({each: versions[each] for each in self._choices})
        failing |= {(each.asker, each.package) for each in breaches if not only or only in (each.asker, each.package)}
        return frozenset(failing)

    def _distance(self, versions: Versions) -> tuple[int, int]:
        """In measured minors, then in measured releases."""
        minors = releases = 0
        for package, choices in self._choices.items():
            if versions[package] != self._given[package]:
                ends = sorted((versions[package], self._given[package]), key=parsed)
                low, high = (bisect.bisect_left(choices, parsed(each), key=parsed) for each in ends)
                steps = [ends[0], *choices[low:high], ends[1]]
                minors += sum(minor(one) != minor(other) for one, other in itertools.pairwise(steps))
                releases += high - low
        return minors, releases


def _measured(tables: Sequence[PairTable], package: str) -> Iterator[str]:
    return (each.axes[package] for table in tables if package in table.packages for each in table.results if each.works)
