import re
from pathlib import Path

from crosspin.report.export_page import render_exports
from crosspin.report.page import render_page
from crosspin.report.table import version_tables
from crosspin.workflows.report import tables_of
from crosspin.workflows.workspace import open_workspace

ROOT = Path(__file__).parents[2]


def test_the_committed_page_is_what_the_accepted_results_give():
    tables = version_tables(tables_of(open_workspace(ROOT, "linux-x86_64")))
    page = render_page(tables)
    assert all(entry.versions == entry.result.axes for table in tables for entry in table.entries if entry.result)
    assert (ROOT / "docs/compatibility.md").read_text(encoding="utf-8").startswith(page)
    assert set(re.findall(r'href="#([\w-]+)', page)) <= set(re.findall(r'<a id="([\w-]+)"', page))
    assert len(page.encode()) < 500_000


def test_cells_that_were_not_run_say_so_and_a_users_page_is_kept(project, crosspin):
    crosspin("report", status=0)
    assert "6 not yet run" in (project.root / "docs/compatibility.md").read_text()
    project.write("docs/compatibility.md", "mine")
    crosspin("report", status=2)
    assert (project.root / "docs/compatibility.md").read_text() == "mine"


def test_the_committed_page_of_exports_is_what_the_accepted_results_give():
    tables = tables_of(open_workspace(ROOT, "linux-x86_64"))
    page = render_exports([table for table in tables if table.matrix.file.architectures])
    assert (ROOT / "docs/exports.md").read_text(encoding="utf-8").startswith(page)
    assert re.search(r"\|4.40.2 to 5.3.0: ✅<br>5.4.0 to 5.8.1: 🛑 <sup>\d+</sup><br>5.9.0 to [\d.]+: ✅\|", page)
