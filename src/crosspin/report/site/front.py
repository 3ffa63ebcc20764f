"""The front page: the box, the picture, and a set of versions that works for each job."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from crosspin.answers.nearest import recommended
from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.versions import parsed
from crosspin.probes.libraries import libraries
from crosspin.report.site.architectures import ExportRun, export_runs
from crosspin.report.site.page import Link, Page, cell_path, page_of
from crosspin.report.table import Table
from crosspin.utils.text import count


class WorkingSet(NamedTuple):
    job: str
    command: str
    path: str  # of its run
    python: str
    remark: str = ""


def front_page(tables: Sequence[Table], grids: Sequence[Table], menu: Mapping[str, str]) -> Page:
    dates = sorted(result.date[:10] for table in tables for result in table.results if result.date)
    cutoff = max(table.matrix.file.cutoff for table in tables)[:10]
    sets = [*_for_tables(grids), *_for_exporters(tables)]
    title = "Which versions work together?"
    page = page_of("front.html", "index.html", title, grids=grids, menu=menu, dates=dates, cutoff=cutoff, sets=sets)
    words = " ".join(["latest newest today recommended", *(f"{found.job} {found.command}" for found in sets)])
    page.links.append(Link("Versions that work today", "index.html#today", "page", words))
    return page


def _for_tables(grids: Sequence[Table]) -> Iterator[WorkingSet]:
    """Give one for each job of the built-in tables or, in a project of one's own, for each table."""
    mains = {job.tables[0] for job in libraries().jobs if job.packages and job.tables}
    for table in [table for table in grids if table.matrix.name in mains] or grids:
        if cell := recommended(table.results):
            remark = f"It needs the workaround {cell.rescued_by[-1]}." if cell.rescued_by else ""
            yield WorkingSet(table.title, pip_command(pins_of(cell)), cell_path(table, cell.name), cell.python, remark)


def _for_exporters(tables: Sequence[Table]) -> Iterator[WorkingSet]:
    """Give, for each exporter, the cell of its newest transformers in which most architectures pass."""
    cells: dict[str, dict[str, list[ExportRun]]] = {}
    for by_route in export_runs([table for table in tables if table.matrix.file.architectures]).values():
        for route, run in ((route, run) for route, line in by_route.items() for run in line):
            if run.library == "transformers" and run.probe.status == "pass" and not run.export.quantizer:
                cells.setdefault(route, {}).setdefault(run.cell.name, []).append(run)
    for route, passes in sorted(cells.items()):
        runs = max(passes.values(), key=lambda runs: (parsed(runs[0].version), len(runs)))
        remark = f"{count(len(runs), 'architecture')} passed in that run."
        yield WorkingSet(f"Export with {route}", pip_command(runs[0].pins), runs[0].path, runs[0].cell.python, remark)
