"""Keeps the table and a badge between two markers in a project's README or docs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from crosspin.errors import BadInput
from crosspin.report.markup import text
from crosspin.report.page import render_table
from crosspin.report.pictures import render_badge
from crosspin.report.table import Table
from crosspin.utils.files import write_atomically
from crosspin.utils.markers import BLOCK, END, START

BADGE = "docs/compatibility-badge.svg"
_STAMP = b"<!-- Written by `crosspin report`. -->\n"
_FENCE = re.compile(rb"(?m)^ *(?:```|~~~)")


def marked_pages(root: Path) -> list[Path]:
    pages = [*root.glob("*.md"), *root.glob("docs/**/*.md")]
    return sorted(page for page in pages if page.is_file() and _is_marked(page.read_bytes()))


def _is_marked(page: bytes) -> bool:
    """Tell whether a page has the markers, and none of them in a block of code, as an example."""
    starts = [block.start() for block in BLOCK.finditer(page)]
    return bool(starts) and not any(len(_FENCE.findall(page, 0, start)) % 2 for start in starts)


def embed(tables: Sequence[Table], root: Path, pages: Sequence[Path]) -> list[Path]:
    """Rewrite each page between its markers, or add them at its end. All else stays, byte for byte."""
    contents = {page: _with_block(page, tables, root) for page in pages}
    if pages and (root / BADGE).exists() and _STAMP.strip() not in (root / BADGE).read_bytes():
        raise BadInput(f"{BADGE}: was not written by crosspin, and would be replaced; rename it first")
    contents |= {root / BADGE: render_badge(tables[0]).encode() + _STAMP} if pages else {}
    for path, content in contents.items():
        write_atomically(path.resolve(), content)
    return list(contents)


def _with_block(page: Path, tables: Sequence[Table], root: Path) -> bytes:
    old = page.read_bytes() if page.exists() else b""
    if page.suffix.lower() != ".md" or b"\0" in old:
        raise BadInput(f"{page.name}: the table goes only into a Markdown file, saved as UTF-8")
    if not old.count(START.encode()) == old.count(END.encode()) == len(BLOCK.findall(old)):
        raise BadInput(f"{page.name}: needs {START} and then {END}, each on a line of its own")
    if BLOCK.search(old) and not _is_marked(old):
        raise BadInput(f"{page.name}: has the markers inside a block of code")
    badge = f"![Compatibility]({quote(Path(os.path.relpath(root / BADGE, page.parent)).as_posix())})"
    titles = (f"**{text(table.title)}**\n\n" if len(tables) > 1 else "" for table in tables)
    parts = (title + render_table(table) for title, table in zip(titles, tables, strict=True))
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    block = "\n\n".join([START, badge, *parts, END]).encode().replace(b"\n", newline)
    if BLOCK.search(old):
        return BLOCK.sub(lambda _: block, old)
    return old + newline * (0 if not old else 1 if old.endswith(b"\n") else 2) + block + newline
