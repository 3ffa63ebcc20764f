"""Formats that are read whole: pyproject.toml, lock files, and the JSON lists of pip and conda."""

import json
import re
from collections.abc import Iterator, Sequence

import msgspec
from packaging.markers import InvalidMarker, Marker

from crosspin.answers.pasted.mentions import Mention, exact, from_elsewhere, from_requirement
from crosspin.utils.toml import parse_toml


class _Installed(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""  # pylock.toml's
    resolution_markers: list[str] = msgspec.field(default_factory=list, name="resolution-markers")  # uv.lock's
    editable_project_location: str = ""
    source: dict[str, object] = {}
    vcs: object = None
    directory: object = None
    archive: object = None

    @property
    def is_from_elsewhere(self) -> bool:
        kinds = {*self.source, str(self.source.get("type"))} & {"git", "editable", "directory", "path", "file"}
        return bool(kinds or self.editable_project_location or self.vcs or self.directory or self.archive)


class _PipfileEntry(msgspec.Struct):
    version: str = ""
    markers: str = ""


class _PipfileLock(msgspec.Struct):
    default: dict[str, _PipfileEntry]


class PoetryEntry(msgspec.Struct):
    version: str = ""
    markers: str = ""
    python: str = ""
    extras: list[str] = []


PoetryDependencies = dict[str, str | PoetryEntry | list[PoetryEntry]]


class _Poetry(msgspec.Struct):
    dependencies: PoetryDependencies = {}


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)


class _Project(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Toml(msgspec.Struct, rename="kebab"):
    requires_python: str = ""  # a lock file's
    project: _Project = msgspec.field(default_factory=_Project)
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools = msgspec.field(default_factory=_Tools)
    package: list[_Installed] = []  # uv.lock and poetry.lock
    packages: list[_Installed] = []  # pylock.toml


def read_document(text: str) -> list[Mention]:
    """Nothing, if the text is none of these."""
    try:
        if re.match(r"\s*(\[\s*)?\{", text):
            return _from_json(json.JSONDecoder().raw_decode(text.lstrip())[0])  # pip may add a notice after it
        toml = msgspec.convert(parse_toml(text), _Toml)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return []
    required = [mention for each in toml.project.dependencies for mention in from_requirement(each)]
    if python := toml.project.requires_python or toml.requires_python:
        required += from_requirement(f"python{python}")
    for requirement in poetry_requirements(toml.tool.poetry.dependencies):
        required += from_requirement(requirement)
    groups: list[Sequence[object]] = [*toml.project.optional_dependencies.values(), *toml.dependency_groups.values()]
    optional = [each for group in groups for item in group if isinstance(item, str) for each in from_requirement(item)]
    settled = {each.package for each in required if isinstance(each.version, str)}
    optional = [each for each in optional if each.package not in settled]
    return [*required, *optional, *_installed([*toml.package, *toml.packages])]


def _installed(packages: list[_Installed]) -> list[Mention]:
    mentions = []
    for each in packages:
        marker = each.marker or " or ".join(f"({part})" for part in each.resolution_markers)
        found = exact(each.name, each.version, _marker(marker))
        mentions += from_elsewhere(found) if each.is_from_elsewhere else found
    return mentions


def _marker(text: str) -> Marker | None:
    try:
        return Marker(text) if text else None
    except (InvalidMarker, RecursionError):
        return None


def _from_json(document: object) -> list[Mention]:
    if isinstance(document, list):
        return _installed(msgspec.convert(document, list[_Installed]))
    entries = msgspec.convert(document, _PipfileLock).default.items()
    lines = (f"{name}{each.version or ' @ file:.'}{each.markers and f' ; {each.markers}'}" for name, each in entries)
    return [mention for line in lines for mention in from_requirement(line)]


def poetry_requirements(dependencies: PoetryDependencies) -> Iterator[str]:
    """Write Poetry's dependencies as pip does."""
    for name, entries in dependencies.items():
        for entry in entries if isinstance(entries, list) else [entries]:
            yield _from_poetry(name, PoetryEntry(entry) if isinstance(entry, str) else entry)


def _from_poetry(name: str, entry: PoetryEntry) -> str:
    if not entry.version:
        return f"{name} @ file:."
    pythons = re.findall(r"([<>=!]+)([\d.]+)", _poetry_range(entry.python))
    markers = [*filter(None, [entry.markers]), *(f"python_version {sign} '{version}'" for sign, version in pythons)]
    marker = f"; ({') and ('.join(markers)})" if markers else ""
    extras = f"[{','.join(entry.extras)}]" if entry.extras else ""
    return f"{name}{extras}{_poetry_range(entry.version)}{marker}"


def _poetry_range(text: str) -> str:
    """Poetry's `^1.2`, `~1.2` and bare `1.2` as pip writes them."""
    text = text.replace(" ", "")
    if match := re.fullmatch(r"([\^~])(\d{1,9}(?:\.\d{1,9}){0,3})(?:\+[\w.]+|(?:a|b|rc)\d+)?", text):
        parts = match[2].split(".")
        fixed = 2 if match[1] == "~" else next((at for at, part in enumerate(parts, 1) if int(part)), len(parts))
        return f">={match[2]},=={'.'.join(parts[:fixed])}.*"
    if text == "*":
        return ""
    return f"=={text}" if text[:1].isdigit() else text
