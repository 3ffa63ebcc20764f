"""A package's releases on either side of the installed one, and which of them were current when."""

from collections.abc import Collection, Iterable, Mapping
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

    def line(self, package: str, direction: Direction, *, anywhere: bool = False) -> tuple[str, ...]:
        """List releases, the nearest first; of a package that is not installed, back from the newest."""
        known = self.releases.for_any_python(package) if anywhere else self.releases.of(package)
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
        self, package: str, direction: Direction, guesses: Iterable[int | None], rank: int, why: str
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
            rank=rank,
            why=why,
        )

    def lead_to(self, package: str, version: str, rank: int = 0, why: str = "") -> Lead | None:
        """Make the lead whose one guess is this release."""
        for direction in Direction:
            if version in (line := self.line(package, direction)):
                return self.lead(package, direction, [line.index(version)], rank, why)
        return None

    def as_of(self, packages: Collection[str], moment: str) -> dict[str, str]:
        """Give, for each package that is newer, its release at that time, or else the oldest that can be installed."""
        self.releases.prefetch(packages)
        newer = (package for package in packages if self.date(package) > moment)
        lines = {package: self.line(package, Direction.BACK) for package in newer}
        return {
            package: next((release for release in line if self.releases.date(package, release) <= moment), line[-1])
            for package, line in lines.items()
            if line and self.releases.date(package, self.releases.for_any_python(package)[0]) <= moment
        }
