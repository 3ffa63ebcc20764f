"""The indexes that uv asks, in its order, with what it takes to ask them as uv does."""

import os
import re
import sys
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from crosspin.locking.settings import Table, is_switched_on
from crosspin.locking.uv import Uv


@dataclass(frozen=True)
class Source:
    label: str  # for messages, which must not hold the URL
    url: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    passed_over: frozenset[int]  # the HTTP statuses after which uv goes on to the next index
    is_default: bool


@dataclass(frozen=True)
class Sources:
    ordered: list[Source]
    first_only: bool  # whether the first index that has a package hides the others
    is_offline: bool


def find_sources(uv: Uv) -> Sources:
    settings = uv.settings | uv.settings.get("pip", {})
    is_offline = is_switched_on("UV_OFFLINE") if "UV_OFFLINE" in os.environ else bool(settings.get("offline"))
    first_only = (os.environ.get("UV_INDEX_STRATEGY") or settings.get("index-strategy", "first-index")) == "first-index"
    # uv gives the order, but also lists explicit indexes, and leaves out the names.
    emitted = uv("pip", "compile", "-", "--no-header", "--emit-index-url", f"--python={sys.executable}")
    options = [line.split(maxsplit=1) for line in emitted.splitlines() if line.startswith("--")]
    declared, ordered = _declared(uv.settings), []
    for wanted in ("--extra-index-url", "--index-url"):
        for url in (url for option, url in options if option == wanted):
            entries = [each for each in declared if _same(each["url"], url)] or [{}]
            if entry := next((each | {"url": url} for each in entries if not each.get("explicit")), None):
                ordered.append(_source(entry, uv, is_default=wanted == "--index-url", first_only=first_only))
    return Sources(ordered, first_only, is_offline)


def _declared(settings: Table) -> list[Table]:
    entries = []
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX_URL"):
        for text in os.environ.get(variable, "").split():
            named = re.fullmatch(r"([\w.-]+)=(.+)", text)
            entries.append({"name": named[1], "url": named[2]} if named else {"url": text})
    return [*entries, *settings.get("pip", {}).get("index", []), *settings.get("index", [])]


def _same(url: str, other: str) -> bool:
    return unquote(url).rstrip("/") == unquote(other).rstrip("/")


def _source(entry: Table, uv: Uv, *, is_default: bool, first_only: bool) -> Source:
    url, name = entry["url"], entry.get("name", "")
    if "://" not in url:
        url = (uv.folder / url).resolve().as_uri()
    label = "the default index" if is_default else "an extra index"
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', name.upper())}"
    login = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
    has_login = name and any(login) and not urlsplit(url).password  # one in the URL comes first
    return Source(
        label=f"the index {name}" if name else label,
        url=url,
        login=login if has_login else None,
        passed_over=frozenset({404, *_ignored_statuses(entry, first_only=first_only)}),
        is_default=is_default,
    )


def _ignored_statuses(entry: Table, *, first_only: bool) -> list[int]:
    if not first_only:
        return [401, 403]
    # PyTorch's indexes answer 403 for a package that they lack, and uv knows them by their host.
    is_pytorch = (urlsplit(entry["url"]).hostname or "").split(".")[-2:-1] == ["pytorch"]
    return list(entry.get("ignore-error-codes", [403] if is_pytorch else []))
