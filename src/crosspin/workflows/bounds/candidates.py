"""The environments to try one release in, so that it is not blamed for what came out after it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from packaging.requirements import Requirement

from crosspin.engine.environments.planner import Planner
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request, Unresolved
from crosspin.locking.resolver import compile_requirements
from crosspin.search.protocol import Candidate, Versions
from crosspin.utils.cutoffs import instant, now
from crosspin.utils.platforms import current_platform

# Later ones are for when the declared floors, or the wheels for this Python, did not exist yet.
_DAYS_AFTER = (30, 180, 365, 730, 1460)


class Candidates:
    def __init__(
        self, declared: Mapping[str, Requirement], held: Versions, planner: Planner, index: Index, python: str
    ) -> None:
        """`held` are the changes without which the suite fails on the newest releases."""
        self._declared, self._held, self._planner, self._index, self._python = declared, held, planner, index, python

    def of_newer(self, package: str, version: str) -> Iterator[Candidate]:
        """Offer a release only as users get it today, since a ceiling is there to protect them."""
        if (changes := self._changes(package, {package: version})) is not None:
            yield Candidate({package: version}, changes, "")

    def beyond_the_cap(self, package: str, version: str) -> Iterator[Candidate]:
        """Offer a release that the project excludes, with what it needs, as if the cap had been raised."""
        others = tuple(f"{name}{each.specifier}" for name, each in self._declared.items() if name != package)
        request = Request(python=self._python, platform=current_platform(), cutoff=now(), pins=(), constraints=others)
        resolution = compile_requirements(request, [f"{package}=={version}"], self._index)
        if isinstance(resolution, Lock):
            yield Candidate({package: version}, self._held | resolution.versions, "beyond the declared range")

    def as_today(self, package: str, version: str) -> Versions | None:
        """Plan the changes that a user gets who asks for this release today."""
        changes = self._planner.changes_today(self._held | {package: version}, [str(self._declared[package])])
        return None if isinstance(changes, Unresolved) else changes

    def of_older(self, package: str, version: str) -> Iterator[Candidate]:
        today = self._changes(package, {package: version})
        if today is None:
            return
        pinned = [str(self._declared[package]), f"{package}=={version}"]
        own = self._as_they_were(package, version, pinned)
        if own is not None:
            yield Candidate({package: version}, own, "with its dependencies of that day" if own != today else "")
        if today != own:
            yield Candidate({package: version}, today, "with today's dependencies")
        whole = self._as_they_were(package, version, [*pinned, *map(str, self._declared.values())])
        if whole not in (None, own, today):
            yield Candidate({package: version}, whole or {}, "with all dependencies of that day")

    def _changes(self, package: str, versions: Versions) -> Versions | None:
        also = [str(self._declared[package])]  # for its extras
        changes = self._planner.changes(self._held | versions, also)
        return self._planner.changes(versions, also) if changes is None and self._held else changes

    def _as_they_were(self, package: str, version: str, requirements: Sequence[str]) -> Versions | None:
        if not (date := self._planner.releases.date(package, version)):
            return None
        day = datetime.fromisoformat(date)
        ranges = tuple(f"{name}{each.specifier}" for name, each in self._declared.items())
        cutoffs = (instant(day + timedelta(days=days)) for days in _DAYS_AFTER)
        for cutoff in (*(each for each in cutoffs if each < now()), now()):
            request = Request(
                python=self._python, platform=current_platform(), cutoff=cutoff, pins=(), constraints=ranges
            )
            resolution = compile_requirements(request, requirements, self._index)
            if isinstance(resolution, Lock):
                return self._changes(package, resolution.versions)
        if isinstance(resolution, Unresolved) and resolution.status == "unknown":
            raise Unavailable(resolution.reason)
        return None
