"""What a pasted text says about an environment."""

import contextlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from crosspin.answers.pasted.documents import read_document
from crosspin.answers.pasted.installed import REQUIREMENT_LINE
from crosspin.answers.pasted.lines import read_lines, read_prose
from crosspin.answers.pasted.mentions import Mention
from crosspin.answers.pasted.text import tidy
from crosspin.errors import BadInput
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.utils.platforms import platform_name

_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w-]*[ \t]*$", re.MULTILINE)
_PLATFORM = re.compile(r"Platform\W{1,6}(linux|macos|darwin|windows)(\S{0,200})", re.IGNORECASE)
BROUGHT_IN = {"certifi", "filelock", "idna", "mpmath", "packaging", "regex", "typing-extensions"}
_SYSTEMS = {"linux": ("linux", "Linux"), "macos": ("darwin", "Darwin"), "windows": ("win32", "Windows")}


@dataclass(frozen=True)
class Environment:
    versions: dict[str, str]
    ranges: dict[str, SpecifierSet] = field(default_factory=dict)
    unversioned: frozenset[str] = frozenset()  # installed from a URL or a folder
    platform: str | None = None
    elsewhere: frozenset[str] = frozenset()  # the same, but with a version
    stand_ins: dict[str, str] = field(default_factory=dict)  # for a measured package, the build that is installed
    requirements: dict[str, list[str]] = field(default_factory=dict)  # by package, if its metadata was read
    minors: frozenset[str] = frozenset()  # those whose version may mean a minor, as in "torch 2.2"

    @property
    def is_whole(self) -> bool:
        """Whether it lists all that is installed, which shows in packages that nobody asks for by name."""
        return len(self.versions.keys() & BROUGHT_IN) > 1

    @property
    def wanted(self) -> dict[str, str | SpecifierSet]:
        """Python counts by its minor alone, as it does in cells."""
        python = {PYTHON: ".".join(self.versions[PYTHON].split(".")[:2])} if PYTHON in self.versions else {}
        return {**self.ranges, **self.versions, **python}

    def only(self, packages: Collection[str]) -> "Environment":
        versions = {package: each for package, each in self.versions.items() if package in packages}
        ranges = {package: each for package, each in self.ranges.items() if package in packages}
        return replace(self, versions=versions, ranges=ranges, unversioned=self.unversioned.intersection(packages))

    def names(self, package: str) -> bool:
        return package in self.versions or package in self.ranges or package in self.unversioned


def read_environment(text: str, relevant: Collection[str], for_python: str | None = None) -> Environment:
    """Read the versions, with markers taken for the text's own Python or `for_python`.

    Contradictions are refused for the `relevant` packages alone: conda lists some others twice.
    """
    text = tidy(text)
    mentions: list[Mention] = []
    for part in _FENCE.split(text):
        mentions += read_document(part) or read_lines(part, relevant)
    listed = {each.package for each in mentions if isinstance(each.version, str) and not each.in_passing}
    mentions = [each for each in mentions if not (each.in_passing and each.package in listed)]
    listed = {mention.package for mention in mentions if mention.version}
    mentions += [each for each in read_prose(text) if each.package in relevant and each.package not in listed]
    platform = _platform(text)
    python = next((each.version for each in mentions if each.package == PYTHON and isinstance(each.version, str)), None)
    markers = _marker_values(for_python or python, platform)
    by_package: dict[str, list[Mention]] = {}
    for mention in mentions:
        if _applies(mention, markers):
            by_package.setdefault(mention.package, []).append(mention)

    builds = {measured: name for name, measured in libraries().stand_ins.items() if name in by_package}
    stand_ins = {measured: name for measured, name in builds.items() if measured not in by_package}
    by_package |= {measured: by_package[name] for measured, name in stand_ins.items()}
    elsewhere = frozenset(package for package, group in by_package.items() if any(each.elsewhere for each in group))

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
    short = (package for package, version in versions.items() if version.count(".") == 1 and package != PYTHON)
    minors = frozenset(package for package in short if all(mention.is_loose for mention in by_package[package]))
    return Environment(
        versions, ranges, frozenset(unversioned), platform, elsewhere, stand_ins, _requirements(text, markers), minors
    )


def _requirements(text: str, markers: dict[str, str]) -> dict[str, list[str]]:
    """From the comments that `list_installed` writes. Those of an extra do not apply."""
    found: dict[str, list[str]] = {}
    for asker, line in REQUIREMENT_LINE.findall(text):
        with contextlib.suppress(ValueError, KeyError):  # old metadata can be malformed, and pip passes over it too
            requirement = Requirement(line)
            if not requirement.marker or requirement.marker.evaluate({**markers, "extra": ""}):
                found.setdefault(asker, []).append(f"{canonicalize_name(requirement.name)}{requirement.specifier}")
    return found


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
