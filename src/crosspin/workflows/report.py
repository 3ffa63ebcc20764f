"""Writes the accepted results as tables in `docs/`, or as a site."""

from collections.abc import Sequence
from pathlib import Path

from crosspin.report.docs import write_tables
from crosspin.report.embedded import embed
from crosspin.report.site import write_site
from crosspin.report.table import Table, read_tables, version_tables
from crosspin.utils.progress import Progress, Update
from crosspin.workflows.workspace import Workspace, open_workspace

_GITHUB_LIMIT = 500_000  # bytes of Markdown that GitHub renders


def report(root: Path, out: Path | None, progress: Progress, into: Sequence[Path] = ()) -> list[Path]:
    """Write the site to `out`, only the table `into` some pages, or else the docs. Returns the files to open."""
    workspace = open_workspace(root, progress=progress)
    tables = tables_of(workspace)
    shown = {result.name for table in tables for result in table.results}
    waiting = [each for each in workspace.store.all_latest() if each.matrix and each.name not in shown]
    if any(not each.stale and not each.has_unknown for each in workspace.staleness.mark(waiting)):
        progress(Update("Some cells have run but are not shown yet. `crosspin accept` adds them."))
    if into:
        return embed(version_tables(tables), workspace.project.root, [root / page for page in into])
    if out:
        write_site(tables, workspace.project.root, out)
        return [out / "index.html"]
    written = write_tables(tables, workspace.project.root)
    if written[0].stat().st_size > _GITHUB_LIMIT:
        progress(
            Update(f"{written[0]} may be too large for GitHub to show; `crosspin report --out DIR` writes a site.")
        )
    return written


def tables_of(workspace: Workspace) -> list[Table]:
    return read_tables(workspace.matrices, workspace.staleness, workspace.store, workspace.project.reports)
