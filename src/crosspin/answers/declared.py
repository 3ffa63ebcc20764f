"""Checks versions against the requirements that their packages declare, as `pip check` does."""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crosspin.answers.pairs.table import allows
from crosspin.answers.versions import minor, ordered, parsed
from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of, specifier_of


class Breach(NamedTuple):
    asker: str
    package: str
    reason: str


class Declared:
    """Knows the requirements of the releases that some cell installed, and any that the user's environment gave."""

    def __init__(self, results: Iterable[CellResult], installed: Mapping[tuple[str, str], Sequence[str]]) -> None:
        self._bounds: dict[str, dict[str, Sequence[str]]] = {}
        self._measured: set[str] = set()
        for result in results:
            self._measured.update(result.axes)
            for asker, bounds in result.bounds.items():
                known = self._bounds.setdefault(asker, {})
                if asker in result.axes or result.versions[asker] not in known:  # only an axis's list is whole
                    known[result.versions[asker]] = bounds
        for (asker, version), requirements in installed.items():
            self._bounds.setdefault(asker, {})[version] = requirements
        self._releases: dict[str, list[str]] = {}

    def bounds_of(self, asker: str) -> dict[str, Sequence[str]]:
        """By release, oldest first."""
        return {release: self._bounds[asker][release] for release in ordered(self._bounds.get(asker, ()))}

    def breaches(self, versions: Mapping[str, str]) -> Iterator[Breach]:
        for asker in versions:
            for release, bound in self._likely_bounds(asker, versions):
                package = package_of(bound)
                reason = f"{asker} {release} needs {bound}, but this has {package} {versions[package]}."
                yield Breach(asker, package, reason)

    def _likely_bounds(self, asker: str, versions: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """The broken ones. For an unknown release, the known ones on both sides must rule out the same side."""
        if asker not in self._releases:
            self._releases[asker] = list(self.bounds_of(asker))
        releases, version = self._releases[asker], versions[asker]
        at = bisect.bisect_left(releases, parsed(version), key=parsed)
        if at < len(releases) and parsed(releases[at]) == parsed(version):
            yield from ((releases[at], bound) for bound in self._broken(asker, releases[at], versions))
        elif asker not in self._measured:  # too few of its releases are known to speak for the others
            return
        elif 0 < at < len(releases) or any(minor(each) == minor(version) for each in releases):
            sides = [self._broken(asker, each, versions) for each in releases[max(at - 1, 0) : at + 1]]
            for bound in sides[-1]:
                if any(_side(each, versions) == _side(bound, versions) for each in sides[0]):
                    yield releases[min(at, len(releases) - 1)], bound

    def _broken(self, asker: str, release: str, versions: Mapping[str, str]) -> list[str]:
        bounds = (each for each in self._bounds[asker][release] if package_of(each) in versions)
        return [each for each in bounds if not allows(str(specifier_of(each)), versions[package_of(each)])]


def _side(bound: str, versions: Mapping[str, str]) -> tuple[str, bool]:
    """The package, and whether its version is too new for the bound."""
    package = package_of(bound)
    limits = [part.version.removesuffix(".*") for part in specifier_of(bound) if part.operator not in ("!=", "===")]
    return package, all(parsed(versions[package]) >= parsed(each) for each in limits)
