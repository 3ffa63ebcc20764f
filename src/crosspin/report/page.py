"""docs/compatibility.md. Each function yields blocks of Markdown."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crosspin.answers.rules import Rule
from crosspin.report import markup, wording
from crosspin.report.layout import tall_grid
from crosspin.report.marks import entry_mark, mark, probe_rescuers, tally, view_mark
from crosspin.report.markup import code, text
from crosspin.report.overview import RULES_BASIS, nothing_works, overview_of
from crosspin.report.reasons import Reason, group_reasons
from crosspin.report.table import Entry, Table
from crosspin.results.compare import label
from crosspin.results.display import cell_lines, cells_by_failed_test
from crosspin.results.verdict import describe
from crosspin.utils.text import count

_COLUMNS = 13  # as many as GitHub shows without scrolling sideways


def render_page(tables: Sequence[Table]) -> str:
    return "\n\n".join(filter(None, _page(tables))) + "\n"


def _page(tables: Sequence[Table]) -> Iterator[str]:
    yield "# Compatibility"
    is_emulated = any(wording.emulated_probes(table.results) for table in tables)
    yield (
        "Each outcome comes from a real run in a locked environment, unless it is labelled "
        f"{'inferred, forced or emulated' if is_emulated else 'inferred or forced'}. A mark links to its reason, and "
        "`tox -e CELL` runs a cell again."
    )
    if len(tables) > 1:
        rows = [[_link(text(table.title), table.slug), _tally(table)] for table in tables]
        yield markup.table(["Table", "Cells"], rows)
    yield "## Rules and recommended versions"
    yield RULES_BASIS
    for table in tables:
        yield from _overview(table)
    yield "## Legend"
    yield from _legend(tables)
    for table in tables:
        yield from _section(table)


def render_table(table: Table) -> str:
    """Draw only the marks and what they mean, for a page of the project's own."""
    marks = ", ".join(f"{sign.emoji} {sign.label}" for sign in tally(map(entry_mark, table.entries)))
    blocks = [*_grids(table, {}), *_rows(table, {}), f"{marks}. {text(' '.join(wording.conditions(table)))}".strip()]
    return "\n\n".join(blocks)


def _link(shown: str, anchor: str, title: str = "") -> str:
    """Link in HTML, as Sphinx warns of a Markdown link to an anchor that is no heading."""
    attribute = f' title="{title}"' if title else ""
    return f'<a href="#{anchor}"{attribute}>{shown}</a>'


def _tally(table: Table) -> str:
    counts = tally(map(entry_mark, table.entries))
    return ", ".join(f"{sign.emoji} {number:,} {sign.label}" for sign, number in counts.items())


def _overview(table: Table) -> Iterator[str]:
    overview = overview_of(table)
    yield f"### {text(table.title)}: in short"
    if best := overview.recommended:
        rescue = f", with the workaround {' or '.join(map(code, best.rescued_by))}" if best.rescued_by else ""
        yield f"The newest set measured to work is {code(best.name)}, on Python {text(best.python)}{rescue}:"
        yield markup.block([overview.install], "sh")
        if overview.known_failures:
            yield f"Known to fail even so: {'; '.join(map(code, overview.known_failures))}."
    else:
        yield nothing_works(table)
    yield markup.bullets(map(_rule, overview.rules))


def _rule(rule: Rule) -> str:
    emoji, cells = mark(rule.cause.status, rule.stage).emoji, count(rule.region.cells, "cell")
    return f"{emoji} **{text(rule.where)}**: {code(rule.failure)} ({cells})"


def _legend(tables: Sequence[Table]) -> Iterator[str]:
    shown = {
        view_mark(entry, probe)
        for table in tables
        for entry in table.entries
        for probe in ("", *(() if entry.in_grid else table.probes))
    }
    rows = [[sign.emoji, sign.label, sign.meaning] for sign in tally(shown)]
    note = [r"\*", "note", "An advisory probe failed, or the matrix allows a finding. Neither decides the outcome."]
    has_note = any(wording.has_note(entry) for table in tables for entry in table.entries)
    yield markup.table(["Mark", "Outcome", "Meaning"], [*rows, note] if has_note else rows)


def _section(table: Table) -> Iterator[str]:
    reasons = group_reasons(table)
    anchors = {entry.name: reason.anchor for reason in reasons for entry, _ in reason.cells}
    yield f'<a id="{table.slug}"></a>'
    yield f"## {text(table.title)}"
    yield text(table.matrix.file.about)
    yield text(" ".join([wording.coverage(table), *wording.conditions(table)]))
    if table.workarounds:
        key = ", ".join(f"<sup>{number}</sup> {code(name)}" for number, name in enumerate(table.workarounds, 1))
        yield f"A raised number names a workaround that rescues the cell: {key}."
    yield from _grids(table, anchors)
    yield from _rows(table, anchors)
    yield from _failed_tests(table)
    for reason in reasons:
        yield from _reason(reason, table)


