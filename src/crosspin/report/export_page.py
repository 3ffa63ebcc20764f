"""docs/exports.md: which architecture exports with which exporter. Each function yields blocks of Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import Version

from crosspin.answers.pins import pins_of, pip_command
from crosspin.probes.catalogue import workaround_files
from crosspin.probes.export.workarounds import GENERAL
from crosspin.report import markup
from crosspin.report.marks import mark, probe_rescuers, tally
from crosspin.report.markup import code, text
from crosspin.report.table import Table, export_sections
from crosspin.results import verdict
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult
from crosspin.utils.text import count, first_line

_IMPACTS = {verdict.HARMLESS: "harmless", verdict.STOPS_QUANTIZER: "stops", verdict.GIVES_NAN: "NaN"}
_WORDS = [
    *(f"`{word}`: a tensor is not finite, and {meaning}." for meaning, word in _IMPACTS.items()),
    "🩹 names the [workarounds](#workarounds) with which it passes, and still gives the unpatched model's outputs.",
    "A number points to the error below the table.",
]


class _Run(NamedTuple):
    cell: CellResult
    probe: ProbeResult


def render_exports(tables: Sequence[Table]) -> str:
    return "\n\n".join(filter(None, _page(tables))) + "\n"


def _page(tables: Sequence[Table]) -> Iterator[str]:
    yield "# Which model exports"
    yield (
        "Each mark is one real run on a tiny model of that architecture. On Linux, Core ML's predictions are emulated. "
        "Releases that are not listed were not run. `tox -e CELL` runs a cell again."
    )
    shown = {mark(run.status, run.stage) for table in tables for cell in table.results for run in cell.results}
    yield markup.bullets([*(f"{sign.emoji} {sign.meaning}" for sign in tally(shown)), *_WORDS])
    if missing := [entry.name for table in tables for entry in table.entries if not entry.result or entry.result.stale]:
        yield f"Left out, as they have no current result: {' '.join(map(code, missing))}."
    for heading, section in export_sections(tables).items():
        yield f"## {heading}"
        yield from _releases(section)
    yield "## Workarounds"
    for name in GENERAL:
        yield f"### {name}"
        yield markup.block(workaround_files()[name].read_text(encoding="utf-8").splitlines(), "python")


def _releases(tables: Sequence[Table]) -> Iterator[str]:
    releases: dict[tuple[str, str, Version], list[CellResult]] = defaultdict(list)
    for table in tables:
        library = table.matrix.grid_axes[0].package
        for result in table.results:
            releases[table.platform, library, Version(result.axes[library])].append(result)
    for (platform, library, version), cells in sorted(releases.items(), reverse=True):
        yield f"### {text(f'{library} {version} on {platform}')}"
        while cells:
            together, cells = _without_overlap(cells)
            yield from _grid(together)


def _without_overlap(cells: Sequence[CellResult]) -> tuple[list[CellResult], list[CellResult]]:
    """The cells that fit in one grid, and the rest, which ran some of the same probes on another toolchain."""
    together, rest, taken = [], [], set[str]()
    for cell in cells:
        probes = {each.probe for each in cell.results}
        if probes & taken:
            rest.append(cell)
        else:
            together.append(cell)
            taken |= probes
    return together, rest


def _grid(cells: Sequence[CellResult]) -> Iterator[str]:
    plain = (_Run(cell, each) for cell in cells for each in cell.results if not each.id.workaround)
    runs = {(export.architecture, export.route): run for run in plain if (export := run.probe.id.export)}
    routes = sorted({route for _, route in runs})
    errors: dict[str, list[str]] = defaultdict(list)
    rows = [
        [text(name), *(_mark(runs.get((name, route)), errors) for route in routes)]
        for name in dict.fromkeys(name for name, _ in runs)
    ]
    if rows and any("@" in route for route in routes):  # there are many, with long names
        head, *columns = map(list, zip(["Quantizer", *routes], *rows, strict=True))
        yield markup.table(head, columns, centred_from=1)
    elif rows:
        yield markup.table(["Architecture", *routes], rows, centred_from=1)
    yield "\n".join(
        f"{number}. {code(texts[0])} ({count(len(texts), 'run')})" for number, texts in enumerate(errors.values(), 1)
    )
    yield markup.bullets(
        f"{code(cell.name)}: {code(pip_command(pins_of(cell)) if cell.ran else cell.reason)}" for cell in cells
    )


def _mark(run: _Run | None, errors: dict[str, list[str]]) -> str:
    """Adds the run's error to `errors`, by its signature. Distances that differ stay apart."""
    if run is None:
        return " "
    rescuers = probe_rescuers(run.cell, run.probe.probe)
    words = [mark(run.probe.status, run.probe.stage).emoji, _IMPACTS.get(verdict.impact(run.probe), "")]
    variants = [each for each in run.cell.results if each.id.base == run.probe.probe]
    for failed in (each for each in variants if each.error and each.status != "non-finite"):
        signature = str(failed.error) if failed.status == "inaccurate" else error_signature(failed.error)
        errors[signature].append(first_line(failed.error or "", 200))
        words.append(f"<sup>{list(errors).index(signature) + 1}</sup>")
    words += [f"🩹 {name}" for name in rescuers[:1]]
    return " ".join(dict.fromkeys(filter(None, words)))
