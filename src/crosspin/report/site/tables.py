"""A heat map for each table, and a page for each cell. Both work without JavaScript."""

from collections.abc import Iterator

from crosspin.answers.nearest import Suggester, install_command
from crosspin.answers.pins import pins_of
from crosspin.locking.lockfile import LockFile
from crosspin.report import wording
from crosspin.report.layout import wide_grid
from crosspin.report.marks import ANY_WORKAROUND, MARKS, entry_mark, tally, view_mark
from crosspin.report.overview import RULES_BASIS, nothing_works, overview_of
from crosspin.report.site.page import Page, page_of
from crosspin.report.table import Entry, Table

CELLS = "cells"
MAC = "macos-arm64"
_LETTERS = {mark: chr(ord("a") + number) for number, mark in enumerate(MARKS.values())}


def table_path(table: Table) -> str:
    return f"{table.slug}.html"


def cell_path(table: Table, name: str) -> str:
    return f"{CELLS}/{table.slug}/{name}.html"


def mark_styles() -> str:
    return "".join(f".m-{mark.key} {{ --fill: {mark.fill}; --ink: {mark.ink}; }}\n" for mark in MARKS.values())


def table_page(table: Table) -> Page:
    grid = wide_grid(table)
    in_grid = [entry for _, row in grid.rows for entry in row if entry]
    placed = {entry.name for entry in in_grid}
    others = [entry for entry in table.entries if entry.name not in placed]
    return page_of(
        "table.html",
        table_path(table),
        table.title,
        "table",
        is_wide=True,
        table=table,
        folder=f"{CELLS}/{table.slug}",
        overview=overview_of(table),
        nothing_works=nothing_works(table),
        rules_basis=RULES_BASIS,
        about=" ".join([wording.coverage(table), *wording.conditions(table)]),
        grid=grid,
        others=others,
        counts=tally(in_grid),
        mark_of=entry_mark,
        outcome=lambda entry: wording.outcome(entry, table.matrix),
        data=_script_data(table, [*in_grid, *others]),
    )


def _script_data(table: Table, entries: list[Entry]) -> dict[str, object]:
    """A view holds one letter per cell, in the page's order."""
    return {
        "marks": {letter: [mark.key, mark.symbol, mark.label] for mark, letter in _LETTERS.items()},
        "views": {
            f"{probe}+{workaround}": "".join(_LETTERS[view_mark(entry, probe, workaround)] for entry in entries)
            for probe in ("", *table.probes)
            for workaround in (ANY_WORKAROUND, "", *table.workarounds)
        },
    }


def cell_pages(table: Table, on_mac: LockFile) -> Iterator[Page]:
    suggester = Suggester(table.results)
    shown = {entry.name for entry in table.entries}
    by_name = {each.name: each for each in table.results}
    for entry in (*table.entries, *table.searched):
        result = entry.result or (entry.inferred and by_name.get(entry.inferred.inferred_from))
        nearest = entry.working or (suggester.for_cell(result) if result else None)
        needs_patch = nearest is not None and bool(nearest.rescued_by)
        outcome = wording.outcome(entry, table.matrix)
        yield page_of(
            "cell.html",
            cell_path(table, entry.name),
            f"{entry.name}: {outcome}",
            "cell",
            entry=entry,
            is_shown=entry.name in shown,
            result=entry.result,
            table=table,
            mark=entry_mark(entry),
            outcome=outcome,
            nearest=nearest,
            unpatched=suggester.nearest(pins_of(nearest), unpatched=True) if nearest and needs_patch else None,
            on_mac=None if table.platform == MAC else on_mac.answer(entry.name),
            install=install_command,
            wording=wording,
        )
