"""A heat map for each table, and a page for each cell. Both work without JavaScript."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crosspin.answers.nearest import Suggester, deciding_versions, install_command
from crosspin.locking.lockfile import LockFile
from crosspin.report import exports, wording
from crosspin.report.layout import wide_grid
from crosspin.report.marks import ANY_WORKAROUND, SIGNS, Mark, entry_mark, tally, view_mark
from crosspin.report.overview import RULES_BASIS, nothing_works, overview_of
from crosspin.report.site.page import CELLS, Page, cell_path, csv_path, page_of
from crosspin.report.site.third_axis import ThirdAxis
from crosspin.report.table import Entry, Table
from crosspin.utils.requirements import package_of

MAC = "macos-arm64"


def table_path(table: Table) -> str:
    return f"{table.slug}.html"


def mark_styles() -> str:
    """Colour a mark by its first sign, or by the only one that it has in a legend."""
    signs = sorted(SIGNS.values(), key=lambda sign: bool(sign.symbol))
    return "".join(f".m-{sign.key} {{ --fill: {sign.fill}; --ink: {sign.ink}; }}\n" for sign in signs)


def table_page(table: Table, third: ThirdAxis | None) -> Page:
    grid = wide_grid(table)
    in_grid = [entry for _, row in grid.rows for entry in row if entry]
    placed = {entry.name for entry in in_grid}
    others = [entry for entry in table.entries if entry.name not in placed]
    file = table.matrix.file
    page = page_of(
        "table.html",
        table_path(table),
        table.title,
        "table",
        words=" ".join([*(axis.package for axis in file.axes), *map(package_of, file.toolchain)]),
        is_wide=True,
        table=table,
        third=third,
        folder=f"{CELLS}/{table.slug}",
        overview=overview_of(table),
        nothing_works=nothing_works(table),
        rules_basis=RULES_BASIS,
        about=" ".join([wording.coverage(table), *wording.conditions(table)]),
        grid=grid,
        others=others,
        counts=tally(map(entry_mark, in_grid)),
        mark_of=entry_mark,
        data=_script_data(_views(table, [*in_grid, *others], third)),
    )
    return replace(page, downloads={csv_path(table.slug): exports.as_csv(exports.entry_rows(table, table.entries))})


def _views(table: Table, entries: Sequence[Entry], third: ThirdAxis | None) -> dict[str, list[Mark]]:
    views = {
        f"{probe}+{workaround}": [view_mark(entry, probe, workaround) for entry in entries]
        for probe in ("", *table.probes)
        for workaround in (ANY_WORKAROUND, "", *table.workarounds)
    }
    if third:
        by_release = zip(*map(third.marks, entries), strict=True)
        views |= {f"={release}": list(marks) for release, marks in zip(third.releases, by_release, strict=True)}
    return views


def _script_data(views: Mapping[str, Sequence[Mark]]) -> dict[str, object]:
    """A view holds one letter per cell, in the page's order."""
    shown = {mark.classes: mark for marks in views.values() for mark in marks}
    letters = {
        classes: chr(0x100 + number if number > 25 else ord("a") + number) for number, classes in enumerate(shown)
    }
    return {
        "marks": {letters[classes]: [classes, mark.symbol, mark.label] for classes, mark in shown.items()},
        "signs": [[f"m-{sign.key}", sign.symbol, sign.label] for sign in SIGNS.values()],
        "views": {name: "".join(letters[mark.classes] for mark in marks) for name, marks in views.items()},
    }


def cell_pages(table: Table, back: str, on_mac: LockFile, third: ThirdAxis | None) -> Iterator[Page]:
    """`back` is the path of the page that shows the table."""
    suggester = Suggester(table.results)
    on_grid = {entry.name for entry in table.entries} if back == table_path(table) else set()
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
            "cell" if entry.name in on_grid else "",
            entry=entry,
            back=f"{back}#{entry.name}" if entry.name in on_grid else back,
            result=entry.result,
            table=table,
            third=third
            if entry.result and entry.result.ran and third and third.package not in entry.versions
            else None,
            shown=entry_mark(entry),
            outcome=outcome,
            nearest=nearest,
            unpatched=suggester.nearest(deciding_versions(nearest), unpatched=True)
            if nearest and needs_patch
            else None,
            on_mac=None if table.platform == MAC else on_mac.answer(entry.name),
            install=install_command,
            wording=wording,
        )
