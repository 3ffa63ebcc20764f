"""Adds a probe's events up to its result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from crosspin.engine.judge.events import Event, failure, of_kind
from crosspin.engine.judge.evidence import collected
from crosspin.results.model import Check, ProbeResult, Status, worst
from crosspin.results.verdict import without_false_pass
from crosspin.scan.finding import Finding
from crosspin.specs.model import ProbeSpec

MAX_FINDINGS = 20
MAX_NAMED_TESTS = 200
_NOTED_TESTS = 10
_NOTED = {"skipped": "Skipped", "xfailed": "Failed as expected", "xpassed": "Passed though marked xfail"}


def add_up(
    spec: ProbeSpec, events: Sequence[Event], plain: Sequence[Event] = (), *, name_tests: bool = False
) -> ProbeResult:
    """Make a probe's result. `plain` are the events of the same probe without its workaround."""
    found = [event for event in events if event.finding and not _allowed(event.finding, spec)]
    failures = [event for event in of_kind(events, "check", "failure") if event.status not in ("pass", "untestable")]
    if not failures and not found:
        failures = [*of_kind(events, "unread"), *_nothing_shown(spec, events), *_evaded(plain, events)]
    status = _status({event.status for event in failures}, has_findings=bool(found))
    cause = _cause(failures, status)
    blamed = found[0] if status == "non-finite" and found else cause
    findings, outcomes = _distinct_findings(found), _test_outcomes(events)
    notes = [*(event.name for event in of_kind(events, "note")), *_test_notes(events, cause)]
    if len(findings) > MAX_FINDINGS:
        notes.append(f"These are the first {MAX_FINDINGS} of {len(findings):,} findings.")
    counts = Counter(outcomes.values()) + Counter(deselected=collected(events, "deselected"))
    failed = tuple(name for name, outcome in outcomes.items() if outcome == "failed")
    ran = tuple(name for name, outcome in outcomes.items() if outcome != "skipped")
    result = ProbeResult(
        probe=str(spec.id),
        advisory=spec.advisory,
        decides=spec.decides,
        status=status,
        stage=blamed.stage if blamed else "run",
        error=cause.error or f"{cause.name} is {cause.status}" if cause else None,
        origin=cause.origin if cause else "",
        frames=cause.frames if cause else (),
        checks=tuple(
            Check(name=event.name, status=event.status, detail=event.error, basis=event.basis, figures=event.figures)
            for event in of_kind(events, "check")
        ),
        findings=tuple(findings[:MAX_FINDINGS]),
        allowed=tuple(filter(None, (_allowed(each, spec) for each in _distinct_findings(events))))[:MAX_FINDINGS],
        notes=tuple(notes),
        facts={event.name: event.value for event in of_kind(events, "fact")},
        tests=dict(counts) if spec.is_own else {},
        failed_tests=failed[:MAX_NAMED_TESTS] if spec.is_own else (),
        ran_tests=ran if spec.is_own and name_tests else (),
        readers=tuple(sorted({event.name for event in of_kind(events, "scanned")})),
        duration=round(sum(event.figures.get("seconds") or 0 for event in of_kind(events, "end")), 2),
    )
    return without_false_pass(result)


def _allowed(finding: Finding, spec: ProbeSpec) -> str:
    """The finding and why it is harmless, if the matrix says so. Brackets are part of many tensors' names."""
    fitting = (each for each in spec.allow if fnmatchcase(finding.tensor, each.tensor.replace("[", "[[]")))
    return next((f"{finding.describe()} ({each.reason})" for each in fitting), "")


def _nothing_shown(spec: ProbeSpec, events: Sequence[Event]) -> Iterator[Event]:
    """Without a failure there is still no pass, unless a test ran to its end, with the workaround if there is one."""
    tests = of_kind(events, "test")
    if (
        untestable := [event for event in of_kind(events, "failure") if event.status == "untestable"]
    ) or spec.is_command:
        yield from untestable
    elif all(outcome == "skipped" for outcome in _test_outcomes(events).values()):
        yield replace(tests[0], status="untestable") if tests else failure("untestable", "Every test was deselected.")
    elif spec.is_own and (skipped := _only_skipped_checks(events)):
        yield skipped[0]
    elif spec.id.workaround and not of_kind(events, "fixture"):
        yield failure("untestable", "The workaround never applied: no test asks for the `probe` fixture.")


def _only_skipped_checks(events: Sequence[Event]) -> list[Event]:
    """The checks, if each test that passed has some, and all were skipped, and no model was scanned."""
    checks, test, with_checks = [], "", set()
    for event in of_kind(events, "begin", "check"):
        if event.event == "begin":
            test = event.name
        else:
            checks.append(event)
            with_checks.add(test)
    passed = {name for name, outcome in _test_outcomes(events).items() if outcome != "skipped"}
    has_evidence = passed - with_checks or of_kind(events, "scanned") or any(each.status == "pass" for each in checks)
    return [] if has_evidence else checks


def _evaded(plain: Sequence[Event], patched: Sequence[Event]) -> list[Event]:
    """A workaround mends nothing by skipping the test or the check that fails without it."""
    failed, test = set(), ""
    for event in plain:
        test = event.name if event.event == "begin" else test
        if event.finding or (event.event in ("failure", "check") and event.status not in ("pass", "untestable")):
            failed |= {test, event.name}
    return [
        failure("untestable", f"{event.name} fails without the workaround, and did not pass with it.", event.stage)
        for event in of_kind(patched, "test", "check")
        if event.name in failed and (event.value in ("skipped", "xfailed") or event.status == "untestable")
    ]


def _status(failures: set[Status], *, has_findings: bool) -> Status:
    if "unknown" in failures:
        return "unknown"
    status = worst([*failures, "pass"])
    if (has_findings or "non-finite" in failures) and status not in ("crash", "timeout"):
        return "non-finite"
    return status


def _cause(failures: Sequence[Event], status: Status) -> Event | None:
    # The exception that a non-finite tensor causes is kept as the error.
    wanted = ("error", status) if status == "non-finite" else (status,)
    return next((event for each in wanted for event in failures if event.status == each), next(iter(failures), None))


def _distinct_findings(events: Sequence[Event]) -> list[Finding]:
    """A tensor that survives quantizing is in each saved model, and is reported for the first."""
    findings: dict[Finding, Finding] = {}
    for finding in filter(None, (event.finding for event in events)):
        findings.setdefault(replace(finding, model="", consumers=()), finding)
    return list(findings.values())


def _test_outcomes(events: Sequence[Event]) -> dict[str, str]:
    outcomes = {event.name: str(event.value) for event in of_kind(events, "test")}
    return outcomes | {event.name: "failed" for event in of_kind(events, "failure") if event.name}


def _test_notes(events: Sequence[Event], cause: Event | None) -> list[str]:
    noted = [event for event in of_kind(events, "test") if event.value in _NOTED]
    if cause and len(noted) == 1 and noted[0].error == cause.error:
        return []
    notes = list(dict.fromkeys(f"{_NOTED[str(each.value)]}: {each.name}: {each.error}".rstrip(": ") for each in noted))
    more = [f"And {len(notes) - _NOTED_TESTS:,} more such tests."] if len(notes) > _NOTED_TESTS else []
    return [*notes[:_NOTED_TESTS], *more]
