"""Leads from a missing name: the nearest release that has it, and the nearest that no longer asks for it."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from packaging.version import Version

from crosspin.engine.environments.contents import Contents
from crosspin.search.bisection import Bisection
from crosspin.workflows.fix.diagnosis import names
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.names import MissingName
from crosspin.workflows.fix.diagnosis.suspects import Suspect
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, Lead, PythonLead, Rank

_SAMPLED, _AT_ONCE = 24, 6  # releases that are looked into, in each direction
Test = Callable[[Contents], bool]


class NameLookup:
    def __init__(self, missing: MissingName, found: Sequence[Suspect], case: Case) -> None:
        self.missing, self._owners, self._timeline = missing, case.owners, case.timeline
        file = missing.asker.installed_file if missing.asker else None
        self.asker = case.owners.of_file(file) if file else None
        self._places: dict[str, set[str]] = {}
        self.provider = self._find_provider(found)
        self.python: PythonLead | None = None
        self.was_not_found = False  # in any release that was looked into

    def leads(self) -> Iterator[Lead | None]:
        provider, asker, timeline = self.provider, self.asker, self._timeline
        directions = [Direction.BACK, Direction.FORWARD]
        if not provider or (asker and timeline.date(provider) < timeline.date(asker)):
            directions.reverse()
        opposite = directions[::-1] if provider else directions
        with ThreadPoolExecutor(1) as executor:
            not_asking = (
                executor.submit(self._without_the_need, asker, opposite) if asker and asker != provider else None
            )
            yield self._with_the_name(provider, directions) if provider else None
            yield not_asking.result() if not_asking else None

    def _with_the_name(self, package: str, directions: Sequence[Direction]) -> Lead | None:
        installed, timeline = self._owners.contents(package), self._timeline
        trusts_lists = not names.provides(installed, self.missing, trusts_lists=True)
        has_it: Test = functools.partial(names.provides, missing=self.missing, trusts_lists=trusts_lists)
        if self.missing.owner:
            has_it = functools.partial(names.has_member, missing=self.missing, places=self._places)
        if has_it(installed):  # then the files cannot tell releases apart
            return None
        why = f"the nearest release that has {self.missing}"
        for direction in directions:
            everywhere, line = timeline.line(package, direction, anywhere=True), timeline.line(package, direction)
            if (release := first_release(timeline, package, everywhere, has_it)) is None:
                continue
            beyond = set(everywhere[everywhere.index(release) :])
            place = next((place for place, other in enumerate(line) if other in beyond), None)
            if place is None:
                needs = f"{self.missing} is in {package} {release}, which cannot be installed on this Python"
                self.python = PythonLead(why=needs, versions={package: release})
                # A name can outlive its definition for a while, as a deprecated alias.
                return timeline.lead(package, direction, [len(line) - 1], Rank.NAMED, f"the nearest to {release}")
            lead = timeline.lead(package, direction, [place, 2 * place + 2], Rank.SHOWN, why)
            return lead and replace(lead, exact=True)
        self.was_not_found = True
        return None

    def _without_the_need(self, package: str, directions: Sequence[Direction]) -> Lead | None:
        if not names.asks_for(self._owners.contents(package), self.missing):
            return None
        why = f"the nearest release that does not ask for {self.missing}"
        for direction in directions:
            line = self._timeline.line(package, direction)
            if release := first_release(
                self._timeline, package, line, lambda other: not names.asks_for(other, self.missing)
            ):
                place = line.index(release)
                lead = self._timeline.lead(package, direction, [place, 2 * place + 2], Rank.SHOWN, why)
                return lead and replace(lead, exact=True)
        return None

    def _find_provider(self, found: Sequence[Suspect]) -> str | None:
        if self.missing.top_level:
            return self._owners.of_module(str(self.missing)) if self.missing.module else None
        for suspect in (suspect for suspect in found if suspect.rank <= Rank.LOADED):
            if places := names.definitions(self._owners.contents(suspect.package), self.missing.owner):
                self._places = places
                return suspect.package
        return None


def first_release(timeline: Timeline, package: str, line: Sequence[str], test: Test) -> str | None:
    """Find the first release of a line whose files pass a test: in a sample of its minors, and then by bisection."""

    def holds(place: int) -> bool:
        contents = timeline.releases.contents(package, line[place])
        return contents is not None and test(contents)

    minors = [Version(release).release[:2] for release in line]
    sample = [place for place in range(len(line)) if place in (0, len(line) - 1) or minors[place] != minors[place - 1]]
    sample = sample[:_AT_ONCE] + sample[_AT_ONCE:][:: -(-len(sample) // _SAMPLED) or 1] + sample[-1:]
    low = -1
    with ThreadPoolExecutor(_AT_ONCE) as executor:
        for batch in (sample[start : start + _AT_ONCE] for start in range(0, len(sample), _AT_ONCE)):
            for place, is_there in zip(batch, executor.map(holds, batch), strict=True):
                if is_there:
                    return line[_first_between(low, place, holds)]
                low = place
    return None


def _first_between(low: int, high: int, holds: Callable[[int], bool]) -> int:
    search = Bisection(low, high, guesses=[high - 1])
    while (point := search.next_point()) is not None:
        if holds(point):
            search.high = point
        else:
            search.low = point
    return search.high
