"""A page for each pair of packages, and one for all their false ranges."""

from collections.abc import Iterator, Sequence

from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import Outcome, PairTable
from crosspin.answers.versions import ordered
from crosspin.matrix.names import last_patches
from crosspin.report.marks import MARKS, Mark
from crosspin.report.site.errors import ErrorLinks
from crosspin.report.site.page import Page, page_of
from crosspin.report.table import Table

PAIRS = "pairs"


def pair_path(table: Table) -> str:
    return f"{PAIRS}/{table.slug}.html"


def pair_pages(tables: Sequence[Table], error_link: ErrorLinks) -> Iterator[Page]:
    pairs = [(table, PairTable(table.results)) for table in tables if any(each.ran for each in table.results)]
    listed = [(pair_path(table), table, pair, list(false_ranges(pair))) for table, pair in pairs]
    yield page_of("pairs.html", "pairs.html", "Pairs of packages", listed=listed)
    yield page_of(
        "ranges.html", "ranges.html", "Declared ranges that are false", "page", listed=listed, link_of=error_link
    )
    for path, table, pair, ranges in listed:
        columns = _columns(pair)
        rows = {row: [_mark(pair.outcome(row, column)) for column in columns] for row in pair.rows}
        shown = {mark for marks in rows.values() for mark in marks}
        yield page_of(
            "pair.html",
            path,
            table.title,
            "pair",
            is_wide=True,
            table=table,
            pair=pair,
            ranges=ranges,
            columns=columns,
            rows=rows,
            legend=[mark for mark in MARKS.values() if mark in shown],
            link_of=error_link,
        )


def _columns(pair: PairTable) -> list[str]:
    """The last measured patch of each minor, and every release that failed in a run."""
    versions = pair.versions[pair.dependency]
    failed = {each.axes[pair.dependency] for each in pair.results if each.ran and not each.works}
    return ordered([*last_patches(versions).values(), *failed])


def _mark(outcome: Outcome | None) -> Mark | None:
    if outcome is None:
        return None
    if outcome.measured:
        return MARKS[outcome.cell.status]
    return MARKS["inferred-pass" if outcome.cell.works else "inferred-failure"]
