"""Compares a result with the accepted one."""

from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from crosspin.errors import ExitStatus
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import describe, judge

Kind = Literal["broke", "fixed", "changed", "new", "unknown"]
Pair = tuple[CellResult | None, CellResult]  # the accepted result, if there is one, and the new one


class Change(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    kind: Kind
    before: str | None
    after: str
    reason: str
    probes: tuple[str, ...] = ()  # what changed, probe by probe
    moved: dict[str, tuple[str | None, str | None]] = {}  # the packages that differ between the two locks


def label(result: CellResult) -> str:
    outcome = f"{result.status}, rescued by {' or '.join(result.rescued_by)}" if result.rescued_by else result.status
    if result.inferred_from:
        return f"{outcome} (inferred from {result.inferred_from})"
    return f"stale (was {outcome})" if result.stale else outcome


def cannot_be_compared(accepted: CellResult, result: CellResult) -> bool:
    """That one platform lacks a wheel which another has is no change."""
    return accepted.platform != result.platform and result.status == "untestable"


def probe_outcome(result: ProbeResult) -> tuple[object, ...]:
    if result.status == "pass":
        return ("pass",)
    # Converters number their tensors, so a finding is known by its shape and counts, not its name.
    findings = {(each.kind, each.shape, each.posinf, each.neginf, each.nan) for each in result.findings}
    failed_checks = {each.name for each in result.checks if each.status not in ("pass", "untestable")}
    stage = "" if result.status in ("error", "non-finite") else result.stage  # the error or the tensor says more
    return result.status, stage, error_signature(result.error), findings, failed_checks


def changed_probes(before: CellResult, after: CellResult) -> list[tuple[ProbeResult, ProbeResult]]:
    earlier = {result.probe: result for result in before.results}
    pairs = [(earlier[result.probe], result) for result in after.results if result.probe in earlier]
    return [(old, new) for old, new in pairs if old != new and _has_changed(old, new)]


def _has_changed(old: ProbeResult, new: ProbeResult) -> bool:
    """A known failure must not hide a new one. Results stored without `tests` do not say which tests failed."""
    same_tests = set(old.failed_tests) == set(new.failed_tests) and old.tests.get("failed") == new.tests.get("failed")
    return probe_outcome(old) != probe_outcome(new) or (bool(old.tests) and not same_tests) or _skips_more(old, new)


def _skips_more(old: ProbeResult, new: ProbeResult) -> bool:
    """Tell whether the same tests, on other versions, pass only by skipping some that ran before."""
    skipped, passed = (new.tests.get(kind, 0) - old.tests.get(kind, 0) for kind in ("skipped", "passed"))
    return bool(old.tests) and old.source == new.source and skipped > 0 > passed


def same_outcome(accepted: CellResult, result: CellResult) -> bool:
    """Advisory probes are notes, so they do not count."""
    if cannot_be_compared(accepted, result):
        return True
    if any(not new.advisory for _, new in changed_probes(accepted, result)):
        return False
    known = {each.probe for each in accepted.results}
    if any(each.decides and each.status != "pass" and each.probe not in known for each in result.results):
        return False
    if accepted.clash and result.clash and accepted.clash.package != result.clash.package:
        return False
    return label(accepted) == label(result)


def narrowed_to(accepted: CellResult, result: CellResult) -> CellResult | None:
    """What the accepted result says about only the probes that `result` ran, if it ran them all."""
    if not accepted.ran or not result.ran:
        return accepted
    known = {each.probe: each for each in accepted.results}
    if any(each.probe not in known for each in result.results):
        return None
    results = tuple(replace(known[each.probe], advisory=each.advisory, decides=each.decides) for each in result.results)
    verdict = judge(results)
    return replace(accepted, results=results, status=verdict.status, rescued_by=verdict.rescued_by)


def moved_packages(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, tuple[str | None, str | None]]:
    packages = sorted(before.keys() | after.keys())
    return {each: (before.get(each), after.get(each)) for each in packages if before.get(each) != after.get(each)}


def compare(accepted: CellResult | None, result: CellResult) -> Change | None:
    if result.has_unknown or accepted is None:
        kind: Kind = "unknown" if result.has_unknown else "new"
        before = label(accepted) if accepted else None
        return Change(name=result.name, kind=kind, before=before, after=label(result), reason=result.reason)
    probes = changed_probes(accepted, result)
    if cannot_be_compared(accepted, result) or (same_outcome(accepted, result) and not probes):
        return None
    return Change(
        name=result.name,
        kind=_direction(accepted, result, probes),
        before=label(accepted),
        after=label(result),
        reason=result.reason,
        probes=tuple(_describe_change(old, new) for old, new in probes),
        moved=moved_packages(accepted.versions, result.versions) if accepted.ran and result.ran else {},
    )


def _newly_failed(old: ProbeResult, new: ProbeResult) -> list[str]:
    """The tests that fail now, beside those that did before."""
    return [name for name in new.failed_tests if name not in old.failed_tests] if old.failed_tests else []


def _describe_change(old: ProbeResult, new: ProbeResult) -> str:
    if tests := _newly_failed(old, new):
        return f"{new.probe}: newly failing: {', '.join(tests)}"
    if _skips_more(old, new):
        return f"{new.probe}: now skips tests that passed before"
    return f"{new.probe}: {old.status} -> {new.status} {describe(new)}".strip()


def _direction(before: CellResult, after: CellResult, probes: list[tuple[ProbeResult, ProbeResult]]) -> Kind:
    counted = [(old.status, new.status) for old, new in probes if not new.advisory]
    if after.rank < before.rank or any(_newly_failed(old, new) for old, new in probes if not new.advisory):
        return "broke"
    if after.rank > before.rank and after.works:
        return "fixed"
    if any(old == "pass" for old, _ in counted):
        return "broke"
    return "fixed" if any(new == "pass" for _, new in counted) else "changed"


def exit_status(pairs: Iterable[Pair], *, strict: bool = False) -> ExitStatus:
    status = ExitStatus.OK
    for accepted, result in pairs:
        if result.has_unknown:
            return ExitStatus.UNKNOWN
        is_expected = result.status == "pass" if strict or accepted is None else same_outcome(accepted, result)
        if not is_expected:
            status = ExitStatus.FAILED
    return status
