"""The version bounds that a cell's pins declare, so that `check` can tell offline when a user's versions break one."""

import functools
from collections.abc import Iterable, Mapping
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from crosspin.utils.requirements import package_of


def declared_bounds(folders: Mapping[str, Path], pinned: Iterable[str], python: str) -> dict[str, tuple[str, ...]]:
    """Read, by asker, each pin's own bounds, and those that its dependencies put on the same packages."""

    def of(package: str) -> tuple[str, ...]:
        folder = folders.get(canonicalize_name(package))
        return _bounds(folder, python) if folder else ()

    bounds = {package: of(package) for package in pinned}
    bounded = sorted({package_of(each) for own in bounds.values() for each in own})
    for package in bounded:
        bounds.setdefault(package, tuple(each for each in of(package) if package_of(each) in bounded))
    return {package: own for package, own in bounds.items() if own}


@functools.cache
def _bounds(dist_info: Path, python: str) -> tuple[str, ...]:
    markers = {"extra": "", "python_version": python, "python_full_version": f"{python}.99"}
    bounds = []
    for line in PathDistribution(dist_info).requires or ():
        try:
            requirement = Requirement(line)
        except InvalidRequirement:  # uv forgives more in old metadata than packaging does
            continue
        if requirement.specifier and (not requirement.marker or requirement.marker.evaluate(markers)):
            bounds.append(f"{canonicalize_name(requirement.name)}{requirement.specifier}")
    return tuple(sorted(bounds))
