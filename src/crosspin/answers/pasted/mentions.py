"""One statement about a package's version, whatever format it came in."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from crosspin.probes.libraries import libraries

MAX_REQUIREMENT = 400


@dataclass(frozen=True)
class Mention:
    package: str
    version: str | SpecifierSet | None  # None: installed from a URL or a folder, at a version that is not told
    marker: Marker | None = None
    elsewhere: bool = False  # installed from a URL or a folder, so it may not be the release of that number
    in_passing: bool = False  # from inside a sentence or a command, which a list overrules
    is_loose: bool = False  # with no `==`, so that two parts may mean a minor


def package_name(name: str) -> str:
    return libraries().aliases.get(canonicalize_name(name), canonicalize_name(name))


def exact(name: str, version: str, marker: Marker | None = None) -> list[Mention]:
    try:
        return [Mention(package_name(name), Version(version[:MAX_REQUIREMENT]).public, marker)]
    except InvalidVersion:
        return []


def loose(name: str, version: str) -> list[Mention]:
    return [replace(mention, is_loose=True) for mention in exact(name, version)]


def from_requirement(text: str) -> list[Mention]:
    """Nothing, if the text is no requirement."""
    try:
        requirement = Requirement(text[:MAX_REQUIREMENT])
    except (InvalidRequirement, RecursionError):
        return []
    name, marker = requirement.name, requirement.marker
    if requirement.url:
        return from_elsewhere(from_wheel(requirement.url, marker)) or [Mention(package_name(name), None, marker)]
    for part in requirement.specifier:
        if part.operator in ("==", "===") and "*" not in part.version:
            return exact(name, part.version, marker)
    return [Mention(package_name(name), requirement.specifier, marker)]


def from_wheel(location: str, marker: Marker | None = None) -> list[Mention]:
    try:
        name, version, _, _ = parse_wheel_filename(unquote(re.split(r"[/\\]", location.partition("#")[0])[-1]))
    except InvalidWheelFilename:
        return []
    return exact(name, str(version), marker)


def from_elsewhere(mentions: list[Mention]) -> list[Mention]:
    return [replace(each, elsewhere=True) for each in mentions]
