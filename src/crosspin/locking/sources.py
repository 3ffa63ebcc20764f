"""The indexes that uv asks, in its order, with what it takes to ask them as uv does."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crosspin.locking.settings import Table, is_switched_on
from crosspin.locking.supply import Supply, located
from crosspin.locking.uv import Uv

INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX_URL")


@dataclass(frozen=True, eq=False)
class Source:
    label: str  # for messages, which must not hold the URL
    url: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    passed_over: frozenset[int]  # the HTTP statuses after which uv goes on to the next index
    is_default: bool
    entry: Table = field(repr=False)  # as in uv's settings
    environment: Mapping[str, str] = field(repr=False)  # for proxies and certificates
    is_flat: bool = False  # one page or folder has the files of all packages

    @property
    def may_hold_copies(self) -> bool:
        return not self.is_default and (local_path(self.url) is not None or _is_pytorch(self.url))


@dataclass(frozen=True)
class Sources:
    ordered: list[Source]
    first_only: bool  # whether the first index that has a package hides the others
    is_offline: bool
    links: list[Source] = field(default_factory=list)  # find-links, which add to the indexes' files
    ties: dict[str, list[Source]] = field(default_factory=dict)


def find_sources(uv: Uv) -> Sources:
    settings = uv.settings | uv.settings.get("pip", {})
    first_only = (os.environ.get("UV_INDEX_STRATEGY") or settings.get("index-strategy", "first-index")) == "first-index"
    entries, _ = emitted_locations(uv, declared_indexes(uv.settings))
    entries = [entry | {"url": located(entry["url"], uv.folder)} for entry in entries]
    ordered = [_source(entry, os.environ, is_default=entry["default"], first_only=first_only) for entry in entries]
    return Sources(ordered, first_only, _is_offline(settings))


def supplied_sources(supply: Supply) -> Sources:
    """The sources of an environment's installer. A refusal is an outage with any strategy."""
    insecure = " ".join(supply.settings.get("allow-insecure-host", []))
    environment = {"UV_INSECURE_HOST": insecure} | supply.environment

    def source(entry: Table) -> Source:
        found = _source(entry, environment, is_default=entry.get("default", False), first_only=True)
        return replace(found, is_flat=entry.get("format") == "flat")

    return Sources(
        ordered=list(map(source, supply.indexes)),
        first_only=supply.settings.get("index-strategy", "first-index") == "first-index",
        is_offline=_is_offline(supply.settings),
        links=[replace(source({"url": url, "format": "flat"}), label="find-links") for url in supply.links],
        ties={package: list(map(source, entries)) for package, entries in supply.ties.items()},
    )


def emitted_locations(uv: Uv, declared: list[Table]) -> tuple[list[Table], list[str]]:
    """The indexes that uv asks, in its order, and its find-links."""
    # uv gives the order, but also lists explicit indexes, and leaves out the names.
    emitted = uv(
        "pip", "compile", "-", "--no-header", "--emit-index-url", "--emit-find-links", f"--python={sys.executable}"
    )
    options = [line.split(maxsplit=1) for line in emitted.splitlines() if line.startswith("--")]
    ordered = []
    for wanted in ("--extra-index-url", "--index-url"):
        for url in (url for option, url in options if option == wanted):
            entries = [entry for entry in declared if _same(entry["url"], url)] or [{}]
            asked = [entry for entry in entries if not entry.get("explicit")]
            ordered += [entry | {"url": url, "default": wanted == "--index-url"} for entry in asked[:1]]
    return ordered, [url for option, url in options if option == "--find-links"]


def declared_indexes(settings: Table) -> list[Table]:
    entries = []
    for variable in INDEX_VARIABLES:
        for text in os.environ.get(variable, "").split():
            named = re.fullmatch(r"([\w.-]+)=(.+)", text)
            entries.append({"name": named[1], "url": named[2]} if named else {"url": text})
    return [*entries, *settings.get("pip", {}).get("index", []), *settings.get("index", [])]


def login_of(entry: Table) -> tuple[str, str] | None:
    """The login in an index's URL, or else in the variables for its name. Either comes before .netrc."""
    url, name = urlsplit(entry["url"]), entry.get("name", "")
    if url.password:
        return unquote(url.username or ""), unquote(url.password)
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', name.upper())}"
    login = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
    return login if name and any(login) and url.netloc else None


def local_path(url: str) -> Path | None:
    if (parts := urlsplit(url)).scheme != "file":
        return None
    from urllib.request import url2pathname  # slow to import

    return Path(url2pathname(parts.path))


def _is_offline(settings: Table) -> bool:
    return is_switched_on("UV_OFFLINE") if "UV_OFFLINE" in os.environ else bool(settings.get("offline"))


def _same(url: str, other: str) -> bool:
    return unquote(url).rstrip("/") == unquote(other).rstrip("/")


def _source(entry: Table, environment: Mapping[str, str], *, is_default: bool, first_only: bool) -> Source:
    label = "the default index" if is_default else "an extra index"
    return Source(
        label=f"the index {entry['name']}" if entry.get("name") else label,
        url=entry["url"],
        login=login_of(entry),
        passed_over=frozenset({404, *_ignored_statuses(entry, first_only=first_only)}),
        is_default=is_default,
        entry=entry,
        environment=environment,
    )


def _ignored_statuses(entry: Table, *, first_only: bool) -> list[int]:
    if not first_only:
        return [401, 403]
    # PyTorch's indexes answer 403 for a package that they lack, and uv knows them by their host.
    return list(entry.get("ignore-error-codes", [403] if _is_pytorch(entry["url"]) else []))


def _is_pytorch(url: str) -> bool:
    return (urlsplit(url).hostname or "").split(".")[-2:-1] == ["pytorch"]
