"""Reads where uv takes an environment's packages from: its indexes, its cooldown and `[tool.uv.sources]`."""

import os
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from crosspin.errors import BadInput
from crosspin.locking.cooldown import by_package
from crosspin.locking.installer import Installer
from crosspin.locking.settings import COOLDOWN_KEYS, Table, allowed_settings, allowed_variables, project_tables
from crosspin.locking.sources import INDEX_VARIABLES, declared_indexes, emitted_locations
from crosspin.locking.supply import Supply, located
from crosspin.locking.uv import Uv

_INDEX_SETTINGS = ("index-url", "extra-index-url", "no-index")


class _Tie(msgspec.Struct):
    index: str = ""
    marker: str = ""


def uv_supply(folder: Path, installer: Installer) -> Supply:
    cooldown_keys = COOLDOWN_KEYS if installer.name == "uv" else frozenset()
    read = allowed_settings(folder, cooldown_keys)
    declared = declared_indexes(read)
    indexes, links = emitted_locations(Uv(folder), declared)
    for_pip = read.get("pip", {})
    settings = read | for_pip | {"exclude-newer-package": by_package(read) | by_package(for_pip)}
    if cooldown_keys and (cooldown := os.environ.get("UV_EXCLUDE_NEWER")):
        settings["exclude-newer"] = cooldown
    if strategy := os.environ.get("UV_INDEX_STRATEGY"):
        settings["index-strategy"] = strategy
    declares_one = any(not index.get("explicit") or index.get("default") for index in declared)
    restated = (*_INDEX_SETTINGS, "index", "find-links", "pip")
    moved = (*INDEX_VARIABLES, "UV_DEFAULT_INDEX_IS_PROXY", "UV_FIND_LINKS", "UV_INDEX_STRATEGY")
    return Supply(
        settings={key: value for key, value in settings.items() if key not in restated},
        environment={name: value for name, value in allowed_variables(os.environ).items() if name not in moved},
        indexes=[_located(index, folder) for index in indexes],
        links=[located(link, folder) for link in links],
        has_own_index=declares_one or any(map(settings.get, _INDEX_SETTINGS)),
        ties=_ties(folder, installer, project_tables(folder, cooldown_keys)),
    )


def _located(index: Table, folder: Path) -> Table:
    return index | {"url": located(index["url"], folder)}


def _ties(folder: Path, installer: Installer, projects: list[Table]) -> dict[str, list[Table]]:
    declared = declared_indexes({"index": [index for project in projects for index in project.get("index", [])]})
    named = {index.get("name"): index for index in reversed(declared)}
    ties = {}
    for project in reversed(projects):
        try:
            sources = msgspec.convert(project.get("sources", {}), dict[str, _Tie | list[_Tie]])
        except msgspec.ValidationError as error:
            raise BadInput(f"pyproject.toml: [tool.uv.sources]: {error}") from None
        for package, given in sources.items():
            choices = given if isinstance(given, list) else [given]
            names = [tie.index for tie in choices if tie.index and installer.meets(tie.marker)]
            if not named.keys() >= set(names):
                raise BadInput(f"pyproject.toml: [tool.uv.sources] ties {package} to an index that is not declared")
            ties[str(canonicalize_name(package))] = [_located(named[name], folder) for name in names]
    return {package: indexes for package, indexes in ties.items() if indexes}
