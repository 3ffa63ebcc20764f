"""From probes' results to a cell's status and reason."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from crosspin.probes.export.workarounds import INFINITY_ERROR
from crosspin.results.failure import Failure, error_signature
from crosspin.results.model import PARITY, STATUSES, CellResult, ProbeResult, Stage, Status, worst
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


def without_false_pass(result: ProbeResult) -> ProbeResult:
    """Withdraw the pass of an export that left a part of the model out, or whose outputs were not compared."""
    if result.status != "pass" or not result.id.export:
        return result
    parity = [check for check in result.checks if check.name.startswith(PARITY)]
    if left_out := result.facts.get("left_out"):
        reason = f"Only a part of the model was exported, as it ran only without {left_out}."
    elif {check.status for check in parity} != {"pass"}:
        detail = next((f" ({check.detail})" for check in parity if check.status != "pass"), "")
        reason = f"It converts, but its outputs were not compared with PyTorch's{detail}."
    else:
        return result
    return replace(result, status="untestable", error=reason)


def with_probes(result: CellResult, probes: Iterable[ProbeResult]) -> CellResult:
    """Judge a cell again, if these results differ from its own."""
    probes = tuple(probes)
    return result if probes == result.results else with_verdict(replace(result, results=probes))


def failure_of(result: CellResult) -> Failure:
    """Say how a cell failed: as its deciding probe did, or else why none ran."""
    culprit = deciding_result(result.results)
    return culprit.failure if culprit else Failure("", result.reason)


def outcome_key(result: CellResult) -> Hashable:
    """Give what two cells share if they have the same outcome, for searches that look for where it changes.

    Two exceptions are two outcomes. Wrong numbers are one, whichever tensor or figure shows them.
    """
    culprit = deciding_result(result.results)
    if culprit is None:
        return result.status, result.clash.package if result.clash else ""
    error = error_signature(culprit.error) if culprit.status == "error" else ""
    return result.status, result.rescued_by, culprit.probe, error


def held_to(before: CellResult, result: CellResult) -> CellResult:
    """Withdraw a pass in which a test that ran before was skipped, or was gone."""
    earlier = {probe.id.base: probe.ran_tests for probe in before.results}
    probes = []
    for probe in result.results:
        lost = _lost_tests(earlier.get(probe.id.base, ()), probe.ran_tests) if probe.status == "pass" else []
        error = f"{lost[0]} ran before, and is now skipped or gone." if lost else ""
        probes.append(replace(probe, status="untestable", error=error) if lost else probe)
    return with_probes(result, probes)


def _lost_tests(before: Sequence[str], now: Sequence[str]) -> list[str]:
    """Compare tests by their number for each function, since a parameter's name may hold a version."""
    missing = Counter(name.partition("[")[0] for name in before) - Counter(name.partition("[")[0] for name in now)
    # What failed before may have been a whole file or class, which could not be imported or set up.
    parts = {part for name in now for part in re.split(r"::|[./]", name)} if missing else set()
    files = {name.partition("::")[0] for name in now}
    return [name for name in missing if name not in files and not _is_suite(name, parts)]


def _is_suite(name: str, parts: set[str]) -> bool:
    suite = re.fullmatch(r"(?:unittest\.loader\._FailedTest\.|\w+ \()(?:[\w.]*\.)?(\w+)\)?|(?:.*/)?(\w*)", name)
    return suite is not None and (suite[1] or suite[2] or "") in {*parts, ""}


def with_verdict(result: CellResult) -> CellResult:
    """Give a cell the status that its probes' results amount to."""
    verdict = judge(result.results)
    return replace(
        result, status=verdict.status, stage=verdict.stage, reason=verdict.reason, rescued_by=verdict.rescued_by
    )
