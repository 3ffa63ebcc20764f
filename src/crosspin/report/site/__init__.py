"""The static site: a box that answers, and a page for each table, cell, architecture, error and pair."""

import html
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from crosspin.answers.error_lookup import known_errors
from crosspin.answers.result_sets import ResultSet, by_kind
from crosspin.errors import BadInput
from crosspin.locking.store import LockStore
from crosspin.probes.catalogue import workaround_files
from crosspin.project import Project
from crosspin.report import exports, wording
from crosspin.report.pictures import render_badge, render_heatmap
from crosspin.report.site.architectures import ARCHITECTURES, architecture_pages
from crosspin.report.site.box import box_script
from crosspin.report.site.changes import all_changes
from crosspin.report.site.errors import ERRORS, ErrorLinks, error_links, error_pages
from crosspin.report.site.front import front_page
from crosspin.report.site.page import CELLS, DATA, Link, Page, csv_path, page_of
from crosspin.report.site.pairs import PAIRS, pair_pages, pair_path
from crosspin.report.site.tables import MAC, cell_pages, mark_styles, table_page, table_path
from crosspin.report.site.third_axis import third_axis
from crosspin.report.table import Table, version_tables
from crosspin.report.templating import render
from crosspin.specs.project_files import SITE_MARKER

_ASSETS = Path(__file__).parent.parent / "assets"
_IN_FEED = 50  # changes
_MENU = {
    "exports.html": "Exports",
    "errors.html": "Errors",
    "pairs.html": "Pairs",
    "tables.html": "Tables",
    "changes.html": "Changes",
}


class _ManualPage(msgspec.Struct):
    title: str
    location: str


class _ManualIndex(msgspec.Struct):
    docs: list[_ManualPage]


def write_site(tables: Sequence[Table], root: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _write_all(Path(scratch), _files(tables, Project(root), _manual(out)))
        _publish(Path(scratch), out)


def _manual(out: Path) -> list[Link]:
    """List the pages and sections of a manual that MkDocs has built into the site's folder `manual`."""
    try:
        index = msgspec.json.decode((out / "manual/search/search_index.json").read_bytes(), type=_ManualIndex)
    except (OSError, msgspec.DecodeError):
        return []
    return [
        Link(html.unescape(re.sub("<[^>]*>", "", page.title)), f"manual/{page.location}", "manual", page.location)
        for page in index.docs
    ]


def _files(tables: Sequence[Table], project: Project, manual: Sequence[Link]) -> Iterator[tuple[str, str]]:
    measured = {table.matrix.name: table.results for table in tables if table.is_first and table.results}
    known, grids = by_kind(ResultSet("", measured)), version_tables(tables)
    errors = {error: error.explain() for error in known_errors(known)}
    paths, links = {table.slug: _path(table, grids) for table in tables}, error_links(errors)
    changes = all_changes(tables, paths)
    pages = [*error_pages(errors, tables), *_result_pages(tables, known, links, paths, project)]
    words = "new nightly broke regression"
    pages.append(
        page_of("changes.html", "changes.html", "Changes", "page", words=words, changes=changes, link_of=links)
    )
    menu = {path: name for path, name in _MENU.items() if any(path == page.path for page in pages)}
    menu |= {"manual/index.html": "Manual"} if manual else {}
    pages.append(front_page(tables, grids, menu))
    repository = os.environ.get("CROSSPIN_REPOSITORY", "")
    for page in pages:
        yield page.path, render("page.html", page=page, menu=menu, repository=repository)
    yield "feed.xml", render("feed.xml", changes=changes[:_IN_FEED])
    yield (
        "_static/answers.js",
        box_script(known, tables, errors, [*(link for page in pages for link in page.links), *manual]),
    )
    yield from _data_and_styles(tables, grids, {path: text for page in pages for path, text in page.downloads.items()})


def _path(table: Table, grids: Sequence[Table]) -> str:
    if any(table is grid for grid in grids):
        return table_path(table)
    if table.matrix.is_pair:
        return pair_path(table) if any(result.ran for result in table.results) else "pairs.html"
    return "exports.html"


def _result_pages(
    tables: Sequence[Table], known: ResultSet, links: ErrorLinks, paths: Mapping[str, str], project: Project
) -> Iterator[Page]:
    if of_exports := [table for table in tables if table.matrix.file.architectures]:
        yield from architecture_pages(of_exports, links)
    if of_pairs := [table for table in tables if table.matrix.is_pair]:
        yield from pair_pages(of_pairs, links)
    yield page_of("tables.html", "tables.html", "Tables", grids=version_tables(tables), coverage=wording.coverage)
    tried = {name for table in tables for combined in table.workarounds for name in combined.split("+")}
    is_built_in = any(not (probe.test or probe.command) for table in tables for probe in table.matrix.file.probes)
    if names := sorted(name for name in workaround_files() if is_built_in or name in tried):
        yield page_of("workarounds.html", "workarounds.html", "Workarounds", "page", words=" ".join(names), names=names)
    on_mac = LockStore(project.locks, MAC)
    for table in tables:
        third = third_axis(table, known.pairs)
        if paths[table.slug] == table_path(table):
            yield table_page(table, third)
        yield from cell_pages(table, paths[table.slug], on_mac.read(table.matrix.name), third)


def _data_and_styles(
    tables: Sequence[Table], grids: Sequence[Table], downloads: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    yield from ((f"_static/{path.name}", path.read_text(encoding="utf-8")) for path in _ASSETS.iterdir())
    yield "_static/marks.css", mark_styles()
    yield from downloads.items()
    rows = {table.slug: exports.entry_rows(table, [*table.entries, *table.searched]) for table in tables}
    yield "results.json", exports.as_json(tables)
    yield "results.csv", exports.as_csv(row for found in rows.values() for row in found if row.result)
    for table in tables:
        yield f"{DATA}/{table.slug}.json", exports.as_json([table])
        if csv_path(table.slug) not in downloads:
            yield csv_path(table.slug), exports.as_csv(rows[table.slug])
    for prefix, table in (("", grids[0]), *((f"{DATA}/{table.slug}-", table) for table in grids)):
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
        for folder in (ARCHITECTURES, CELLS, DATA, ERRORS, PAIRS):
            shutil.rmtree(out / folder, ignore_errors=True)
    elif taken := next((out / each.name for each in built.iterdir() if (out / each.name).exists()), None):
        raise BadInput(f"{taken}: was not written by crosspin, and would be replaced; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    built.chmod(out.stat().st_mode)  # a temporary folder is private, and copying would make the site so
    shutil.copytree(built, out, dirs_exist_ok=True)
