"""Groups the cells that fail, or carry a note, for the same reason."""

from collections import defaultdict
from dataclasses import dataclass

from crosspin.report import wording
from crosspin.report.marks import SIGNS, Mark, entry_mark
from crosspin.report.table import Entry, Table
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import deciding_result
from crosspin.utils.files import digest


@dataclass(frozen=True)
class Reason:
    anchor: str  # made from the reason itself, so a link to it outlives other cells' changes
    mark: Mark
    cells: list[tuple[Entry, CellResult]]


def group_reasons(table: Table) -> list[Reason]:
    groups: dict[tuple[object, ...], list[tuple[Entry, CellResult]]] = defaultdict(list)
    for entry in table.entries:
        if entry.result and (entry.result.status != "pass" or entry.result.stale or wording.has_note(entry)):
            groups[_key(entry, entry.result, table)].append((entry, entry.result))
    reasons = [
        Reason(f"why-{digest([table.slug, key])[:8]}", entry_mark(cells[0][0]), cells) for key, cells in groups.items()
    ]
    return sorted(reasons, key=lambda reason: (list(SIGNS).index(reason.mark.first.key), -len(reason.cells)))


def _key(entry: Entry, result: CellResult, table: Table) -> tuple[object, ...]:
    """Holds all that is said of a group as a whole."""
    older = entry.older and (wording.older_basis(entry.older), _cause(entry.older.unaffected))
    advisory = tuple(map(_symptom, wording.advisory_failures(result))) if result.works else ()
    remarks = (*wording.outdated(entry), *wording.allowed(result))
    return wording.outcome(entry, table.matrix), _cause(result), older, advisory, remarks


def _cause(result: CellResult) -> tuple[object, ...]:
    if result.clash:
        return result.clash.package, *sorted(side.asker for side in result.clash.sides)
    culprit = deciding_result(result.results)
    if culprit is None:
        return result.stage, error_signature(result.reason)
    return () if culprit.status == "pass" else _symptom(culprit)


def _symptom(result: ProbeResult) -> tuple[object, ...]:
    # Converters number their tensors, so a finding is known by its shape, not its name.
    findings = tuple((each.kind, each.shape, each.cause) for each in result.findings[:1])
    return result.probe, result.status, result.stage, error_signature(result.error), findings
