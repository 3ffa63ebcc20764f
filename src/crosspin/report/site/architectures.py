"""Which model exports: all architectures by exporter, and a page for each."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crosspin.answers.causes import plain_error
from crosspin.answers.pins import needs_of_all, pins_of, pip_command
from crosspin.answers.versions import parsed
from crosspin.probes.export.script import DEFAULT_QUANTIZER, Script, scripted_exporters
from crosspin.probes.ids import split_workarounds
from crosspin.probes.literals import CELL_SIDE
from crosspin.report.marks import MARKS, Mark, probe_rescuers
from crosspin.report.site.errors import ErrorLinks
from crosspin.report.site.page import Page, page_of
from crosspin.report.table import Table
from crosspin.results import verdict
from crosspin.results.model import CellResult, ProbeResult

ARCHITECTURES = "architectures"


@dataclass(frozen=True)
class ExportRun:
    cell: CellResult
    probe: ProbeResult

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
        return MARKS["rescued" if self.workaround else self.probe.status]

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
        export = export._replace(quantizer=export.quantizer or DEFAULT_QUANTIZER)
        script = Script(export, tuple(split_workarounds(self.workaround)))
        return script.text([*(f"{name}=={version}" for name, version in self.pins.items()), "pillow"], self.cell.python)

    @property
    def command(self) -> str:
        pins = [f"--pin={package}=={version}" for package, version in self.pins.items()]
        return shlex.join(["crosspin", "run", *pins, f"--probe={self.probe.id.with_workaround(self.workaround)}"])


def architecture_pages(tables: Sequence[Table], error_link: ErrorLinks) -> Iterator[Page]:
    runs = _runs(tables)
    exporters = sorted({exporter for by_exporter in runs.values() for exporter in by_exporter})
    sources = {
        route: (CELL_SIDE / "exporters" / f"{route.partition('@')[0].replace('-', '_')}.py").read_text("utf-8")
        for route in exporters
    }
    # Those that were run on most releases are the widely used ones.
    names = sorted(runs, key=lambda name: (-len(runs[name]), name))
    yield page_of(
        "exports.html",
        "exports.html",
        "Will my model export?",
        names=names,
        runs=runs,
        exporters=exporters,
        tables=tables,
    )
    for name in names:
        yield page_of(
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


def _runs(tables: Sequence[Table]) -> dict[str, dict[str, list[ExportRun]]]:
    """By architecture and exporter, the oldest release first."""
    found = (ExportRun(cell, probe) for table in tables for cell in table.results for probe in cell.results)
    runs: dict[str, dict[str, list[ExportRun]]] = {}
    for run in sorted(found, key=lambda each: parsed(each.version)):
        if (export := run.probe.id.export) and not run.probe.id.workaround:
            runs.setdefault(export.architecture, {}).setdefault(export.route, []).append(run)
    return runs
