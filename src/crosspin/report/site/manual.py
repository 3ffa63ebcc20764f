"""A project's README and `docs/*.md`, as pages of the site."""

import posixpath
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

from crosspin.probes.catalogue import workaround_files
from crosspin.report import docs
from crosspin.report.site.page import Page

_MARKDOWN = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=4)
_STAND_INS = {docs.PAGE: "tables.html", docs.EXPORTS: "exports.html", docs.RANGES: "ranges.html"}
_PICTURES = ("*.svg", "*.png", "*.jpg")


def manual_pages(root: Path) -> list[Page]:
    """The site's own pages stand in for those that `crosspin report` writes."""
    files = [root / "README.md", root / "CONTRIBUTING.md", *sorted((root / "docs").glob("*.md"))]
    names = [file.relative_to(root).as_posix() for file in files if file.is_file()]
    texts = {name: (root / name).read_text(encoding="utf-8-sig", errors="replace") for name in names}
    return [from_markdown(name, text, names) for name, text in texts.items() if name not in _STAND_INS]


def manual_pictures(root: Path) -> list[Path]:
    return [path for pattern in _PICTURES for path in (root / "docs").glob(pattern)]


def from_markdown(name: str, text: str, others: Collection[str] = ()) -> Page:
    """`others` are the Markdown files that a link can lead to."""
    tokens = _MARKDOWN.parse(text)
    for link in (child for token in tokens for child in token.children or () if child.type == "link_open"):
        _point_at_page(link, posixpath.dirname(name) or ".", others)
    for table in (token for token in tokens if token.type == "table_open"):
        table.attrs["tabindex"] = "0"  # it may scroll sideways
    titles = (tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open")
    body = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return Page(f"{name.removesuffix('.md')}.html", next(titles, Path(name).stem), body, "manual")


def _point_at_page(link: Token, folder: str, others: Collection[str]) -> None:
    url = urlsplit(str(link.attrs["href"]))
    if url.scheme or url.netloc or not url.path:
        return
    target = posixpath.normpath(posixpath.join(folder, url.path))
    workaround = Path(target).stem.replace("_", "-")
    if target in _STAND_INS:
        page = "workarounds.html" if url.fragment == "workarounds" else _STAND_INS[target]
        link.attrs["href"] = posixpath.relpath(page, folder)
    elif target in others:
        link.attrs["href"] = url._replace(path=f"{url.path.removesuffix('.md')}.html").geturl()
    elif target.endswith(".py") and workaround in workaround_files():
        link.attrs["href"] = f"{posixpath.relpath('workarounds.html', folder)}#{workaround}"
    elif not any(Path(target).match(f"docs/{each}") for each in _PICTURES):
        del link.attrs["href"]  # the site does not have the project's other files
