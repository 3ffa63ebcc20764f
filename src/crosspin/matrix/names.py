"""Cell names: `tf434-diffusers029`, `ct10.0`, `tf4.35.0`, `stack2024`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from crosspin.matrix.model import Matrix
from crosspin.probes.libraries import libraries

_FACTOR = re.compile(r"([a-z]+)([0-9][0-9a-z.+!]{0,80})")


@dataclass(frozen=True, slots=True)
class Choice:
    """One value of an axis: an exact release, or whichever is the last patch of a minor."""

    version: Version
    exact: bool

    @classmethod
    def minor_of(cls, version: Version) -> "Choice":
        if (version.major, version.minor) == (0, 0):  # each 0.0.x is as different as a minor
            return cls(version, exact=True)
        return cls(Version(f"{version.major}.{version.minor}"), exact=False)

    @classmethod
    def from_text(cls, text: str) -> "Choice":
        """Read a dotted version: two parts mean a minor."""
        return cls(Version(text), exact=not re.fullmatch(r"\d+(\.\d+)?", text))

    def __str__(self) -> str:
        version = self.version
        if not self.exact:
            separator = "." if version.major > 9 else ""
            return f"{version.major}{separator}{version.minor}"
        text = str(version)
        if "." not in text.partition("+")[0]:  # `1rc1` would not read back
            text = text.replace(version.base_version, f"{version.base_version}.0", 1)
        return text if Choice.from_text(text).exact else f"{version.major}.{version.minor}.0"


def default_short(package: str) -> str:
    return libraries().short_names.get(package) or re.sub("[^a-z]", "", package)


def distinct_shorts(packages: Iterable[str]) -> dict[str, str]:
    shorts: dict[str, str] = {}
    for package in packages:
        short = default_short(package)
        while not short or short in shorts.values():
            short += "x"
        shorts[package] = short
    return shorts


def last_patches(versions: Iterable[str]) -> dict[Choice, str]:
    """Each minor's last patch, oldest minor first."""
    return {Choice.minor_of(Version(version)): version for version in sorted(versions, key=Version)}


def format_name(choices: Mapping[str, Choice], matrix: Matrix) -> str:
    factors = [f"{axis.short}{choices[axis.package]}" for axis in matrix.file.axes if axis.package in choices]
    return "-".join([*factors, *filter(None, [matrix.file.factor])])


def split_factors(name: str) -> list[str]:
    return name.strip().lower().replace("_", "-").split("-")


def parse_name(name: str, matrix: Matrix) -> dict[str, Choice]:
    """Each package that the name chooses a version of. Factors may come in any order."""
    factors = split_factors(name)
    if matrix.file.factor:
        if matrix.file.factor not in factors:
            raise ValueError(f"{name!r} lacks the factor {matrix.file.factor}")
        factors.remove(matrix.file.factor)
    packages = {axis.short: axis.package for axis in matrix.file.axes}
    choices = {}
    for factor in factors:
        match = _FACTOR.fullmatch(factor)
        if not match or match[1] not in packages:
            raise ValueError(f"{factor!r} in {name!r} is not one of {', '.join(packages)} followed by a version")
        if packages[match[1]] in choices:
            raise ValueError(f"{name!r} gives {match[1]} twice")
        choices[packages[match[1]]] = _parse_choice(match[2])
    if missing := [axis.short for axis in matrix.grid_axes if axis.package not in choices]:
        raise ValueError(f"{name!r} gives no version for {', '.join(missing)}")
    return choices


def _parse_choice(text: str) -> Choice:
    if re.fullmatch(r"\d(0|[1-9]\d*)", text):
        return Choice.from_text(f"{text[0]}.{text[1:]}")
    try:
        if "." in text:
            return Choice.from_text(text)
    except InvalidVersion:
        pass
    raise ValueError(f"{text!r} is no version: write 434 for the last 4.34, or 4.34.1")
