"""The static site: a page for each table, each cell and each page of the manual, and the data to download."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.report import exports, site_pages
from crosspin.report.manual import Page, manual_pages, manual_pictures
from crosspin.report.pictures import render_badge, render_heatmap
from crosspin.report.table import Table, version_tables
from crosspin.report.templating import render

_ASSETS = Path(__file__).parent / "assets"
_MARKER = ".crosspin-site"


def write_site(tables: Sequence[Table], root: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch)
        grids = version_tables(tables)
        _write_all(built, _pages(grids, manual_pages(root)))
        for table in grids:
            _write_all(built, site_pages.cell_pages(table, grids))
        _write_all(built, _data_and_styles(tables, grids[0]).items())
        for picture in manual_pictures(root):
            (built / "docs").mkdir(exist_ok=True)
            shutil.copyfile(picture, built / picture.relative_to(root))
        _publish(built, out)


def _pages(tables: Sequence[Table], manual: list[Page]) -> Iterator[tuple[str, str]]:
    of_tables = [
        Page(f"{site_pages.page_name(table, tables)}.html", table.title, site_pages.table_page(table, tables))
        for table in tables
    ]
    contents = {"Tables": of_tables, "Manual": manual}
    for page in (*of_tables, *manual):
        yield page.path, render("page.html", page=page, contents=contents, up="../" * page.path.count("/"))


def _data_and_styles(tables: Sequence[Table], pictured: Table) -> dict[str, str]:
    return {
        **{f"_static/{path.name}": path.read_text(encoding="utf-8") for path in _ASSETS.glob("site.*")},
        "_static/marks.css": site_pages.mark_styles(),
        "results.json": exports.as_json(tables),
        "results.csv": exports.as_csv(tables),
        "heatmap.svg": render_heatmap(pictured),
        "badge.svg": render_badge(pictured),
        ".nojekyll": "",  # or GitHub Pages leaves out `_static`
        _MARKER: "",
    }


def _write_all(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8", newline="")


def _publish(built: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out}: is not a folder")
    if (out / _MARKER).exists():
        shutil.rmtree(out / site_pages.CELLS, ignore_errors=True)
    elif taken := next((out / each.name for each in built.iterdir() if (out / each.name).exists()), None):
        raise BadInput(f"{taken}: was not written by crosspin, and would be replaced; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    built.chmod(out.stat().st_mode)  # a temporary folder is private, and copying would make the site so
    shutil.copytree(built, out, dirs_exist_ok=True)
