"""Tries the general workarounds on the user's own versions."""

from dataclasses import replace

from crosspin.probes.export.workarounds import worth_trying
from crosspin.running.command.worker import CommandRun
from crosspin.search.leads import Candidate
from crosspin.workflows.command.trials import Trials
from crosspin.workflows.fix.report import Fix, FixReport

_LAST_LINES = 30  # torch's exporters add advice after an error


def find_workarounds(trials: Trials, max_runs: int) -> tuple[str, ...]:
    """Those with which the command passes twice. Each failure may ask for one more."""
    candidate = Candidate({}, {}, "your versions")
    (run,) = trials.run([candidate])
    while (name := _asked_for(run)) and name not in candidate.workarounds and trials.runs + 2 <= max_runs:
        candidate = Candidate({}, {}, "the error is of its kind", (*candidate.workarounds, name))
        (run,) = trials.run([candidate])
    if not (run.passed and candidate.workarounds):
        return ()
    (again,) = trials.run([replace(candidate, why="confirming in a fresh environment")], again=True)
    return candidate.workarounds if again.passed else ()


def with_workarounds(report: FixReport, names: tuple[str, ...]) -> FixReport:
    """They come after any change of versions, since they mean a change of code."""
    if not names or report.status not in ("fixed", "not-found"):
        return report
    reason = report.reason if report.fixes else "No change of versions was found to work, but a workaround does."
    return replace(report, status="fixed", reason=reason, fixes=[*report.fixes, Fix({}, "", list(names))])


def _asked_for(run: CommandRun) -> str | None:
    if run.passed or run.trouble:
        return None
    return worth_trying("\n".join(run.output.splitlines()[-_LAST_LINES:]), non_finite=bool(run.findings))
