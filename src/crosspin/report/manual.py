"""A project's README and `docs/*.md`, as pages of the site."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

from crosspin.report.docs import PAGE

_MARKDOWN = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=4)
_PICTURES = ("*.svg", "*.png", "*.jpg")


@dataclass(frozen=True)
class Page:
    path: str  # from the site's root
    title: str
    body: str  # HTML


def manual_pages(root: Path) -> list[Page]:
    """The tables' own pages stand in for the compatibility page."""
    files = [root / "README.md", root / "CONTRIBUTING.md", *sorted((root / "docs").glob("*.md"))]
    return [_page(file, root) for file in files if file.is_file() and file != root / PAGE]


def manual_pictures(root: Path) -> list[Path]:
    return [path for pattern in _PICTURES for path in (root / "docs").glob(pattern)]


def _page(file: Path, root: Path) -> Page:
    name = file.relative_to(root)
    tokens = _MARKDOWN.parse(file.read_text(encoding="utf-8-sig", errors="replace"))
    for link in (child for token in tokens for child in token.children or () if child.type == "link_open"):
        _point_at_page(link, name.parent.as_posix())
    titles = (tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open")
    body = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return Page(name.with_suffix(".html").as_posix(), next(titles, file.stem), body)


def _point_at_page(link: Token, folder: str) -> None:
    url = urlsplit(str(link.attrs["href"]))
    if url.scheme or url.netloc or not url.path.endswith(".md"):
        return
    if posixpath.normpath(posixpath.join(folder, url.path)) == PAGE:
        link.attrs["href"] = posixpath.relpath("index.html", folder)
    else:
        link.attrs["href"] = url._replace(path=f"{url.path.removesuffix('.md')}.html").geturl()
