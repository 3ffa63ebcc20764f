"""Finds the cheapest changes of version after which every known pair works.

The site's assets/fixes.js takes the same steps on the same facts, and a test holds the two to the same answers.
"""

import bisect
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from crosspin.answers.declared import Declared
from crosspin.answers.pairs.table import PairTable
from crosspin.answers.versions import change_cost, parsed

MAX_CHANGES = 6
KEPT_STATES = 12  # after each change, so that the time stays bounded

Versions = dict[str, str]
_Trouble = frozenset[tuple[str, str]]  # pairs of packages


class _State(NamedTuple):
    versions: Versions
    trouble: _Trouble
    cost: int = 0
    libraries: int = 0  # how often it moved a pair's library, which the user chose, and not the dependency
    steps: int = 0  # the releases that its changes pass over

    @property
    def price(self) -> tuple[int, int, int]:
        return self.cost, self.libraries, self.steps


class FixFinder:
    def __init__(
        self, tables: Sequence[PairTable], declared: Declared, given: Versions, choices: Mapping[str, Sequence[str]]
    ) -> None:
        """`given` has both packages of each table, and `choices` the releases that each may move to, in order."""
        self._tables, self._declared, self._given, self._choices = tables, declared, given, choices

    def mend(self, start: Versions, keep: Collection[str]) -> list[Versions]:
        """List the fixes that were met, the best first.

        A pair that nothing is known of may stay as it is given, but no change may lead to one.
        """
        states = [_State(start, self._trouble(start))]
        done: list[_State] = []
        for changes in range(MAX_CHANGES + 1):
            done += [state for state in states if not state.trouble]
            if any(state.cost <= changes + 1 for state in done):  # no further change can be cheaper
                break
            following = [changed for state in states if state.trouble for changed in self._changes(state, start, keep)]
            states = sorted(following, key=lambda state: (len(state.trouble), *state.price))[:KEPT_STATES]
        return [state.versions for state in sorted(done, key=lambda state: state.price)]

    def _changes(self, state: _State, start: Versions, keep: Collection[str]) -> Iterator[_State]:
        """Of the releases that leave the same pairs to mend, yield the nearest and the newest."""
        fixed = {*keep, *(package for package, version in state.versions.items() if version != start[package])}
        library, dependency = min(state.trouble)
        for package in (name for name in (library, dependency) if name not in fixed):
            libraries = state.libraries + (package == library)
            others = frozenset(pair for pair in state.trouble if package not in pair)
            present, choices = state.versions[package], self._choices[package]
            place = bisect.bisect_left(choices, parsed(present), key=parsed)
            by_trouble: dict[_Trouble, list[_State]] = {}
            for number, version in enumerate(choices):
                changed = state.versions | {package: version}
                left = others | self._trouble(changed, package)
                cost = change_cost(present, version, is_library=package == library)
                if cost and not any(set(pair) <= {package, *fixed} for pair in left):
                    moved = _State(changed, left, state.cost + cost, libraries, state.steps + abs(number - place))
                    by_trouble.setdefault(left, []).append(moved)
            for left, found in by_trouble.items():
                nearest = min(found, key=lambda moved: moved.price)
                yield nearest
                if left and found[-1] is not nearest:
                    yield found[-1]

    def _trouble(self, versions: Versions, only: str = "") -> _Trouble:
        failing = set()
        for table in (each for each in self._tables if not only or only in each.packages):
            outcome = table.outcome(*(versions[package] for package in table.packages))
            is_given = all(versions[package] == self._given[package] for package in table.packages)
            if not (outcome.cell.works if outcome else is_given):
                failing.add(table.packages)
        # An installer moves a library's other dependencies by itself.
        breaches = self._declared.breaches({package: versions[package] for package in self._choices})
        failing |= {(each.asker, each.package) for each in breaches if not only or only in (each.asker, each.package)}
        return frozenset(failing)