def _failed_tests(table: Table) -> Iterator[str]:
    failed = cells_by_failed_test(table.results)
    rows = [[markup.code_in_table(test), " ".join(map(code, cells))] for test, cells in failed.items()]
    if rows:
        yield markup.table(["Failed test", "Cells"], rows)


def _raised(workarounds: Sequence[str], table: Table) -> str:
    numbers = ",".join(str(table.workarounds.index(name) + 1) for name in workarounds)
    return f"<sup>{numbers}</sup>" if numbers else ""


def _linked_mark(entry: Entry, table: Table, anchors: dict[str, str], words: str = "") -> str:
    raised = _raised(entry.working.rescued_by if entry.working else (), table)
    shown = entry_mark(entry).emoji + raised + words + (r"\*" if wording.has_note(entry) else "")
    return _link(shown, anchors[entry.name], f"tox -e {entry.name}") if entry.name in anchors else shown


def _grids(table: Table, anchors: dict[str, str]) -> Iterator[str]:
    grid = tall_grid(table)
    if not grid.rows:
        return
    yield f"Rows are {' and '.join(grid.down)}; columns are {grid.across}."
    width = math.ceil(len(grid.columns) / math.ceil(len(grid.columns) / _COLUMNS))
    for start in range(0, len(grid.columns), width):
        part = slice(start, start + width)
        rows = [
            [f"**{name}**", *(_linked_mark(entry, table, anchors) if entry else " " for entry in entries[part])]
            for name, entries in grid.rows
        ]
        yield markup.table([", ".join(grid.down), *grid.columns[part]], rows, centred_from=1)


def _rows(table: Table, anchors: dict[str, str]) -> Iterator[str]:
    entries = [entry for entry in table.entries if not entry.in_grid]
    if not entries:
        return
    if len(entries) < len(table.entries):
        yield "Cells outside the grid:"
    probes = [f"{text(probe)}{' (advisory)' if advisory else ''}" for probe, advisory in table.probes.items()]
    rows = [
        [
            f"`{entry.name}`",
            _linked_mark(entry, table, anchors, f" {text(wording.outcome(entry, table.matrix))}"),
            *(_probe_mark(entry, probe, table) for probe in table.probes),
        ]
        for entry in entries
    ]
    yield markup.table(["Cell", "Outcome", *probes], rows, centred_from=2)


def _probe_mark(entry: Entry, probe: str, table: Table) -> str:
    if entry.result is None or not entry.result.ran:
        return " "
    rescuers = [] if entry.result.stale else probe_rescuers(entry.result, probe)
    return view_mark(entry, probe).emoji + _raised(rescuers, table)


def _reason(reason: Reason, table: Table) -> Iterator[str]:
    entry, result = reason.cells[0]
    yield f'<a id="{reason.anchor}"></a>'
    yield f"### {reason.mark.emoji} {text(wording.outcome(entry, table.matrix))} ({count(len(reason.cells), 'cell')})"
    if len(reason.cells) > 1:
        yield f"As in {code(entry.name)}:"
    yield markup.bullets(_facts(entry))
    by_wording: dict[str, list[str]] = defaultdict(list)
    for each, each_result in reason.cells:
        by_wording[each_result.reason].append(f"tox -e {each.name}")
    commands = [
        part
        for words, lines in by_wording.items()
        for part in (code(words) if len(by_wording) > 1 else "", markup.block(lines, "sh"))
    ]
    yield from markup.folded("Commands", commands) if len(reason.cells) > 3 else commands
    for each, each_result in reason.cells:
        yield markup.bullets(
            f"{code(each.name)}: {text(wording.forced_headline(run))}. {code(run.reason) if run.reason else ''}".strip()
            for run in each_result.forced_runs
        )
    if result.ran or result.forced_runs:
        yield from markup.folded(f"Each probe in {entry.name}", [markup.block(cell_lines(None, result))])


def _facts(entry: Entry) -> Iterator[str]:
    assert entry.result is not None
    if entry.result.reason:
        yield f"At {entry.result.stage}: {code(entry.result.reason)}"
    if older := entry.older:
        yield text(wording.older_basis(older))
        reason = f" {code(older.unaffected.reason)}" if older.unaffected.reason else ""
        yield f"`tox -e {older.unaffected.name}` shows it: {text(label(older.unaffected))}.{reason}"
    for probe in wording.advisory_failures(entry.result) if entry.result.works else ():
        yield f"Advisory: {code(probe.probe)} is {probe.status}. {code(describe(probe))}"
    yield from (f"Allowed by the matrix: {code(each)}" for each in wording.allowed(entry.result))
    yield from map(text, wording.outdated(entry))
