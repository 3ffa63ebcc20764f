"""Explains a failure that a table of pairs has recorded."""

from collections.abc import Iterator, Sequence

from crosspin.answers.causes import plain_error
from crosspin.answers.explanation import Explanation, Fix
from crosspin.answers.matching import Match
from crosspin.answers.pairs.ranges import false_ranges
from crosspin.answers.pairs.table import Outcome, PairTable
from crosspin.answers.versions import change_cost, parsed
from crosspin.results.model import CellResult

_COVERS = "The runs import the library and do one small job, so an old release may have other faults as well."


def blamed_cells(table: PairTable) -> list[CellResult]:
    return [run.cell for row in table.rows.values() for run in row if run.counts]


def explain_pair(match: Match, table: PairTable, every_pair: Sequence[PairTable]) -> Explanation:
    example = max(match.cells, key=lambda cell: [parsed(cell.axes[package]) for package in table.packages])
    pair = " with ".join(f"{package} {example.axes[package]}" for package in table.packages)
    fixes = list(_fixes(table, match.cells, example, [other for other in every_pair if other is not table]))
    return Explanation(
        message=match.message,
        wording="measured",
        status=match.probes[0].status,
        cause=[f"{table.library} and {table.dependency} do not fit, as in {pair}.", _COVERS],
        affected=[*_affected(table, match.cells), *dict.fromkeys(match.forced)],
        workarounds=[],
        fix=next(iter(fixes), None),
        alternatives=[fix for fix in fixes[1:] if len(fix.pins) == 1],
    )


def _affected(table: PairTable, cells: Sequence[CellResult]) -> Iterator[str]:
    errors = {plain_error(cell.results[0]) for cell in cells if cell.ran}
    for each in (each for each in false_ranges(table) if errors.intersection(each.errors)):
        yield f"{each.library} {each.releases}, which works only with {each.dependency}{each.holds}"


def _fixes(
    table: PairTable, cells: Sequence[CellResult], example: CellResult, others: Sequence[PairTable]
) -> Iterator[Fix]:
    """The log does not say which of these cells is the user's, so one pin must mend them all, or both are given."""
    moves = []
    for package in reversed(table.packages) if example.ran else ():
        present = example.axes[package]
        mending = [each for each in table.versions[package] if all(_works(table, c, package, each) for c in cells)]
        mending = [each for each in mending if not _breaks(others, example, package, each)] or mending
        newer = [version for version in mending if parsed(version) > parsed(present)]
        moves += [(package, present, version) for version in newer[:1] or mending[-1:]]
    for package, present, version in sorted(
        moves, key=lambda move: change_cost(*move[1:], is_library=move[0] == table.library)
    ):
        outcome = _outcome(table, example, package, version)
        assert outcome
        yield Fix(example.name, outcome.cell.name, [f"{package} {present} -> {version}"], {package: version}, [])
    for cell in [run.cell for run in table.rows[example.axes[table.library]] if run.cell.works][-1:]:
        moved = [each for each in cell.axes if cell.axes[each] != example.axes.get(each, cell.axes[each])]
        changes = [f"{each} {example.axes[each]} -> {cell.axes[each]}" for each in moved]
        yield Fix(example.name, cell.name, changes, cell.axes, [])


def _breaks(tables: Sequence[PairTable], cell: CellResult, package: str, version: str) -> bool:
    """Whether a release is known to fail with another package that the cell had."""
    versions = cell.versions | {package: version}
    pairs = (table for table in tables if package in table.packages and versions.keys() >= {*table.packages})
    outcomes = (table.outcome(versions[table.library], versions[table.dependency]) for table in pairs)
    return any(outcome and not outcome.cell.works for outcome in outcomes)


def _works(table: PairTable, cell: CellResult, package: str, version: str) -> bool:
    outcome = _outcome(table, cell, package, version)
    return bool(outcome and outcome.cell.works)


def _outcome(table: PairTable, cell: CellResult, package: str, version: str) -> Outcome | None:
    return table.outcome(*(version if name == package else cell.axes[name] for name in table.packages))
