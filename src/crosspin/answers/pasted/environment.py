"""What a pasted text says about an environment."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.answers.pasted.documents import read_document
from crosspin.answers.pasted.lines import read_lines, read_prose
from crosspin.answers.pasted.mentions import Mention
from crosspin.answers.pasted.text import tidy
from crosspin.errors import BadInput
from crosspin.matrix.model import PYTHON
from crosspin.utils.platforms import platform_name

_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w-]*[ \t]*$", re.MULTILINE)
_PLATFORM = re.compile(r"Platform\W{1,6}(linux|macos|darwin|windows)(\S{0,200})", re.IGNORECASE)
_SYSTEMS = {"linux": ("linux", "Linux"), "macos": ("darwin", "Darwin"), "windows": ("win32", "Windows")}


@dataclass(frozen=True)
class Environment:
    versions: dict[str, str]
    ranges: dict[str, SpecifierSet] = field(default_factory=dict)
    unversioned: frozenset[str] = frozenset()  # installed from a URL or a folder
    platform: str | None = None

    @property
    def wanted(self) -> dict[str, str | SpecifierSet]:
        """Python counts by its minor alone, as it does in cells."""
        python = {PYTHON: ".".join(self.versions[PYTHON].split(".")[:2])} if PYTHON in self.versions else {}
        return {**self.ranges, **self.versions, **python}

    def names(self, package: str) -> bool:
        return package in self.versions or package in self.ranges or package in self.unversioned


def read_environment(text: str, relevant: Collection[str]) -> Environment:
    """Contradictions are refused for the `relevant` packages alone: conda lists some others twice."""
    text = tidy(text)
    mentions: list[Mention] = []
    for part in _FENCE.split(text):
        mentions += read_document(part) or read_lines(part, relevant)
    listed = {mention.package for mention in mentions if mention.version}
    mentions += [each for each in read_prose(text) if each.package in relevant and each.package not in listed]
    platform = _platform(text)
    python = next((each.version for each in mentions if each.package == PYTHON and isinstance(each.version, str)), None)
    markers = _marker_values(python, platform)
    by_package: dict[str, list[Mention]] = {}
    for mention in mentions:
        if _applies(mention, markers):
            by_package.setdefault(mention.package, []).append(mention)

    versions, ranges, unversioned = {}, {}, set()
    for package, group in by_package.items():
        exact = list({Version(each.version): each.version for each in group if isinstance(each.version, str)}.values())
        if package == PYTHON:  # "3.11" beside "3.11.5" is no contradiction
            exact = list({Version(each).release[:2]: each for each in sorted(exact)}.values())
        allowed = _all_of(each.version for each in group if isinstance(each.version, SpecifierSet))
        if package in relevant:
            _refuse_contradiction(package, exact, allowed)
        if len(exact) == 1:
            versions[package] = exact[0]
        elif any(each.version is None for each in group):
            unversioned.add(package)
        elif package in relevant:
            ranges[package] = allowed
    return Environment(versions, ranges, frozenset(unversioned), platform)


def _all_of(ranges: Iterable[SpecifierSet]) -> SpecifierSet:
    return SpecifierSet({part for each in ranges for part in each})


def _refuse_contradiction(package: str, exact: list[str], allowed: SpecifierSet) -> None:
    if len(exact) > 1:
        both = " and ".join(exact[:2])
    elif exact and not allowed.contains(exact[0], prereleases=True):
        both = f"{exact[0]} and {allowed}"
    else:
        return
    raise BadInput(f"the text gives two different versions of {package}, {both}; keep the one that is installed")


def _platform(text: str) -> str | None:
    match = _PLATFORM.search(text)
    return platform_name(match[1], match[2]) if match else None


def _marker_values(python: str | None, platform: str | None) -> dict[str, str]:
    """What the text does not say is taken from this machine."""
    values = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python} if python else {}
    if platform:
        system, _, values["platform_machine"] = platform.partition("-")
        values["sys_platform"], values["platform_system"] = _SYSTEMS[system]
    return values


def _applies(mention: Mention, values: dict[str, str]) -> bool:
    try:
        return mention.marker is None or mention.marker.evaluate(values)
    except (ValueError, KeyError):
        raise BadInput(f"cannot evaluate the marker of {mention.package}: {mention.marker}") from None
