"""Which model exports: all architectures by exporter, and a page for each."""

import functools
import itertools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from crosspin.answers.causes import plain_error
from crosspin.answers.pins import needs_of_all, pins_of, pip_command
from crosspin.answers.versions import parsed
from crosspin.probes.export import exporter_of
from crosspin.probes.export.script import DEFAULT_QUANTIZER, Script, scripted_exporters
from crosspin.probes.ids import Export, split_workarounds
from crosspin.probes.literals import CELL_SIDE
from crosspin.report.exports import Row, as_csv
from crosspin.report.marks import Mark, probe_mark, probe_rescuers, tally
from crosspin.report.site.errors import ErrorLinks
from crosspin.report.site.page import Link, Page, cell_path, csv_path, page_of
from crosspin.report.table import Table, export_sections
from crosspin.report.wording import span
from crosspin.results import verdict
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult

ARCHITECTURES = "architectures"


@dataclass(frozen=True)
class ExportRun:
    table: Table
    cell: CellResult
    probe: ProbeResult
    export: Export

    @property
    def path(self) -> str:
        return f"{cell_path(self.table, self.cell.name)}#{self.probe.probe}"

    @property
    def row(self) -> Row:
        return Row(self.table, self.pins, self.mark.label, self.cell, self.cell.name, self.probe)

    @property
    def library(self) -> str:
        return next(iter(self.cell.axes))

    @property
    def version(self) -> str:
        return self.cell.axes[self.library]

    @property
    def torch(self) -> str:
        return self.cell.versions["torch"]

    @property
    def workaround(self) -> str:
        return next(iter(probe_rescuers(self.cell, self.probe.probe)), "")

    @property
    def mark(self) -> Mark:
        return probe_mark(self.cell, self.probe)

    @property
    def works(self) -> bool:
        return self.probe.status == "pass" or bool(self.workaround)

    @property
    def remarks(self) -> list[str]:
        return list(filter(None, [verdict.describe(self.probe), *self.probe.notes]))

    @property
    def pins(self) -> dict[str, str]:
        return pins_of(self.cell, needs_of_all([self.probe.probe]))

    @property
    def script(self) -> str:
        """The script that converts a real model in this way. Empty where there is none."""
        export = self.export
        if not (self.library == "transformers" and export.exporter in scripted_exporters()):
            return ""
        pins = (*(f"{name}=={version}" for name, version in self.pins.items()), "pillow")
        return _script(export.exporter, export.quantizer or DEFAULT_QUANTIZER, self.workaround, pins, self.cell.python)

    @property
    def command(self) -> str:
        pins = [f"--pin={package}=={version}" for package, version in self.pins.items()]
        return shlex.join(["crosspin", "run", *pins, f"--probe={self.probe.id.with_workaround(self.workaround)}"])


class _Stretch(NamedTuple):
    """Neighbouring releases with one outcome."""

    releases: list[str]
    newest: ExportRun

    @property
    def span(self) -> str:
        return span(self.releases)


def _stretches(line: Sequence[ExportRun]) -> Iterator[_Stretch]:
    def outcome(run: ExportRun) -> object:
        return run.torch, run.mark, run.workaround, error_signature(run.probe.error), verdict.impact(run.probe)

    for _, group in itertools.groupby(line, outcome):
        runs = list(group)
        yield _Stretch(list(dict.fromkeys(run.version for run in runs)), runs[-1])


class _Grid(NamedTuple):
    heading: str
    routes: list[str]
    rows: dict[str, dict[str, ExportRun]]  # by architecture and route, the newest run


@functools.cache  # most architectures share one
def _script(exporter: str, quantizer: str, workaround: str, pins: Sequence[str], python: str) -> str:
    return Script(Export(exporter, "any", quantizer), tuple(split_workarounds(workaround))).text(pins, python)


def architecture_pages(tables: Sequence[Table], error_link: ErrorLinks) -> Iterator[Page]:
    runs = export_runs(tables)
    exporters = sorted({exporter for by_exporter in runs.values() for exporter in by_exporter})
    sources = {
        route: (CELL_SIDE / "exporters" / f"{route.partition('@')[0].replace('-', '_')}.py").read_text("utf-8")
        for route in exporters
    }
    # Those that were run with most exporters are the widely used ones.
    names = sorted(runs, key=lambda name: (-len(runs[name]), name))
    yield _overview(tables, names, exporters)
    for name in names:
        page = page_of(
            "architecture.html",
            f"{ARCHITECTURES}/{name}.html",
            f"Export {name}",
            "architecture",
            name=name,
            runs=dict(sorted(runs[name].items())),
            stretches=_stretches,
            sources=sources,
            pip_command=pip_command,
            link_of=lambda run: error_link(plain_error(run.probe)),
        )
        for route, line in sorted(runs[name].items()):
            words = exporter_of(line[0].export).needs[0]
            page.links.append(Link(f"Export {name} with {route}", f"{page.path}#{route}", "export", words))
        yield page


def _overview(tables: Sequence[Table], names: Sequence[str], exporters: Sequence[str]) -> Page:
    grids = []
    for heading, section in export_sections(tables).items():
        runs = export_runs(section)
        rows = {name: {route: line[-1] for route, line in runs[name].items()} for name in names if name in runs}
        grids.append(_Grid(heading, sorted({route for row in rows.values() for route in row}), rows))
    shown = [run for grid in grids for row in grid.rows.values() for run in row.values()]
    counts, title = tally(run.mark for run in shown), "Will my model export?"
    page = page_of("exports.html", "exports.html", title, "page", words=" ".join(exporters), counts=counts, grids=grids)
    return replace(page, downloads={csv_path("exports"): as_csv(run.row for run in shown)})


def export_runs(tables: Sequence[Table]) -> dict[str, dict[str, list[ExportRun]]]:
    """By architecture and exporter. The oldest release is first and, of one release, the oldest torch."""
    found = (
        ExportRun(table, cell, probe, probe.id.export)
        for table in tables
        for cell in table.results
        for probe in cell.results
        if probe.id.export and not probe.id.workaround
    )
    runs: dict[str, dict[str, list[ExportRun]]] = {}
    for run in sorted(found, key=lambda run: (parsed(run.version), parsed(run.torch))):
        runs.setdefault(run.export.architecture, {}).setdefault(run.export.route, []).append(run)
    return runs
