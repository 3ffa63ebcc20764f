"""One page of the site, before it is put into the shared layout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from crosspin.report.marks import mark
from crosspin.report.table import Table
from crosspin.report.templating import render

CELLS, DATA = "cells", "data"


class Link(NamedTuple):
    """A place that the box can find."""

    title: str
    path: str
    kind: str
    words: str = ""  # that find it, beside those of its title


@dataclass(frozen=True)
class Page:
    path: str  # from the site's root
    title: str
    body: str  # HTML
    is_wide: bool = False
    links: list[Link] = field(default_factory=list)
    downloads: Mapping[str, str] = field(default_factory=dict)  # the content of each, by its path

    @property
    def up(self) -> str:
        return "../" * self.path.count("/")


def page_of(
    template: str, path: str, title: str, kind: str = "", *, words: str = "", is_wide: bool = False, **values: object
) -> Page:
    """Render a page. With a `kind`, the box can find it."""
    body = render(template, title=title, up="../" * path.count("/"), mark=mark, **values)
    return Page(path, title, body, is_wide, [Link(title, path, kind, words)] if kind else [])


def cell_path(table: Table, name: str) -> str:
    return f"{CELLS}/{table.slug}/{name}.html"


def csv_path(name: str) -> str:
    return f"{DATA}/{name}.csv"
