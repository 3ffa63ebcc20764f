"""Writes the compatibility page and the heat map into a project's docs."""

from collections.abc import Sequence
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.report.embedded import embed, marked_pages
from crosspin.report.export_page import render_exports
from crosspin.report.page import render_page
from crosspin.report.pictures import render_heatmap
from crosspin.report.ranges_page import render_ranges
from crosspin.report.table import Table, version_tables
from crosspin.utils.files import write_atomically

PAGE = "docs/compatibility.md"
EXPORTS = "docs/exports.md"
RANGES = "docs/ranges.md"
HEATMAP = "docs/heatmap.svg"
_STAMP = "<!-- Written by `crosspin report` from reports/accepted. Edits here are lost. -->"


def write_tables(tables: Sequence[Table], root: Path) -> list[Path]:
    grids = version_tables(tables)
    contents = {root / PAGE: render_page(grids), root / HEATMAP: render_heatmap(grids[0])}
    if exports := [table for table in tables if table.matrix.file.architectures]:
        contents[root / EXPORTS] = render_exports(exports)
    if pairs := [table for table in tables if table.matrix.is_pair]:
        contents[root / RANGES] = render_ranges(pairs)
    for path in contents:
        if path.exists() and _STAMP.encode() not in path.read_bytes():
            raise BadInput(f"{path}: was not written by crosspin, and would be replaced; rename it first")
    for path, content in contents.items():
        write_atomically(path, f"{content}\n{_STAMP}\n".encode())
    return [*contents, *embed(grids, root, marked_pages(root))]
