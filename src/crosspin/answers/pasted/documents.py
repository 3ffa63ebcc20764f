"""Formats that are read whole: pyproject.toml, lock files in TOML, and the JSON lists of pip and conda."""

import re
from collections.abc import Sequence

import msgspec

from crosspin.answers.pasted.mentions import Mention, exact, from_requirement
from crosspin.utils.toml import parse_toml


class _Installed(msgspec.Struct):
    name: str
    version: str = ""


class _PoetryEntry(msgspec.Struct):
    version: str = ""
    markers: str = ""
    python: str = ""


class _Poetry(msgspec.Struct):
    dependencies: dict[str, str | _PoetryEntry | list[_PoetryEntry]] = {}


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)


class _Project(msgspec.Struct, rename="kebab"):
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Toml(msgspec.Struct, rename="kebab"):
    project: _Project = msgspec.field(default_factory=_Project)
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools = msgspec.field(default_factory=_Tools)
    package: list[_Installed] = []  # uv.lock and poetry.lock
    packages: list[_Installed] = []  # pylock.toml


def read_document(text: str) -> list[Mention]:
    """Nothing, if the text is none of these."""
    try:
        if re.match(r"\s*\[\s*\{", text):
            return _installed(msgspec.json.decode(text, type=list[_Installed]))
        toml = msgspec.convert(parse_toml(text), _Toml)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return []
    required = [mention for each in toml.project.dependencies for mention in from_requirement(each)]
    for name, entries in toml.tool.poetry.dependencies.items():
        for entry in entries if isinstance(entries, list) else [entries]:
            required += _from_poetry(name, _PoetryEntry(entry) if isinstance(entry, str) else entry)
    groups: list[Sequence[object]] = [*toml.project.optional_dependencies.values(), *toml.dependency_groups.values()]
    optional = [each for group in groups for item in group if isinstance(item, str) for each in from_requirement(item)]
    settled = {each.package for each in required if isinstance(each.version, str)}
    optional = [each for each in optional if each.package not in settled]
    return [*required, *optional, *_installed([*toml.package, *toml.packages])]


def _installed(packages: list[_Installed]) -> list[Mention]:
    return [mention for each in packages for mention in exact(each.name, each.version)]


def _from_poetry(name: str, entry: _PoetryEntry) -> list[Mention]:
    if not entry.version:
        return from_requirement(f"{name} @ file:.")
    pythons = re.findall(r"([<>=!]+)([\d.]+)", _poetry_range(entry.python))
    markers = [*filter(None, [entry.markers]), *(f"python_version {sign} '{version}'" for sign, version in pythons)]
    marker = f"; ({') and ('.join(markers)})" if markers else ""
    return from_requirement(f"{name}{_poetry_range(entry.version)}{marker}")


def _poetry_range(text: str) -> str:
    """Poetry's `^1.2`, `~1.2` and bare `1.2` as pip writes them."""
    text = text.replace(" ", "")
    if match := re.fullmatch(r"([\^~])(\d{1,9}(?:\.\d{1,9}){0,3})", text):
        parts = match[2].split(".")
        fixed = 2 if match[1] == "~" else next((at for at, part in enumerate(parts, 1) if int(part)), len(parts))
        return f">={match[2]},=={'.'.join(parts[:fixed])}.*"
    if text == "*":
        return ""
    return f"=={text}" if text[:1].isdigit() else text
