"""The static site: a box that answers, a page for each table, cell, architecture, error and pair, and the manual."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crosspin.answers.result_sets import ResultSet, by_kind
from crosspin.errors import BadInput
from crosspin.locking.store import LockStore
from crosspin.probes.catalogue import workaround_files
from crosspin.project import Project
from crosspin.report import exports, wording
from crosspin.report.pictures import render_badge, render_heatmap
from crosspin.report.site.architectures import ARCHITECTURES, architecture_pages
from crosspin.report.site.box import box_script
from crosspin.report.site.changes import Change, latest_changes
from crosspin.report.site.errors import ERRORS, KnownError, error_links, error_pages, known_errors
from crosspin.report.site.manual import manual_pages, manual_pictures
from crosspin.report.site.page import Page, page_of
from crosspin.report.site.pairs import PAIRS, pair_pages, pair_path
from crosspin.report.site.tables import CELLS, MAC, cell_pages, mark_styles, table_page, table_path
from crosspin.report.table import Table, version_tables
from crosspin.report.templating import render
from crosspin.specs.project_files import SITE_MARKER

_ASSETS = Path(__file__).parent.parent / "assets"
_DATA = "data"
_MENU = {
    "exports.html": "Exports",
    "errors.html": "Errors",
    "pairs.html": "Pairs",
    "tables.html": "Tables",
    "changes.html": "Changes",
    "README.html": "Manual",
}


def write_site(tables: Sequence[Table], root: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch)
        _write_all(built, _files(tables, root))
        for picture in manual_pictures(root):
            (built / "docs").mkdir(exist_ok=True)
            shutil.copyfile(picture, built / picture.relative_to(root))
        _publish(built, out)


def _files(tables: Sequence[Table], root: Path) -> Iterator[tuple[str, str]]:
    measured = {table.matrix.name: table.results for table in tables if table.is_first and table.results}
    known = by_kind(ResultSet("", measured))
    errors, grids = known_errors(known), version_tables(tables)
    changes = latest_changes(tables, {table.slug: _path(table, grids) for table in tables})
    pages = [*_result_pages(tables, errors, Project(root)), *manual_pages(root)]
    menu = {
        path: name for path, name in _MENU.items() if path == "changes.html" or any(path == each.path for each in pages)
    }
    front = page_of("front.html", "index.html", "Which versions work together?", tables=tables, grids=grids, menu=menu)
    for page in (front, _changes_page(changes), *pages):
        yield page.path, render("page.html", page=page, menu=menu)
    yield "feed.xml", render("feed.xml", changes=changes)
    yield "_static/answers.js", box_script(known, tables, errors, pages)
    yield from _data_and_styles(tables, grids)


def _path(table: Table, grids: Sequence[Table]) -> str:
    if table.matrix.is_pair:
        return pair_path(table)
    return table_path(table) if any(table is each for each in grids) else "exports.html"


def _changes_page(changes: Sequence[Change]) -> Page:
    return page_of("changes.html", "changes.html", "What changed lately", changes=changes)


def _result_pages(tables: Sequence[Table], errors: Sequence[KnownError], project: Project) -> Iterator[Page]:
    grids, links, on_mac = version_tables(tables), error_links(errors), LockStore(project.locks, MAC)
    yield from error_pages(errors)
    if of_exports := [table for table in tables if table.matrix.file.architectures]:
        yield from architecture_pages(of_exports, links)
    if of_pairs := [table for table in tables if table.matrix.is_pair]:
        yield from pair_pages(of_pairs, links)
    yield page_of("tables.html", "tables.html", "Tables", grids=grids, coverage=wording.coverage)
    tried = {name for table in tables for combined in table.workarounds for name in combined.split("+")}
    is_built_in = any(not (probe.test or probe.command) for table in tables for probe in table.matrix.file.probes)
    if names := sorted(name for name in workaround_files() if is_built_in or name in tried):
        yield page_of("workarounds.html", "workarounds.html", "Workarounds", "page", names=names)
    for table in grids:
        yield table_page(table)
        yield from cell_pages(table, on_mac.read(table.matrix.name))


def _data_and_styles(tables: Sequence[Table], grids: Sequence[Table]) -> Iterator[tuple[str, str]]:
    yield from ((f"_static/{path.name}", path.read_text(encoding="utf-8")) for path in _ASSETS.iterdir())
    yield "_static/marks.css", mark_styles()
    for name, chosen in (("results", tables), *((f"{_DATA}/{table.slug}", [table]) for table in tables)):
        yield f"{name}.json", exports.as_json(chosen)
        yield f"{name}.csv", exports.as_csv(chosen)
    for prefix, table in (("", grids[0]), *((f"{_DATA}/{table.slug}-", table) for table in grids)):
        yield f"{prefix}heatmap.svg", render_heatmap(table)
        yield f"{prefix}badge.svg", render_badge(table)
    yield ".nojekyll", ""  # or GitHub Pages leaves out `_static`
    yield SITE_MARKER, ""


def _write_all(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8", newline="")


def _publish(built: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out}: is not a folder")
    if (out / SITE_MARKER).exists():
        for folder in (ARCHITECTURES, CELLS, _DATA, ERRORS, PAIRS):
            shutil.rmtree(out / folder, ignore_errors=True)
    elif taken := next((out / each.name for each in built.iterdir() if (out / each.name).exists()), None):
        raise BadInput(f"{taken}: was not written by crosspin, and would be replaced; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    built.chmod(out.stat().st_mode)  # a temporary folder is private, and copying would make the site so
    shutil.copytree(built, out, dirs_exist_ok=True)
