"""What a probe logs inside a cell."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.results.model import Stage, Status
from crosspin.scan.finding import Finding
from crosspin.utils.text import scrub, shorten

_MAX_ERROR_LENGTH = 1500


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    event: str
    stage: Stage
    name: str = ""
    path: str = ""
    status: Status = "pass"
    error: str = ""
    origin: str = ""
    context: str = ""  # every exception that led to the error
    basis: str = "measured"
    figures: dict[str, float | None] = {}
    finding: Finding | None = None
    value: str | bool | float = ""


def failure(status: Status, error: str, stage: Stage = "run") -> Event:
    return Event(event="failure", stage=stage, status=status, error=error)


def read_events(folder: Path) -> list[Event]:
    """A line that cannot be read becomes an `unknown` failure, so a probe never passes on half of its log."""
    events = []
    with contextlib.suppress(FileNotFoundError):
        for line in (folder / "events.jsonl").read_bytes().splitlines():
            try:
                events.append(msgspec.json.decode(line, type=Event))
            except msgspec.DecodeError as error:
                events.append(failure("unknown", f"The probe's log is damaged ({error})."))
    return events


def of_kind(events: Sequence[Event], *kinds: str) -> list[Event]:
    return [event for event in events if event.event in kinds]


def scrubbed(events: Sequence[Event], folders: Sequence[Path]) -> list[Event]:
    """Without this machine's paths."""

    def clean(text: str) -> str:
        return shorten(scrub(text, folders), _MAX_ERROR_LENGTH) if text else ""

    return [
        replace(
            event, name=clean(event.name), error=clean(event.error), origin=clean(event.origin), path="", context=""
        )
        for event in events
    ]
