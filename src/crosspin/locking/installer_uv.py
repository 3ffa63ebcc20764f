"""Calls uv so that it takes packages from where an environment's own installer would."""

import functools
import html
import re
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from crosspin.locking.cooldown import NEVER, by_package, cutoff_of, tightened
from crosspin.locking.installer import Installer
from crosspin.locking.pages import Upload
from crosspin.locking.pip_supply import with_pip
from crosspin.locking.poetry_supply import with_poetry
from crosspin.locking.settings import Table
from crosspin.locking.sources import login_of
from crosspin.locking.supply import Supply, with_login
from crosspin.locking.uv import Uv, UvFailed
from crosspin.locking.uv_supply import uv_supply

_CUTOFF = "--exclude-newer="
_UNDATED = re.compile(r"`([\w.-]+?)-\d[^`]*` is missing an upload date")
_LACKING = re.compile(r"`([\w.-]+)` was found on .*but not at the requested version")
_LONG_AGO = "1970-01-01T00:00:00Z"


class InstallerUv(Uv):
    """uv has no setting that ties a package to an index, that joins two indexes for one, or that lets an
    undated file through a cooldown.

    Such a package gets a page in a temporary index that comes first. It links to the files that `listing` allows.
    """

    def __init__(self, folder: Path, installer: Installer, listing: Callable[[str], list[Upload]]) -> None:
        super().__init__(folder)
        self.installer, self._listing = installer, listing
        self.paged: set[str] = set()  # beside those that are tied to an index
        self.links: set[str] = set()  # folders of wheels that were built here

    @functools.cached_property
    def supply(self) -> Supply:
        supply = uv_supply(self.folder, self.installer)
        if self.installer.name == "pip" or not supply.has_own_index:
            supply = with_pip(supply, self.folder, self.installer)
        if self.installer.name == "poetry":
            supply = with_poetry(supply, self.folder, self.installer)
        if supply.ties:  # any other strategy would look past the temporary index
            supply.settings["index-strategy"] = "first-index"
        return supply

    def __call__(self, *arguments: str, **options: Any) -> str:
        limits = [cutoff_of(argument.removeprefix(_CUTOFF)) for argument in arguments if argument.startswith(_CUTOFF)]
        others = [argument for argument in arguments if not argument.startswith(_CUTOFF)]
        resolves = not {"install", "compile", "sync", "build"}.isdisjoint(arguments[:2])
        while True:
            paged = {*self.supply.ties, *self.paged} if resolves else set()
            with tempfile.TemporaryDirectory() as pages:  # private and short-lived, as a link may hold a password
                for package in paged:
                    _write_page(Path(pages, package), self._listing(package))
                settings = self._settings(Path(pages), paged, min([NEVER, *limits]))
                try:
                    return Uv(self.folder, settings, self.supply.environment)(*others, **options)
                except UvFailed as error:
                    named = set(map(canonicalize_name, _UNDATED.findall(error.output))) - paged
                    undated = {package for package in named if not all(file.time for file in self._listing(package))}
                    self.paged |= undated
                    for package in _LACKING.findall(error.output) if self._has_extras else ():
                        self._listing(canonicalize_name(package))  # which finds out if the extra index has only copies
                    if not resolves or self.paged <= paged:
                        raise

    @property
    def _has_extras(self) -> bool:
        return any(index.get("is-extra") for index in self.supply.indexes)

    def _settings(self, pages: Path, paged: Collection[str], limit: str) -> Table:
        supply = self.supply
        asked = [{"url": pages.as_uri()}, *supply.indexes] if paged else supply.indexes
        indexes = [_entry(index, default=place == len(asked)) for place, index in enumerate(asked, 1)]
        # uv takes the login for a file from the index that has the same host.
        tied = (index for choices in supply.ties.values() for index in choices)
        indexes += [_entry(index, explicit=True) | {"name": f"tied-{place}"} for place, index in enumerate(tied)]
        own = {
            "index": [tightened(index, limit) for index in indexes],
            "no-index": not asked,
            "find-links": [*supply.links, *self.links],
            "exclude-newer-package": by_package(supply.settings) | dict.fromkeys(paged, False),  # the listing did it
        }
        return tightened({"exclude-newer": False} | supply.settings | own, limit)


def _entry(index: Table, *, default: bool = False, explicit: bool = False) -> Table:
    """An index for uv's settings. Its login moves into the URL, so that its name need not be unique."""
    kept = {key: value for key, value in index.items() if key not in ("name", "is-extra")}
    return kept | {"url": with_login(index["url"], login_of(index)), "default": default, "explicit": explicit}


def _write_page(folder: Path, uploads: list[Upload]) -> None:
    links = []
    for upload in uploads:
        href = html.escape(f"{upload.url}#sha256={upload.sha256}" if upload.sha256 else upload.url)
        about = f'data-upload-time="{upload.time or _LONG_AGO}"' + (" data-yanked" if upload.yanked else "")
        about += f' data-requires-python="{html.escape(upload.requires_python)}"' if upload.requires_python else ""
        links.append(f'<a href="{href}" {about}>{html.escape(upload.filename)}</a>')
    folder.mkdir()
    (folder / "index.html").write_text("\n".join(["<!DOCTYPE html>", *links]), encoding="utf-8")
