"""What a probe logs inside a cell, and the result that it adds up to."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.cells.model import ProbeSpec
from crosspin.errors import BadInput
from crosspin.results.model import Check, ProbeResult, Stage, Status, worst
from crosspin.scan.finding import Finding
from crosspin.utils.text import scrub, shorten

MAX_FINDINGS = 20
_MAX_ERROR_LENGTH = 1500


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    event: str
    stage: Stage
    name: str = ""
    path: str = ""
    status: Status = "pass"
    error: str = ""
    origin: str = ""
    basis: str = "measured"
    figures: dict[str, float | None] = {}
    finding: Finding | None = None
    value: str | bool | float = ""


def read_events(folder: Path) -> list[Event]:
    """A line that cannot be read becomes an `unknown` failure, so a probe never passes on half of its log."""
    events = []
    with contextlib.suppress(FileNotFoundError):
        for line in (folder / "events.jsonl").read_bytes().splitlines():
            try:
                events.append(msgspec.json.decode(line, type=Event))
            except msgspec.DecodeError as error:
                message = f"The probe's log is damaged ({error})."
                events.append(Event(event="failure", stage="run", status="unknown", error=message))
    return events


def count(events: Sequence[Event], kind: str) -> int:
    return sum(event.event == kind for event in events)


def settled(events: Sequence[Event], folders: Sequence[Path]) -> list[Event]:
    """Scan the files that were handed over, and drop this machine's paths."""
    scanned = [each for event in events for each in (_scan(event) if event.event == "scan" else [event])]
    return [
        replace(
            event,
            name=scrub(event.name, folders),
            error=shorten(scrub(event.error, folders), _MAX_ERROR_LENGTH),
            origin=scrub(event.origin, folders),
        )
        for event in scanned
    ]


def _scan(event: Event) -> list[Event]:
    from crosspin.scan import scan_file

    failure = Event(event="failure", stage=event.stage)
    try:
        scan = scan_file(Path(event.path))
    except BadInput as error:
        return [replace(failure, status="error", error=f"The model that was written cannot be read: {error}")]
    events = [
        Event(event="finding", stage=event.stage, finding=replace(each, model=event.name)) for each in scan.findings
    ]
    if not scan.complete and not events:
        return [replace(failure, status="unknown", error=f"Not all of {event.name} was read: {'; '.join(scan.unread)}")]
    return events


def add_up(spec: ProbeSpec, events: Sequence[Event]) -> ProbeResult:
    found = [event for event in events if event.finding]
    outcomes = [event for event in events if event.event in ("check", "failure")]
    failures = [event for event in outcomes if event.status not in ("pass", "untestable")]
    if not failures and not count(events, "passed"):  # a probe whose every test was skipped has shown nothing
        failures = [event for event in outcomes if event.event == "failure"]
    status = _status({event.status for event in failures}, has_findings=bool(found))
    # The exception that a non-finite tensor causes is kept as the error.
    cause = next((event for event in failures if event.status == status), failures[0] if failures else None)
    if status == "non-finite":
        cause = next((event for event in failures if event.status == "error"), cause)
    stage = (found[0] if status == "non-finite" and found else cause or events[-1]).stage

    # A tensor that survives quantizing is in each saved model, and is reported for the first.
    findings: dict[Finding, Finding] = {}
    for finding in filter(None, (event.finding for event in found)):
        findings.setdefault(replace(finding, model="", consumers=()), finding)
    notes = [event.name for event in events if event.event == "note"]
    if len(findings) > MAX_FINDINGS:
        notes.append(f"These are the first {MAX_FINDINGS} of {len(findings):,} findings.")
    return ProbeResult(
        probe=str(spec.id),
        advisory=spec.advisory,
        decides=spec.decides,
        status=status,
        stage=stage,
        error=cause.error or f"{cause.name} is {cause.status}" if cause else None,
        origin=cause.origin if cause else "",
        checks=tuple(
            Check(name=event.name, status=event.status, detail=event.error, basis=event.basis, figures=event.figures)
            for event in outcomes
            if event.event == "check"
        ),
        findings=tuple(findings.values())[:MAX_FINDINGS],
        notes=tuple(notes),
        facts={event.name: event.value for event in events if event.event == "fact"},
        source=spec.source,
    )


def _status(failures: set[Status], *, has_findings: bool) -> Status:
    if "unknown" in failures:
        return "unknown"
    status = worst([*failures, "pass"])
    if (has_findings or "non-finite" in failures) and status not in ("crash", "timeout"):
        return "non-finite"
    return status
