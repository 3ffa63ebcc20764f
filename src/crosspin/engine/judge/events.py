"""What a check logs while it runs."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crosspin.results.failure import Frame
from crosspin.results.model import Stage, Status
from crosspin.scan.finding import Finding
from crosspin.utils.text import Scrubber, shorten

_MAX_ERROR_LENGTH = 1500


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    event: str
    stage: Stage
    name: str = ""
    path: str = ""
    status: Status = "pass"
    error: str = ""
    origin: str = ""
    frames: tuple[Frame, ...] = ()
    context: str = ""  # every exception that led to the error
    basis: str = "measured"
    figures: dict[str, float | None] = {}
    finding: Finding | None = None
    value: str | bool | float = ""


def failure(status: Status, error: str, stage: Stage = "run") -> Event:
    return Event(event="failure", stage=stage, status=status, error=error)


def read_events(folder: Path) -> list[Event]:
    """Read a log. A line that cannot be read becomes an `unknown` failure, so that no probe passes on half a log."""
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


def scrubbed(events: Sequence[Event], folders: Sequence[Path], outside: Callable[[str], str] = str) -> list[Event]:
    """Take secrets and this machine's paths out of every text. `outside` undoes the sandbox's own paths first."""
    scrubber = Scrubber(folders)

    @functools.cache
    def clean(text: str) -> str:
        return shorten(scrubber(outside(text)), _MAX_ERROR_LENGTH) if text else ""

    return [
        replace(
            event,
            name=clean(event.name),
            error=clean(event.error),
            origin=clean(event.origin),
            frames=tuple(replace(frame, file=clean(frame.file), code=clean(frame.code)) for frame in event.frames),
            value=clean(event.value) if isinstance(event.value, str) else event.value,
            path="",
            context="",
        )
        for event in events
    ]
