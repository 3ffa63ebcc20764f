"""A page for each pair of packages, and one for all their false ranges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import Outcome, PairTable
from crosspin.answers.versions import ordered
from crosspin.matrix.names import last_patches
from crosspin.report.exports import Row, as_csv
from crosspin.report.marks import Mark, result_mark, tally
from crosspin.report.site.errors import ErrorLinks
from crosspin.report.site.page import CELLS, Page, csv_path, page_of
from crosspin.report.table import Table

PAIRS = "pairs"


def pair_path(table: Table) -> str:
    return f"{PAIRS}/{table.slug}.html"


def pair_pages(tables: Sequence[Table], error_link: ErrorLinks) -> Iterator[Page]:
    pairs = [(table, PairTable(table.results)) for table in tables if any(each.ran for each in table.results)]
    listed = [(pair_path(table), table, pair, list(false_ranges(pair))) for table, pair in pairs]
    yield page_of("pairs.html", "pairs.html", "Pairs of packages", listed=listed)
    yield page_of("ranges.html", "ranges.html", "Declared ranges that are false", "page", listed=listed)
    for path, table, pair, ranges in listed:
        columns = _columns(pair)
        rows = {row: [pair.outcome(row, column) for column in columns] for row in pair.rows}
        shown = {
            (row, column): found for row in rows for column, found in zip(columns, rows[row], strict=True) if found
        }
        page = page_of(
            "pair.html",
            path,
            table.title,
            "pair",
            words=" ".join(pair.packages),
            is_wide=True,
            table=table,
            pair=pair,
            ranges=ranges,
            columns=columns,
            rows=rows,
            folder=f"{CELLS}/{table.slug}",
            mark_of=_mark,
            counts=tally(map(_mark, shown.values())),
            link_of=error_link,
        )
        marks = (_row(table, dict(zip(pair.packages, place, strict=True)), found) for place, found in shown.items())
        yield replace(page, downloads={csv_path(table.slug): as_csv(marks)})


def _columns(pair: PairTable) -> list[str]:
    """The last measured patch of each minor, and every release that failed in a run."""
    versions = pair.versions[pair.dependency]
    failed = {each.axes[pair.dependency] for each in pair.results if each.ran and not each.works}
    return ordered([*last_patches(versions).values(), *failed])


def _mark(outcome: Outcome) -> Mark:
    return result_mark(outcome.cell, inferred=not outcome.measured)


def _row(table: Table, versions: dict[str, str], outcome: Outcome) -> Row:
    return Row(table, versions, _mark(outcome).label, outcome.cell, outcome.cell.name, is_inferred=not outcome.measured)
