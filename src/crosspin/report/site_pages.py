"""The site's own HTML: a heat map for each table, and a page for each cell. Both work without JavaScript."""

from collections.abc import Iterator, Sequence

from crosspin.answers.nearest import Suggester, install_command
from crosspin.report import wording
from crosspin.report.layout import wide_grid
from crosspin.report.marks import ANY_WORKAROUND, MARKS, entry_mark, tally, view_mark
from crosspin.report.overview import RULES_BASIS, overview_of
from crosspin.report.table import Entry, Table
from crosspin.report.templating import render
from crosspin.results.compare import label

CELLS = "cells"
_LETTERS = {mark: chr(ord("a") + number) for number, mark in enumerate(MARKS.values())}


def page_name(table: Table, tables: Sequence[Table]) -> str:
    return "index" if table is tables[0] else table.slug


def mark_styles() -> str:
    return "".join(f".m-{mark.key} {{ --fill: {mark.fill}; --ink: {mark.ink}; }}\n" for mark in MARKS.values())


def table_page(table: Table, tables: Sequence[Table]) -> str:
    grid = wide_grid(table)
    in_grid = [entry for _, row in grid.rows for entry in row if entry]
    placed = {entry.name for entry in in_grid}
    others = [entry for entry in table.entries if entry.name not in placed]
    return render(
        "table.html",
        table=table,
        choices=[(f"{page_name(each, tables)}.html", each) for each in tables],
        folder=f"{CELLS}/{table.slug}",
        overview=overview_of(table),
        marks=MARKS,
        rules_basis=RULES_BASIS,
        about=" ".join([wording.coverage(table), *wording.conditions(table)]),
        grid=grid,
        others=others,
        counts=tally(table.entries),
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
        "axes": [axis.package for axis in table.matrix.grid_axes],
        "versions": [" ".join(entry.versions[axis.package] for axis in table.matrix.grid_axes) for entry in entries],
    }


def cell_pages(table: Table, tables: Sequence[Table]) -> Iterator[tuple[str, str]]:
    suggester = Suggester(table.results)
    for entry in (*table.entries, *table.searched):
        nearest = entry.working or (suggester.for_cell(entry.result) if entry.result else None)
        yield (
            f"{CELLS}/{table.slug}/{entry.name}.html",
            render(
                "cell.html",
                entry=entry,
                result=entry.result,
                table=table,
                back=f"../../{page_name(table, tables)}.html#{entry.name}",
                mark=entry_mark(entry),
                marks=MARKS,
                outcome=wording.outcome(entry, table.matrix),
                nearest=nearest,
                install=install_command(nearest) if nearest else "",
                wording=wording,
                label=label,
            ),
        )
