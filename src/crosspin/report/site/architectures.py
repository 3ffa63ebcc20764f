"""Which model exports: all architectures by exporter, and a page for each."""

import functools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
from crosspin.report.table import Table
from crosspin.results import verdict
from crosspin.results.model import CellResult, ProbeResult

ARCHITECTURES = "architectures"


@dataclass(frozen=True)
class ExportRun:
    table: Table
    cell: CellResult
    probe: ProbeResult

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
        export = self.probe.id.export
        if not (export and self.library == "transformers" and export.exporter in scripted_exporters()):
            return ""
        pins = (*(f"{name}=={version}" for name, version in self.pins.items()), "pillow")
        return _script(export.exporter, export.quantizer or DEFAULT_QUANTIZER, self.workaround, pins, self.cell.python)

    @property
    def command(self) -> str:
        pins = [f"--pin={package}=={version}" for package, version in self.pins.items()]
        return shlex.join(["crosspin", "run", *pins, f"--probe={self.probe.id.with_workaround(self.workaround)}"])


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
    # Those that were run on most releases are the widely used ones.
    names = sorted(runs, key=lambda name: (-len(runs[name]), name))
    newest = [line[-1] for name in names for _, line in sorted(runs[name].items())]
    page = page_of(
        "exports.html",
        "exports.html",
        "Will my model export?",
        "page",
        words=" ".join(exporters),
        counts=tally(run.mark for run in newest),
        names=names,
        runs=runs,
        exporters=exporters,
    )
    yield replace(page, downloads={csv_path("exports"): as_csv(run.row for run in newest)})
    for name in names:
        page = page_of(
            "architecture.html",
            f"{ARCHITECTURES}/{name}.html",
            f"Export {name}",
            "architecture",
            name=name,
            runs=dict(sorted(runs[name].items())),
            sources=sources,
            pip_command=pip_command,
            link_of=lambda run: error_link(plain_error(run.probe)),
        )
        for route, line in sorted(runs[name].items()):
            words = " ".join(exporter_of(export).needs[0] for run in line[:1] if (export := run.probe.id.export))
            page.links.append(Link(f"Export {name} with {route}", f"{page.path}#{route}", "export", words))
        yield page


def export_runs(tables: Sequence[Table]) -> dict[str, dict[str, list[ExportRun]]]:
    """By architecture and exporter, the oldest release first."""
    found = (ExportRun(table, cell, probe) for table in tables for cell in table.results for probe in cell.results)
    runs: dict[str, dict[str, list[ExportRun]]] = {}
    for run in sorted(found, key=lambda each: parsed(each.version)):
        if (export := run.probe.id.export) and not run.probe.id.workaround:
            runs.setdefault(export.architecture, {}).setdefault(export.route, []).append(run)
    return runs
