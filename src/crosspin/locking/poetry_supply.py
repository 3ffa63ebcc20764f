"""Reads where Poetry takes an environment's packages from: its sources, their logins and its cooldown."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from packaging.utils import canonicalize_name

from crosspin.errors import BadInput
from crosspin.locking.installer import Installer
from crosspin.locking.settings import Table, project_folders, read_toml, spelled
from crosspin.locking.supply import Supply, located, with_login

_PUBLIC = "pypi"
_RANKS = {"default": 0, "primary": 1, "secondary": 3, "supplemental": 4, "explicit": 5}
_PUBLIC_RANK = 2  # after the private sources that Poetry asks along with it


class _Source(msgspec.Struct):
    name: str
    url: str = ""
    priority: str = "primary"


class _Dependency(msgspec.Struct):
    source: str = ""
    markers: str = ""
    platform: str = ""


class _Group(msgspec.Struct):
    dependencies: dict[str, str | _Dependency | list[str | _Dependency]] = {}


class _Project(_Group, rename="kebab"):
    source: list[_Source] = []
    group: dict[str, _Group] = {}
    dev_dependencies: dict[str, str | _Dependency | list[str | _Dependency]] = {}


class _Config:
    """Poetry's settings, from its variables, the project's poetry.toml and the user's files, in that order."""

    def __init__(self, project: Path) -> None:
        user = Path(os.environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_path("pypoetry"))
        paths = [project / "poetry.toml", user / "auth.toml", user / "config.toml"]
        self._tables = [read_toml(path) for path in paths if path.is_file()]

    def get(self, *keys: str) -> Any:
        values: list[Any] = self._tables
        for key in keys:
            tables = [value for value in values if isinstance(value, dict)]
            values = [value for table in tables for name, value in table.items() if spelled(name) == spelled(key)]
        return os.environ.get("_".join(["POETRY", *keys]).upper().replace("-", "_"), values[0] if values else "")

    def names(self, *keys: str) -> list[str]:
        value = self.get(*keys)
        return re.findall(r"[^\s,]+", " ".join(map(str, value)) if isinstance(value, list) else str(value))


def with_poetry(supply: Supply, folder: Path, installer: Installer) -> Supply:
    """Put Poetry's settings over `supply`, whose indexes stand for the public one."""
    root = next(iter(project_folders(folder)), folder)
    project, config = _project(root / "pyproject.toml"), _Config(root)
    sources = {source.name.lower(): source for source in project.source}
    if not any(_rank(source) < _PUBLIC_RANK for source in project.source):
        sources.setdefault(_PUBLIC, _Source(_PUBLIC))
    exempt = {name.lower().rstrip("/") for name in config.names("solver", "min-release-age-exclude-source")}
    indexes = {}
    for name, source in sources.items():
        own = {"exclude-newer": False} if exempt & {name, source.url.lower().rstrip("/")} else {}
        entries = supply.indexes if name == _PUBLIC else [_index(source, config, root)]
        indexes[name] = [entry | own for entry in entries]
    asked = [name for name in sources if _rank(sources[name]) < _RANKS["explicit"]]
    asked.sort(key=lambda name: _rank(sources[name]))
    ties = {}
    for package, names in _tied_sources(project, installer).items():
        if not indexes.keys() >= set(names):
            raise BadInput(f"{root / 'pyproject.toml'}: the source of {package} is not declared")
        ties[package] = [index for name in names for index in indexes[name]]
    return replace(
        supply,
        settings=supply.settings | _cooldown(config) | ({"index-strategy": "first-index"} if project.source else {}),
        indexes=[index for name in asked for index in indexes[name]],
        links=supply.links if _PUBLIC in asked else [],
        ties=supply.ties | ties,
    )


def _project(path: Path) -> _Project:
    match read_toml(path) if path.is_file() else {}:
        case {"tool": {"poetry": table}}:
            try:
                return msgspec.convert(table, _Project)
            except msgspec.ValidationError as error:
                raise BadInput(f"{path}: [tool.poetry]: {error}") from None
    return _Project()


def _rank(source: _Source) -> int:
    if (rank := _RANKS.get(source.priority.lower())) is None:
        raise BadInput(f"pyproject.toml: the priority of the source {source.name} is none of {', '.join(_RANKS)}")
    return max(rank, _PUBLIC_RANK) if source.name.lower() == _PUBLIC else rank


def _index(source: _Source, config: _Config, root: Path) -> Table:
    if not source.url:
        raise BadInput(f"{root / 'pyproject.toml'}: the source {source.name} has no url")
    user, password = (str(config.get("http-basic", source.name, key)) for key in ("username", "password"))
    url = with_login(located(source.url, root), (user, password) if user or password else None)
    return {"name": source.name, "url": url, "format": "flat" if url.endswith((".htm", ".html")) else "simple"}


def _tied_sources(project: _Project, installer: Installer) -> dict[str, list[str]]:
    ties: dict[str, list[str]] = {}
    groups = [group.dependencies for group in project.group.values()]
    for dependencies in (project.dependencies, project.dev_dependencies, *groups):
        for package, given in dependencies.items():
            for choice in given if isinstance(given, list) else [given]:
                if isinstance(choice, _Dependency) and choice.source and _applies(choice, installer):
                    ties.setdefault(canonicalize_name(package), []).append(choice.source.lower())
    return ties


def _applies(dependency: _Dependency, installer: Installer) -> bool:
    platform = dependency.platform and f"sys_platform == {dependency.platform!r}"
    # Which extras the user chose is not known, and a tie that is dropped would open the public index.
    return installer.meets(platform) and ("extra" in dependency.markers or installer.meets(dependency.markers))


def _cooldown(config: _Config) -> Table:
    days = str(config.get("solver", "min-release-age") or 0)
    if not re.fullmatch(r"[0-9]{1,5}", days):
        raise BadInput("Poetry's `solver.min-release-age` must be a number of days")
    exempt = dict.fromkeys(config.names("solver", "min-release-age-exclude"), False)
    return {"exclude-newer": f"{days} days", "exclude-newer-package": exempt} if int(days) else {}
