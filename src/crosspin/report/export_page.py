"""docs/exports.md: which architecture exports with which exporter. Each function yields blocks of Markdown."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from packaging.version import Version

from crosspin.answers.pins import pins_of, pip_command
from crosspin.probes.catalogue import workaround_files
from crosspin.probes.export.workarounds import GENERAL
from crosspin.report import markup
from crosspin.report.marks import mark, probe_rescuers, tally
from crosspin.report.markup import code, text
from crosspin.report.table import Table, export_sections
from crosspin.report.wording import span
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


_Errors = dict[str, list[str]]  # by signature


class _Run(NamedTuple):
    cell: CellResult
    probe: ProbeResult


def render_exports(tables: Sequence[Table]) -> str:
    return "\n\n".join(filter(None, _page(tables))) + "\n"


def _page(tables: Sequence[Table]) -> Iterator[str]:
    yield "# Which model exports"
    yield (
        "Each mark is from real runs on a tiny model of that kind. On Linux, Core ML's predictions are emulated. "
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
    """Give a grid for each release. Where a table varies nothing else, its older releases share one grid."""
    releases: dict[tuple[str, str, Version], list[CellResult]] = defaultdict(list)
    histories = []
    for table in tables:
        library = table.matrix.grid_axes[0].package
        cells = sorted(table.results, key=lambda cell: Version(cell.axes[library]))
        if len(cells) > 1 and all(len(cell.axes) == 1 for cell in cells):
            histories.append((table, cells))
            cells = cells[-1:]
        for cell in cells:
            releases[table.platform, library, Version(cell.axes[library])].append(cell)
    for (platform, library, version), cells in sorted(releases.items(), reverse=True):
        yield f"### {text(f'{library} {version} on {platform}')}"
        while cells:
            together, cells = _without_overlap(cells)
            yield from _grid(together, lambda line, errors: _mark(line[0], errors))
            yield markup.bullets(map(_how_to_install, together))
    for table, cells in histories:
        yield f"### {text(f'{table.title}, by release')}"
        yield f"A range stands for those of these releases that lie in it: {text(', '.join(map(_release, cells)))}."
        yield from _grid(cells, _stretches)
        yield markup.bullets(_how_to_install(cell) for cell in cells if cell is cells[0] or not cell.ran)


def _release(cell: CellResult) -> str:
    return next(iter(cell.axes.values()))


def _how_to_install(cell: CellResult) -> str:
    return f"{code(cell.name)}: {code(pip_command(pins_of(cell)) if cell.ran else cell.reason)}"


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


def _grid(cells: Sequence[CellResult], show: Callable[[Sequence[_Run], _Errors], str]) -> Iterator[str]:
    runs: dict[tuple[str, str], list[_Run]] = defaultdict(list)
    for run in (_Run(cell, each) for cell in cells for each in cell.results if not each.id.workaround):
        if export := run.probe.id.export:
            runs[export.architecture, export.route].append(run)
    routes = sorted({route for _, route in runs})
    errors: _Errors = defaultdict(list)
    rows = [
        [text(name), *(show(runs[name, route], errors) if (name, route) in runs else " " for route in routes)]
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


def _stretches(line: Sequence[_Run], errors: _Errors) -> str:
    """Give one mark to neighbouring releases that have the same."""
    marks = [(_mark(run, errors), _release(run.cell)) for run in line]
    groups = ((shown, [release for _, release in group]) for shown, group in groupby(marks, lambda each: each[0]))
    return "<br>".join(f"{text(span(releases))}: {shown}" for shown, releases in groups)


def _mark(run: _Run, errors: _Errors) -> str:
    """Adds the run's error to `errors`, by its signature. Distances that differ stay apart."""
    rescuers = probe_rescuers(run.cell, run.probe.probe)
    words = [mark(run.probe.status, run.probe.stage).emoji, _IMPACTS.get(verdict.impact(run.probe), "")]
    variants = [each for each in run.cell.results if each.id.base == run.probe.probe]
    for failed in (each for each in variants if each.error and each.status != "non-finite"):
        signature = str(failed.error) if failed.status == "inaccurate" else error_signature(failed.error)
        errors[signature].append(first_line(failed.error or "", 200))
        words.append(f"<sup>{list(errors).index(signature) + 1}</sup>")
    words += [f"🩹 {name}" for name in rescuers[:1]]
    return " ".join(dict.fromkeys(filter(None, words)))
