"""From probes' results to a cell's status and reason."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from crosspin.probes.export.workarounds import INFINITY_ERROR
from crosspin.results.model import PARITY, STATUSES, ProbeResult, Stage, Status, worst
from crosspin.utils.text import first_line

HARMLESS = "it still quantizes and predicts well"
STOPS_QUANTIZER = "it stops the quantizer"
GIVES_NAN = "the model gives inf or NaN"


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
    return "; ".join(filter(None, [*parts, impact(result) if result.id.export else ""]))


def impact(result: ProbeResult) -> str:
    """What a non-finite tensor does to the model, where the probe's checks show it."""
    parity = {each.status for each in result.checks if each.name.startswith(PARITY)}
    if result.status != "non-finite":
        return ""
    if "non-finite" in parity:
        return GIVES_NAN
    if INFINITY_ERROR.search(result.error or ""):
        return STOPS_QUANTIZER
    return HARMLESS if parity == {"pass"} and not result.error else ""


def is_unchecked(result: ProbeResult) -> bool:
    """Whether it passed without a comparison that it meant to make."""
    skipped = (each.name.startswith(PARITY) and each.status == "untestable" for each in result.checks)
    return result.status == "pass" and any(skipped)


def error_signature(error: str | None) -> str:
    """An error without what differs between runs and releases: numbers, and the file that an import names."""
    line = re.sub(r" \([^()]*(?:\.py|\.so|unknown location)\)", "", first_line(error or "", 1000))
    return re.sub(r"(?<![A-Za-z\d])\d+(?:\.\d+)*(?:e[+-]?\d+)?", "N", line)
