"""Which cells a matrix has, given the releases that exist."""

import functools
import itertools
from collections.abc import Callable, Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.errors import BadInput
from crosspin.locking.missing_release import NoSuchRelease, nearest
from crosspin.locking.model import Releases
from crosspin.matrix.load import refuse_oversized
from crosspin.matrix.model import PYTHON, Axis, Matrix
from crosspin.matrix.names import Choice, format_name, last_patches, parse_name


class Expansion:
    def __init__(self, matrix: Matrix, releases: Callable[[str], Releases]) -> None:
        self.matrix = matrix
        self.releases = releases
        self._minors: dict[str, dict[Choice, str]] = {}
        self.spelling = functools.cache(lambda name: format_name(parse_name(name, matrix), matrix))

    def minors(self, package: str) -> dict[Choice, str]:
        if package not in self._minors:
            self._minors[package] = last_patches(self.releases(package))
        return self._minors[package]

    def values(self, axis: Axis) -> list[Choice]:
        listed = [Choice.from_text(version) for version in axis.versions]
        if listed and axis.range is None:
            return listed
        return list(dict.fromkeys([*listed, *self._within_range(axis)]))

    def _within_range(self, axis: Axis) -> list[Choice]:
        within = last_patches(SpecifierSet(axis.range or "").filter(self.releases(axis.package)))
        if not within:
            raise BadInput(f"{self.matrix.path}: axes: no release of {axis.package} is within {axis.range!r}")
        # Where the range ends inside a minor, that minor's name would mean a later patch.
        return [
            choice if self.minors(axis.package)[choice] == version else Choice(Version(version), exact=True)
            for choice, version in within.items()
        ]

    def every_release(self, axis: Axis) -> list[str]:
        """The listed versions and all the patches within the range, oldest first."""
        minors = self.minors(axis.package)
        listed = [minors.get(each, str(each.version)) for each in self.values(axis)]
        within = SpecifierSet(axis.range).filter(self.releases(axis.package)) if axis.range is not None else ()
        return sorted({*listed, *within}, key=Version)

    def grid(self) -> list[str]:
        axes = self.matrix.grid_axes
        if self.matrix.is_pair:  # its other cells come into being as the search reaches them
            newest = {axis.package: Choice(Version(self.every_release(axis)[-1]), exact=True) for axis in axes}
            return [format_name(newest, self.matrix)]
        if not self.matrix.file.grid:
            return []
        values = [self.values(axis) for axis in axes]
        refuse_oversized(self.matrix, map(len, values))
        factors = [[f"{axis.short}{choice}" for choice in choices] for axis, choices in zip(axes, values, strict=True)]
        ending = [self.matrix.file.factor] if self.matrix.file.factor else []
        return ["-".join([*combination, *ending]) for combination in itertools.product(*factors)]

    def points(self) -> dict[str, tuple[int, ...]]:
        """For each cell of the grid, its place along each axis from the oldest version."""
        places = []
        for values in (self.values(axis) for axis in self.matrix.grid_axes if self.matrix.file.grid):
            place = {choice: at for at, choice in enumerate(sorted(values, key=lambda choice: choice.version))}
            places.append([place[choice] for choice in values])
        return dict(zip(self.grid(), itertools.product(*places), strict=False))

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.grid(), *self.named()]))

    def named(self) -> list[str]:
        """The cells that the file gives by name."""
        file = self.matrix.file
        return self.canonical([*file.cells, *file.quick, *(name for probe in file.probes for name in probe.cells)])

    def lists(self, name: str) -> bool:
        return name in self._names

    @functools.cached_property
    def _names(self) -> set[str]:
        return set(self.names())

    def canonical(self, names: Iterable[str]) -> list[str]:
        return [self.spelling(name) for name in names]

    def versions(self, name: str) -> dict[str, str]:
        """The exact version of each package in the name. Whether an exact one exists is for the resolver to say."""
        choices = parse_name(name, self.matrix)
        versions = {}
        for package in (axis.package for axis in self.matrix.file.axes if axis.package in choices):
            choice = choices[package]
            if package == PYTHON and (choice.exact or not Version("3.8") <= choice.version < Version("4")):
                raise BadInput(f"{name}: cells run on a minor of Python from 3.8 on, such as py311")
            if choice.exact or package == PYTHON:
                versions[package] = str(choice.version)
            elif choice in self.minors(package):
                versions[package] = self.minors(package)[choice]
            else:
                near = nearest(choice.version, self.minors(package).values())
                others = [format_name(choices | {package: Choice.minor_of(Version(v))}, self.matrix) for v in near]
                raise NoSuchRelease(
                    f"{name}: {package} has no release {choice.version} as of {self.matrix.file.cutoff}; "
                    f"did you mean {' or '.join(others)}?"
                )
        return versions
