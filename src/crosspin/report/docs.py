"""Writes the compatibility page and the heat map into a project's docs."""

from collections.abc import Sequence
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.report.page import render_page
from crosspin.report.pictures import render_heatmap
from crosspin.report.table import Table
from crosspin.utils.files import write_atomically

PAGE = "docs/compatibility.md"
HEATMAP = "docs/heatmap.svg"
_STAMP = "<!-- Written by `crosspin report` from reports/accepted. Edits here are lost. -->"


def write_tables(tables: Sequence[Table], root: Path) -> list[Path]:
    contents = {root / PAGE: render_page(tables), root / HEATMAP: render_heatmap(tables[0])}
    for path in contents:
        if path.exists() and _STAMP.encode() not in path.read_bytes():
            raise BadInput(f"{path}: was not written by crosspin, and would be replaced; rename it first")
    for path, content in contents.items():
        write_atomically(path, f"{content}\n{_STAMP}\n".encode())
    return list(contents)
