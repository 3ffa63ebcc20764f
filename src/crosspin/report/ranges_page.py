"""docs/ranges.md: the declared ranges that are false. Each function yields blocks of Markdown."""

from collections.abc import Iterator, Sequence

from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import PairTable
from crosspin.report import markup
from crosspin.report.markup import code_in_table, text
from crosspin.report.table import Table
from crosspin.utils.text import count, first_line


def render_ranges(tables: Sequence[Table]) -> str:
    return "\n\n".join(_page(tables)) + "\n"


def _page(tables: Sequence[Table]) -> Iterator[str]:
    yield "# Declared ranges that are false"
    yield (
        "In each row the two packages install together, and then fail. Both sides of a bound were run on some of the "
        "releases named, and the rest is inferred. Releases between two rows were not run. A bound covers one small "
        "job, so more may be broken."
    )
    for table in sorted(tables, key=lambda each: each.slug):
        yield f"## {text(table.title)}"
        if any(each.ran for each in table.results):
            yield from _section(PairTable(table.results), table.platform)
        else:
            yield "It has no current result."


def _section(pair: PairTable, platform: str) -> Iterator[str]:
    spans = " by ".join(f"{package} {each[0]} to {each[-1]}" for package, each in pair.versions.items())
    runs = count(sum(each.ran for each in pair.results), "run")
    yield f"{text(spans)}: {runs} of {markup.code(pair.probe)} on {platform}."
    rows = [
        [
            text(each.releases),
            code_in_table(each.declared) if each.declared else "any",
            code_in_table(each.holds),
            "<br>".join(code_in_table(first_line(error, 140)) for error in each.errors[:2]),
        ]
        for each in false_ranges(pair)
    ]
    header = [text(pair.library), "Declares", f"Also needs {text(pair.dependency)}", "Or else"]
    yield markup.table(header, rows) if rows else "No failure was found within the declared ranges."
