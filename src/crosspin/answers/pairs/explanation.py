"""Explains a failure that a table of pairs has recorded."""

from collections.abc import Iterator, Mapping, Sequence

from crosspin.answers.causes import plain_error
from crosspin.answers.explanation import Explanation, Fix
from crosspin.answers.matching import Match, ending, squeezed
from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import PairTable, named_packages
from crosspin.answers.versions import parsed, same
from crosspin.results.model import CellResult


def blamed_cells(tables: Sequence[PairTable]) -> list[CellResult]:
    return [run.cell for table in tables for row in table.rows.values() for run in row if run.counts]


def explain_pair(match: Match, tables: Sequence[PairTable], text: str, versions: Mapping[str, str]) -> Explanation:
    """`versions` are those that the log mentions."""
    said = squeezed(text)
    # Matching ignores numbers. Where they agree too, those cells are the user's case.
    cells = [each for each in match.cells if each.ran and ending(_error(each)) in said] or match.cells

    def merit(table: PairTable) -> tuple[int, int]:
        own = [each for each in cells if each.matrix == table.name]
        return len(named_packages(own[0]) & set(table.packages)) if own else -1, len(own)

    table = max(tables, key=merit)
    cells = [each for each in cells if each.matrix == table.name]
    for package in (each for each in table.packages if each in versions):
        cells = [each for each in cells if same(each.axes[package], versions[package])] or cells
    example = max(cells, key=lambda each: [parsed(each.axes[package]) for package in table.packages])
    pair = " with ".join(f"{package} {example.axes[package]}" for package in table.packages)
    fixes = list(_fixes(table, cells, example))
    return Explanation(
        message=_error(example) if example.ran else match.message,
        wording=f"reported ({match.reported})" if match.reported else "measured",
        status=match.probes[0].status,
        cause=[f"{table.library} and {table.dependency} do not fit, as in {pair}."],
        affected=[*_affected(table, cells), *dict.fromkeys(match.forced)],
        workarounds=[],
        fix=next(iter(fixes), None),
        alternatives=[each for each in fixes[1:] if len(each.pins) == 1],
    )


def _error(cell: CellResult) -> str:
    return plain_error(cell.results[0])


def _affected(table: PairTable, cells: Sequence[CellResult]) -> Iterator[str]:
    errors = {_error(each) for each in cells if each.ran}
    for each in (each for each in false_ranges(table) if errors.intersection(each.errors)):
        yield f"{each.library} {each.releases}, which works only with {each.dependency}{each.holds}"


def _fixes(table: PairTable, cells: Sequence[CellResult], example: CellResult) -> Iterator[Fix]:
    """The log does not say which of these cells is the user's, so one pin must mend them all, or both are given."""
    for package in reversed(table.packages) if example.ran else ():
        mending = [each for each in table.versions[package] if all(_works(table, c, package, each) for c in cells)]
        older = [each for each in mending if parsed(each) < parsed(example.axes[package])]
        for version in older[-1:] or mending[:1]:
            outcome = table.outcome(*(example.axes | {package: version}).values())
            assert outcome
            change = f"{package} {example.axes[package]} -> {version}"
            yield Fix(example.name, outcome.cell.name, [change], {package: version}, [])
    for cell in [run.cell for run in table.rows[example.axes[table.library]] if run.cell.works][-1:]:
        moved = [each for each in cell.axes if cell.axes[each] != example.axes[each]]
        changes = [f"{each} {example.axes[each]} -> {cell.axes[each]}" for each in moved]
        yield Fix(example.name, cell.name, changes, cell.axes, [])


def _works(table: PairTable, cell: CellResult, package: str, version: str) -> bool:
    outcome = table.outcome(*(cell.axes | {package: version}).values())
    return bool(outcome and outcome.cell.works)
