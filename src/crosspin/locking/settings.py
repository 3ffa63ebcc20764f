"""The part of the user's uv settings that applies: where packages and Pythons come from, and how they are kept.

All else is dropped, since it could change what a lock holds or what is installed. docs/settings.md has the lists.
"""

import os
import re
import sys
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from crosspin.errors import BadInput
from crosspin.utils.files import read_text
from crosspin.utils.toml import parse_toml

Table = dict[str, Any]
MAX_BYTES = 10_000_000

_VARIABLES = re.compile(
    r"""UV_(
        INDEX(_\w+)? | DEFAULT_INDEX(_IS_PROXY)? | EXTRA_INDEX_URL | PROXY_INDEX(_\w+)? | FIND_LINKS
      | KEYRING_PROVIDER | CREDENTIALS_DIR | (AZURE|GCS|S3)_ENDPOINT_URL
      | HTTP_\w+ | REQUEST_TIMEOUT | OFFLINE | NATIVE_TLS | SYSTEM_CERTS | INSECURE_HOST | CONCURRENT_\w+
      | CACHE_DIR | NO_CACHE | LOCK_TIMEOUT | LINK_MODE
      | (NO_)?MANAGED_PYTHON | ASTRAL_MIRROR_URL
      | PYTHON_(DOWNLOADS|DOWNLOADS_JSON_URL|INSTALL_DIR|INSTALL_MIRROR|CACHE_DIR|PREFERENCE|SEARCH_PATH)
    )""",
    re.VERBOSE,
)
_PIP_KEYS = {
    *("index", "index-url", "extra-index-url", "no-index", "find-links", "index-strategy"),
    *("keyring-provider", "link-mode"),
}
_KEYS = {
    *_PIP_KEYS,
    *("offline", "native-tls", "system-certs", "allow-insecure-host", "http-proxy", "https-proxy", "no-proxy"),
    *("concurrent-downloads", "concurrent-builds", "concurrent-installs", "cache-dir", "no-cache"),
    *("python-preference", "python-downloads", "python-install-mirror", "python-downloads-json-url"),
}
_INDEX_KEYS = {
    *("name", "url", "default", "explicit", "format", "artifact-base-url"),
    *("authenticate", "ignore-error-codes", "cache-control"),
}
COOLDOWN_KEYS = frozenset({"exclude-newer", "exclude-newer-package"})


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "t", "yes", "y", "on")


def allowed_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if _VARIABLES.fullmatch(name) or not name.startswith(("UV_", "VIRTUAL_ENV"))
    }


def allowed_settings(folder: Path, also: Set[str] = frozenset()) -> Table:
    """What uv would read from files in `folder`, as one table that means the same from any place.

    The keys `also` are let through too, at any level.
    """
    merged: Table = {}
    for path in _files(folder):
        merged = _merge(merged, _allowed(_read(path) or {}, _KEYS, path.parent, also))
    return merged


def project_tables(folder: Path, also: Set[str]) -> list[Table]:
    """`sources` and `index` of the project and then of its workspace, which uv reads whatever other files there are."""
    roots = dict.fromkeys([*project_folders(folder)[:1], _workspace_root(folder.absolute())])
    paths = [root / "pyproject.toml" for root in roots]
    return [_allowed(_read(path) or {}, {"sources", "index"}, path.parent, also) for path in paths if path.is_file()]


def project_folders(folder: Path) -> list[Path]:
    """The folders at or above `folder` that have a pyproject.toml, the nearest first."""
    start = folder.absolute()
    return [parent for parent in (start, *start.parents) if (parent / "pyproject.toml").is_file()]


def spelled(key: str) -> str:
    """A setting's name as its tool's manual spells it."""
    return key.lower().replace("_", "-")


def read_toml(path: Path) -> Table:
    try:
        return parse_toml(read_text(path, MAX_BYTES))
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None


