"""From probes' results to a cell's status and reason."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from crosspin.results.model import STATUSES, ProbeResult, Stage, Status, worst
from crosspin.utils.text import first_line


@dataclass(frozen=True)
class Verdict:
    status: Status
    stage: Stage
    reason: str
    rescued_by: tuple[str, ...]


def judge(results: Sequence[ProbeResult]) -> Verdict:
    culprit = deciding_result(results)
    if culprit is None:
        return Verdict("unknown", "run", "No deciding probe ran.", ())
    if culprit.status == "pass":
        return Verdict("pass", "run", "", ())
    return Verdict(culprit.status, culprit.stage, f"{culprit.probe}: {describe(culprit)}", _rescuers(results))


def deciding_result(results: Sequence[ProbeResult]) -> ProbeResult | None:
    """The first of the worst results that decide."""
    return min((each for each in results if each.decides), key=lambda each: STATUSES.index(each.status), default=None)


def _rescuers(results: Sequence[ProbeResult]) -> tuple[str, ...]:
    deciding = [result for result in results if result.decides and not result.id.workaround]
    if all(result.status == "pass" for result in deciding):
        return ()
    tried = dict.fromkeys(result.id.workaround for result in results if result.id.workaround)
    return tuple(name for name in tried if status_with(name, deciding, results) == "pass")


def status_with(workaround: str, plain: Sequence[ProbeResult], results: Sequence[ProbeResult]) -> Status:
    """The worst status of the `plain` probes, each with the workaround if `results` has it so."""
    by_id = {result.id: result for result in results}
    return worst(by_id.get(each.id.with_workaround(workaround), each).status for each in plain)


def passing_workarounds(base: str, results: Sequence[ProbeResult]) -> list[str]:
    return [
        each.id.workaround for each in results if each.id.base == base and each.id.workaround and each.status == "pass"
    ]


def describe(result: ProbeResult) -> str:
    """One line on why a probe did not pass."""
    parts = [first_line(result.error)] if result.error else []
    if result.findings:
        finding = result.findings[0].describe()
        parts = [finding] if result.status == "non-finite" else [*parts, finding]
    return "; ".join(parts)


def error_signature(error: str | None) -> str:
    """An error without what differs between runs and releases: numbers, and the file that an import names."""
    line = re.sub(r" \([^()]*(?:\.py|\.so|unknown location)\)", "", first_line(error or "", 1000))
    return re.sub(r"(?<![A-Za-z\d])\d+(?:\.\d+)*(?:e[+-]?\d+)?", "N", line)
