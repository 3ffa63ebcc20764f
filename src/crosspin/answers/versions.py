"""Versions as answers compare them."""

import functools
from collections.abc import Iterable, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult

parsed = functools.cache(Version)
# What a change costs a fix. Two upgrades beat one downgrade. A library's new major may break the user's own code.
UPGRADE, NEW_MAJOR, DOWNGRADE, NEW_MAJOR_OF_A_LIBRARY, PRE_RELEASE = 1, 2, 3, 4, 5


@functools.cache
def minor(version: str) -> tuple[int, ...]:
    """The release series. Each 0.0.x is as different as a minor."""
    release = (*parsed(version).release, 0, 0)
    return release[:3] if release[:2] == (0, 0) else release[:2]


def same(one: str, other: str) -> bool:
    return parsed(one) == parsed(other)


def fits(version: str, wanted: str | SpecifierSet) -> bool:
    return same(version, wanted) if isinstance(wanted, str) else wanted.contains(parsed(version), prereleases=True)


@functools.cache
def allows(specifier: str, version: str) -> bool:
    return fits(version, SpecifierSet(specifier))


def change_cost(wanted: str | SpecifierSet, version: str, *, is_library: bool = False) -> int:
    """Price the move to a version. `is_library` tells a pair's library from its dependency."""
    if fits(version, wanted):
        return 0
    if parsed(version).is_prerelease:
        return PRE_RELEASE
    if not isinstance(wanted, str) or parsed(version) < parsed(wanted):
        return DOWNGRADE
    if parsed(version).major == parsed(wanted).major:
        return UPGRADE
    return NEW_MAJOR_OF_A_LIBRARY if is_library else NEW_MAJOR


def ordered(versions: Iterable[str]) -> list[str]:
    return sorted(set(versions), key=parsed)


def version_in(result: CellResult, package: str) -> str | None:
    """Without a local label: torch 2.7.1+cpu is torch 2.7.1."""
    version = result.python if package == PYTHON else result.versions.get(package)
    return version.partition("+")[0] if version else None


def grid_axes(results: Sequence[CellResult]) -> list[str]:
    """The packages that every one of these cells chooses a version of."""
    return [package for package in results[0].axes if all(package in each.axes for each in results)] if results else []


def listing(versions: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{package} {version}" for package, version in versions)


def has_wheels(package: str, version: str, python: str) -> bool:
    """False only where a release is known to be too old for this minor of Python."""
    firsts = libraries().first_wheels.get(package)
    if not firsts or not python or parsed(python) < min(map(parsed, firsts)):
        return True
    return python in firsts and parsed(version) >= parsed(firsts[python])