def _files(folder: Path) -> list[Path]:
    """In uv's order of priority."""
    if given := os.environ.get("UV_CONFIG_FILE"):
        return [(folder / given).absolute()]
    if is_switched_on("UV_NO_CONFIG"):
        return []
    if sys.platform == "win32":
        user, system = os.environ.get("APPDATA", ""), [os.environ.get("PROGRAMDATA", "")]
    else:
        user = os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config")
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    if is_switched_on("UV_NO_SYSTEM_CONFIG"):
        system = []
    return [*_project_file(folder.absolute()), *_first_file([user]), *_first_file(system)]


def _first_file(folders: list[str]) -> list[Path]:
    paths = [Path(folder, "uv", "uv.toml") for folder in folders if folder]
    return [path for path in paths if path.is_file()][:1]


def _project_file(folder: Path) -> list[Path]:
    start = _workspace_root(folder)
    for parent in (start, *start.parents):
        for path in (parent / "uv.toml", parent / "pyproject.toml"):
            if path.is_file() and _read(path) is not None:
                return [path]
    return []


def _workspace_root(folder: Path) -> Path:
    """A member of a uv workspace has the settings of the workspace's root."""
    projects = project_folders(folder)
    if len(projects) < 2:
        return folder
    member, root = projects[:2]
    match _read(root / "pyproject.toml"):
        case {"workspace": dict(workspace)}:
            path = member.relative_to(root)
            if _matches(path, workspace.get("members")) and not _matches(path, workspace.get("exclude")):
                return root
    return folder


def _matches(path: Path, patterns: object) -> bool:
    return isinstance(patterns, list) and any(Path("/", path).match(f"/{pattern}") for pattern in patterns)


def _read(path: Path) -> Table | None:
    """None for a pyproject.toml that says nothing to uv."""
    if path.name != "pyproject.toml":
        return read_toml(path)
    if not re.search(r"\buv\b", read_text(path, MAX_BYTES)):  # a fault in it is then another tool's business
        return None
    match read_toml(path):
        case {"tool": {"uv": dict(table)}}:
            return table
    return None


def _allowed(table: Table, keys: set[str], folder: Path, also: Set[str]) -> Table:
    kept = {spelled(key): value for key, value in table.items() if spelled(key) in {*keys, *also}}
    for key in kept.keys() & {"url", "index-url", "extra-index-url", "find-links"}:
        kept[key] = _anchored(kept[key], folder)
    if "index" in kept:
        if not isinstance(kept["index"], list) or not all(isinstance(index, dict) for index in kept["index"]):
            raise BadInput(f"{folder}: in uv's settings, `index` must be a list of tables")
        kept["index"] = [_allowed(index, _INDEX_KEYS, folder, also) for index in kept["index"]]
        if not all(
            isinstance(index.get("url"), str) and isinstance(index.get("name", ""), str) for index in kept["index"]
        ):
            raise BadInput(f"{folder}: in uv's settings, each `index` needs a `url`, and any `name`, as text")
    if keys is _KEYS and isinstance(table.get("pip"), dict):
        kept["pip"] = _allowed(table["pip"], _PIP_KEYS, folder, also)
    return kept


def _anchored(location: object, folder: Path) -> object:
    """uv reads an index's relative path from the folder of the file that gives it."""
    if isinstance(location, list):
        return [_anchored(each, folder) for each in location]
    if isinstance(location, str) and not re.match(r"[a-z+]{2,}:", location, re.IGNORECASE):
        return str(folder / location)
    return location


def _merge(first: Table, second: Table) -> Table:
    """As uv does: lists are joined, and otherwise the first wins."""
    merged = second | first
    for key in first.keys() & second.keys():
        if isinstance(first[key], list) and isinstance(second[key], list):
            merged[key] = first[key] + second[key]
        elif isinstance(first[key], dict) and isinstance(second[key], dict):
            merged[key] = _merge(first[key], second[key])
    return {key: value for key, value in merged.items() if value != {}}
