"""The cache of costly steps: the events that followed `probe.once`, under the step's content key."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from crosspin.cells.model import ProbeSpec
from crosspin.cells.sources import module_hash
from crosspin.locking.model import Request
from crosspin.running.events import Event
from crosspin.utils.cache import cache_folder
from crosspin.utils.files import digest, write_atomically


class Step(msgspec.Struct, frozen=True):
    cell: str
    events: Sequence[Event]


def salt(request: Request, spec: ProbeSpec) -> str:
    """The host's part of a key. The cell adds the content, and the versions of all that the step can load."""
    return digest([request.platform, request.python, spec.source, _machinery()])


@functools.cache
def _machinery() -> list[str]:
    """A stored step holds the scanner's findings and the plugin's events, so it depends on both."""
    package = Path(__file__).parent.parent
    files = [*sorted((package / "scan").rglob("*.py")), package / "running" / "events.py"]
    return [module_hash("plugin.py"), *(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)]


def save_step(key: str, step: Step) -> None:
    if all(event.status not in ("unknown", "timeout", "crash") for event in step.events):
        content = msgspec.json.encode(step)
        write_atomically(_path(key), b"%s\n%s" % (_checksum(key, content), content))


def load_step(key: str) -> Step | None:
    """A damaged entry is dropped, so that the step is measured again."""
    try:
        checksum, _, content = _path(key).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    if checksum != _checksum(key, content):
        drop_step(key)
        return None
    return msgspec.json.decode(content, type=Step)


def drop_step(key: str) -> None:
    _path(key).unlink(missing_ok=True)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).hexdigest().encode()


def _path(key: str) -> Path:
    return cache_folder("steps") / f"{Path(key).name}.json"
