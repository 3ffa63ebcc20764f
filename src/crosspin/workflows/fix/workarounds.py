"""Tries the general workarounds on the user's own versions."""

from dataclasses import replace

from crosspin.probes.export.workarounds import worth_trying
from crosspin.results.model import CellResult
from crosspin.results.verdict import deciding_result
from crosspin.search.driver import Driver
from crosspin.search.protocol import Candidate, Search
from crosspin.workflows.fix.report import Fix, FixReport


def find_workarounds(driver: Driver) -> Search[Candidate, tuple[str, ...]]:
    """Find those with which the command passes twice. Each failure may ask for one more."""
    candidate = Candidate({}, {}, "your versions")
    (result,) = yield [candidate]
    while (name := _asked_for(result)) and name not in candidate.workarounds and driver.runs_left >= 2:
        candidate = Candidate({}, {}, "the error is of its kind", (*candidate.workarounds, name))
        (result,) = yield [candidate]
    if not (result.status == "pass" and candidate.workarounds):
        return ()
    (again,) = yield [replace(candidate, why="confirming it", afresh=True)]
    return candidate.workarounds if again.status == "pass" else ()


def with_workarounds(report: FixReport, names: tuple[str, ...]) -> FixReport:
    """Add them to a report, after any change of versions, since they mean a change of code."""
    if not names or report.status not in ("fixed", "not-found"):
        return report
    reason = report.reason if report.fixes else "No change of versions was found to work, but a workaround does."
    return replace(report, status="fixed", reason=reason, fixes=[*report.fixes, Fix({}, "", list(names))])


def _asked_for(result: CellResult) -> str | None:
    culprit = deciding_result(result.results)
    if culprit is None or result.status == "pass" or result.has_unknown:
        return None
    return worth_trying(f"{culprit.error}\n{culprit.output}", non_finite=bool(culprit.findings))
