"""A package's releases on either side of the installed one, and which of them were current when."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from packaging.version import Version

from crosspin.engine.environments.releases import InstallableReleases
from crosspin.utils.cutoffs import instant
from crosspin.workflows.fix.leads import Direction, Lead


class Timeline:
    def __init__(self, releases: InstallableReleases, versions: Mapping[str, str]) -> None:
        """`versions` are those of the run that failed."""
        self.releases, self.versions = releases, versions

    def date(self, package: str) -> str:
        return self.releases.date(package, self.versions[package])

    def line(self, package: str, direction: Direction) -> tuple[str, ...]:
        """The nearest first. For a package that is not installed, back from the newest."""
        known = self.releases.of(package)
        if package not in self.versions:
            return tuple(reversed(known))
        installed = Version(Version(self.versions[package]).public)
        if direction is Direction.FORWARD:
            return tuple(each for each in known if Version(Version(each).public) > installed)
        return tuple(each for each in reversed(known) if Version(each) < installed)

    def current_at(self, package: str, direction: Direction, moment: str, days_later: int = 0) -> int | None:
        """The place in the line of the newest release at that time, if the line has it."""
        if not moment:
            return None
        moment = instant(datetime.fromisoformat(moment) + timedelta(days=days_later))
        then = [each for each in self.releases.of(package) if self.releases.date(package, each) <= moment]
        line = self.line(package, direction)
        return line.index(then[-1]) if then and then[-1] in line else None

    def first_of_another(self, package: str, direction: Direction, parts: int) -> int | None:
        """The place of the nearest release of another major (1 part) or minor (2 parts)."""
        series = Version(self.versions[package]).release[:parts]
        line = self.line(package, direction)
        return next((place for place, each in enumerate(line) if Version(each).release[:parts] != series), None)

    def lead(
        self, package: str, direction: Direction, guesses: Iterable[int | None], weight: float, why: str
    ) -> Lead | None:
        line = self.line(package, direction)
        places = tuple(dict.fromkeys(each for each in guesses if each is not None and 0 <= each < len(line)))
        if not places:
            return None
        installed = self.versions.get(package)
        return Lead(
            package=package,
            direction=direction,
            installed=installed,
            releases=line,
            guesses=places,
            weight=weight,
            why=why,
        )
