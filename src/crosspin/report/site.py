"""The static site: Sphinx builds the manual and the tables' pages, and each cell gets a page of its own."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from crosspin.errors import BadInput, CrosspinError
from crosspin.project import Project
from crosspin.report import exports, site_pages
from crosspin.report.pictures import render_badge, render_heatmap
from crosspin.report.table import Table, read_tables
from crosspin.report.tables import PAGE
from crosspin.report.templating import render

_ASSETS = Path(__file__).parent / "assets"
_MARKER = ".crosspin-site"


def write_site(project: Project, out: Path) -> None:
    tables = read_tables(project)
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "built")
        _write_all(source, _sources(tables, _copy_manual(project.root, source)))
        _run_sphinx(source, built, Path(scratch, "doctrees"))
        for table in tables:
            _write_all(built, dict(site_pages.cell_pages(table, tables)))
        _write_all(
            built,
            {
                "results.json": exports.as_json(tables),
                "results.csv": exports.as_csv(tables),
                "heatmap.svg": render_heatmap(tables[0]),
                "badge.svg": render_badge(tables[0]),
                _MARKER: "",
            },
        )
        _publish(built, out)


def _copy_manual(root: Path, source: Path) -> list[str]:
    """Returns the pages' names. The tables' own pages stand in for the compatibility page."""
    pages = [path for path in (root / "README.md", *sorted((root / "docs").glob("*.md"))) if path.is_file()]
    pictures = [path for pattern in ("*.svg", "*.png", "*.jpg") for path in (root / "docs").glob(pattern)]
    (source / "docs").mkdir(parents=True)
    for path in (*pages, *pictures):
        shutil.copyfile(path, source / path.relative_to(root))
    (source / PAGE).write_text("---\norphan: true\n---\n# Compatibility\n\nSee [the tables](../index.rst).\n")
    return [path.relative_to(root).with_suffix("").as_posix() for path in pages if path != root / PAGE]


def _sources(tables: Sequence[Table], manual: list[str]) -> dict[str, str]:
    names = [site_pages.page_name(table, tables) for table in tables]
    sources = {"conf.py": (_ASSETS / "sphinx.txt").read_text(encoding="utf-8")}
    sources |= {f"static/{path.name}": path.read_text(encoding="utf-8") for path in _ASSETS.glob("site.*")}
    sources["static/marks.css"] = site_pages.mark_styles()
    for name, table in zip(names, tables, strict=True):
        sources[f"{name}.part"] = site_pages.table_page(table, tables)
        contents = {"Tables": ["self", *names[1:]], "Manual": manual} if table is tables[0] else {}
        title = "".join(
            each if each.isalnum() or each == " " else f"\\{each}" for each in " ".join(table.title.split())
        )
        sources[f"{name}.rst"] = render("page.rst", title=title, name=name, contents=contents)
    return sources


def _write_all(folder: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8", newline="")


def _run_sphinx(source: Path, built: Path, doctrees: Path) -> None:
    command = [sys.executable, "-m", "sphinx", "--quiet", f"--doctree-dir={doctrees}", str(source), str(built)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", cwd=source)
    if done.returncode:
        raise CrosspinError(f"Sphinx could not build the manual:\n{done.stderr[-1500:]}")


def _publish(built: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out}: is not a folder")
    if (out / _MARKER).exists():
        shutil.rmtree(out / site_pages.CELLS, ignore_errors=True)
    elif taken := next((out / each.name for each in built.iterdir() if (out / each.name).exists()), None):
        raise BadInput(f"{taken}: was not written by crosspin, and would be replaced; choose another folder")
    shutil.copytree(built, out, dirs_exist_ok=True)
