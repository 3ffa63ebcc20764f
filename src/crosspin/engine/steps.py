"""The cache of costly steps: the events that a `probe.once` logged, under the step's content key."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from crosspin.engine.judge.events import Event, of_kind
from crosspin.results.model import ProbeResult
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.sources import Sources, measuring_code_hash
from crosspin.utils.cache import cache_folder
from crosspin.utils.files import digest, write_atomically


class Step(msgspec.Struct, frozen=True):
    cell: str
    events: Sequence[Event]
    inputs: tuple[str, ...] = ()
    source: str = ""  # the hash of those inputs and of the scanner's readers, when the step was measured


@dataclass
class Replayed:
    """A probe's events, with those of each reused step in their place."""

    events: list[Event] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    reused: list[Step] = field(default_factory=list)


def salt(cell: Cell, spec: ProbeSpec, model: str | None) -> str:
    """Make the host's part of a key. The cell adds the content, and the versions of all that the step can load."""
    # A built-in workaround shows in the content. A project's own may patch the converter itself.
    id = str(spec.id) if spec.is_own else ""
    return digest([cell.request.platform, cell.request.python, spec.source, measuring_code_hash(), id, model])


def replay(events: Sequence[Event], cell: Cell, inputs: tuple[str, ...], *, save: bool) -> Replayed | None:
    """Store each step that ran to its end. None if a step that the probe meant to reuse is gone, or out of date."""
    replayed, starts = Replayed(), {}
    for event in events:
        replayed.events.append(event)
        if event.event == "once":
            replayed.keys.append(event.name)
            starts[event.name] = len(replayed.events)
        elif event.event == "once-done" and save:
            own = replayed.events[starts[event.name] : -1]
            if not of_kind(own, "leak"):
                save_step(event.name, Step(cell.name, own, inputs, _source(own, inputs, cell)))
        elif event.event == "reuse":
            step = load_step(event.name)
            if step is None or step.source != _source(step.events, step.inputs, cell):
                drop_step(event.name)
                return None
            replayed.keys.append(event.name)
            replayed.reused.append(step)
            replayed.events += [each for each in step.events if each.event not in ("once", "once-done", "reuse")]
    return replayed


def _source(events: Sequence[Event], inputs: tuple[str, ...], cell: Cell) -> str:
    return Sources(cell.root).hash("", inputs, {event.name for event in of_kind(events, "scanned")})


def save_step(key: str, step: Step) -> None:
    if all(event.status not in ("unknown", "timeout", "crash") for event in step.events):
        content = msgspec.json.encode(step)
        write_atomically(_path(key), b"%s\n%s" % (_checksum(key, content), content))


def load_step(key: str) -> Step | None:
    """Read a step. None if there is none, or if it is damaged."""
    try:
        checksum, _, content = _path(key).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return msgspec.json.decode(content, type=Step) if checksum == _checksum(key, content) else None


def drop_step(key: str) -> None:
    _path(key).unlink(missing_ok=True)


def drop_steps(result: ProbeResult) -> None:
    for key in (result.step, *result.later_steps):
        drop_step(key)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).hexdigest().encode()


def _path(key: str) -> Path:
    return cache_folder("steps") / f"{Path(key).name}.json"
