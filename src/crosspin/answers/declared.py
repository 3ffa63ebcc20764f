"""Checks versions against the requirements that their packages declare, as `pip check` does."""

import bisect
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from crosspin.answers.versions import allows, minor, ordered, parsed
from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of, specifier_of


class Bounds(NamedTuple):
    specifiers: dict[str, str]  # by package
    is_known: bool = False  # they were read from this very release, and not from those around it


class Breach(NamedTuple):
    asker: str
    package: str
    reason: str
    is_known: bool


class Declared:
    """Knows the requirements of the releases that some cell installed, and any that the user's environment gave."""

    def __init__(self, results: Iterable[CellResult], installed: Mapping[tuple[str, str], Sequence[str]]) -> None:
        self._read: dict[str, dict[str, Sequence[str]]] = {}
        self._measured: set[str] = set()
        for result in results:
            self._measured.update(result.axes)
            for asker, bounds in result.bounds.items():
                known = self._read.setdefault(asker, {})
                if asker in result.axes or result.versions[asker] not in known:  # only an axis's list is whole
                    known[result.versions[asker]] = bounds
        for (asker, version), requirements in installed.items():
            self._read.setdefault(asker, {})[version] = requirements
        self.releases = functools.cache(lambda asker: ordered(self._read.get(asker, ())))
        self.bounds = functools.cache(self._bounds)

    @property
    def askers(self) -> list[str]:
        return sorted(self._read)

    def breaches(self, versions: Mapping[str, str]) -> Iterator[Breach]:
        for asker, version in versions.items():
            specifiers, is_known = self.bounds(asker, version)
            for package, specifier in specifiers.items():
                if package in versions and not allows(specifier, versions[package]):
                    needs = f"{'needs' if is_known else 'likely needs'} {package}{specifier}"
                    reason = f"{asker} {version} {needs}, but this has {package} {versions[package]}."
                    yield Breach(asker, package, reason, is_known)

    def _bounds(self, asker: str, version: str) -> Bounds:
        """For an unknown release, only what the known ones on both sides of it rule out."""
        releases = self.releases(asker)
        at = bisect.bisect_left(releases, parsed(version), key=parsed) if releases else 0
        if at < len(releases) and parsed(releases[at]) == parsed(version):
            return Bounds(self._specifiers(asker, releases[at]), is_known=True)
        is_near = 0 < at < len(releases) or any(minor(release) == minor(version) for release in releases)
        if asker not in self._measured or not is_near:  # too few of its releases are known to speak for the others
            return Bounds({})
        sides = [self._specifiers(asker, release) for release in releases[max(at - 1, 0) : at + 1]]
        hulls = {name: _hull(sides[0][name], specifier) for name, specifier in sides[-1].items() if name in sides[0]}
        return Bounds({package: hull for package, hull in hulls.items() if hull})

    def _specifiers(self, asker: str, release: str) -> dict[str, str]:
        joined: dict[str, SpecifierSet] = {}
        for bound in self._read[asker][release]:
            joined[package_of(bound)] = joined.get(package_of(bound), SpecifierSet()) & specifier_of(bound)
        return {package: str(specifier) for package, specifier in joined.items() if specifier}


@functools.cache
def _hull(one: str, other: str) -> str:
    """Give the narrowest floor and cap that allow all that either specifier does."""
    floors, caps = [], []
    for parts in (SpecifierSet(one), SpecifierSet(other)):
        lower = [part.version.removesuffix(".*") for part in parts if part.operator in (">=", ">", "==", "~=")]
        upper = [part for part in parts if part.operator in ("<", "<=", "==") and "*" not in part.version]
        floors += sorted(lower, key=parsed)[-1:]
        caps += sorted((parsed(part.version), part.operator.replace("==", "<=")) for part in upper)[:1]
    floor = [f">={min(floors, key=parsed)}"] if len(floors) == 2 else []
    return ",".join([*floor, *([f"{max(caps)[1]}{max(caps)[0]}"] if len(caps) == 2 else [])])
