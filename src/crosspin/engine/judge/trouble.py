"""Tells the machine's trouble from a library's failure. The first is `unknown`: it says nothing of any version."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.judge.events import Event
from crosspin.results.model import ProbeResult

_MIN_FREE_BYTES = 2**20
_DISK = re.compile(
    r"No space left on device|Disk quota exceeded|Too many open files|Input/output error|disk is full"
    r"|File too large|File size limit exceeded"  # under `ulimit -f`
    r"|\d+ requested and \d+ written"  # NumPy, which drops the error's number
    r"|PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+"
)
_MEMORY = re.compile(
    r"\bMemoryError\b|ArrayMemoryError|Cannot allocate memory|can't allocate memory|std::bad_alloc"
    r"|can't start new thread|exit status 137\b|Signals\.SIGKILL"
)
_NETWORK = re.compile(
    r"probes have no network|OfflineModeIsEnabled|LocalEntryNotFoundError|outgoing traffic has been disabled"
    r"|couldn't connect to 'http|Could not resolve host|Temporary failure in name resolution"
    r"|Failed to fetch: `http|error sending request for url"  # uv
)
_DOWNLOAD = re.compile(
    r"^(?:E +|(?:FAILED|ERROR) .* - )?[\w.]*"
    r"(?:Connect(?:ion\w*)?Error|ConnectTimeout|ReadTimeout|URLError|gaierror|ProxyError|SSLError"
    r"|MaxRetryError|IncompleteRead|ChunkedEncodingError)\b|\b(?:429|5\d\d) (?:Server|Client) Error"
    r"|HTTP Error (?:429|5\d\d)|Server error '5\d\d|Network is unreachable",
    re.MULTILINE,
)
# Only at the usual ports of databases and queues. A test's own server may be down because of a version.
_NO_SERVER = re.compile(
    r"\b(?:5432|3306|1433|6379|11211|27017|5672|9200)\b.{0,80}(?:Connection refused|Connect call failed)"
    r"|Connect call failed.{0,40}\b(?:5432|6379|11211)\b|Can't connect to (?:local )?(?:MySQL )?server"
    r"|\.s\.PGSQL\.\d+.{0,20}No such file"
)
_IN_USE = re.compile(r"Address already in use|database is locked|(CUDA|MPS backend) out of memory")
# A library that is refused a cache goes on without it, and these errors are then still its own.
_OF_AN_INTERFACE = re.compile(r"(?:Import|ModuleNotFound|Attribute|Type|Syntax|Name)Error\b")
_DENIED = re.compile(r"[Pp]ermission|not permitted|Read-only")
REFUSED = "The sandbox refused a write"
_BUSY = "A port, a database or a GPU that the command needs is in use."
KILLED = "The command was killed, perhaps for lack of memory."
_NO_MEMORY = "The machine ran out of memory before the probe reached its limit."
CROWDED = (_BUSY, KILLED, _NO_MEMORY)  # troubles that a second run at the same time can cause
_LAST_LINES = 12  # an earlier line may tell of a failure that the command got over
_ASKED_FOR = re.compile(r"allocate (?P<number>\d+(?:\.\d*)?) (?P<unit>bytes|[KMGTPE]iB)")
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def is_disk_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _MIN_FREE_BYTES


def machine_trouble(text: str, memory_gb: float) -> str:
    """Say in a sentence which trouble an error's text shows, if any."""
    if _DISK.search(text):
        return "The disk is full or failing, or the size of files is limited."
    if _NETWORK.search(text):
        return "The probe asked for the network, which probes do not have."
    if _NO_SERVER.search(text):
        return "A server that the tests need is not running."
    if _MEMORY.search(text) and _bytes_asked_for(text) <= memory_gb * 2**30:
        return _NO_MEMORY
    return ""


def command_trouble(output: str) -> str:
    """Say the same of a command, from the end of its output. It may use the network, a port or a GPU."""
    lines = output.splitlines()
    failures = [line for line in lines if line.startswith("E  ")]  # pytest's, which warnings or coverage may follow
    ending = "\n".join([*failures, *lines[-_LAST_LINES:]])
    if (_DOWNLOAD.search(ending) or _NETWORK.search(ending)) and "probes have no network" not in ending:
        return "The command could not reach the network, or a download failed."
    if _IN_USE.search(ending):
        return _BUSY
    return machine_trouble(ending, float("inf"))


def excused(event: Event, memory_gb: float, *, disk_full: bool) -> Event:
    """Make the event `unknown` if it is a failure that the machine caused."""
    if event.status not in ("error", "crash", "timeout"):
        return event
    trouble = "The disk is full." if disk_full else machine_trouble(f"{event.error}\n{event.context}", memory_gb)
    return replace(event, status="unknown", error=f"{trouble} {event.error}") if trouble else event


def may_be_a_collision(result: ProbeResult) -> bool:
    """Tell whether a project's tests may have failed over a server or a port that another cell was using."""
    is_its_own = result.stage == "import" or _OF_AN_INTERFACE.match(result.error or "")
    return result.status == "error" and bool(result.failed_tests) and not is_its_own


def refused_by_sandbox(event: Event, refused: Sequence[str]) -> Event:
    """Make a failure `unknown` if one of the writes that the sandbox refused may have caused it."""
    if event.status != "error" or (_OF_AN_INTERFACE.match(event.error) and not _DENIED.search(event.error)):
        return event
    is_a_move = "cross-device" in refused[-1]  # of a folder, by a program other than Python
    advice = "`--sandbox copy` allows it." if is_a_move else "`--allow-write PATH` makes writes to a path real."
    return replace(event, status="unknown", error=f"{REFUSED}: {refused[-1]}. {advice} {event.error}".strip())


def _bytes_asked_for(text: str) -> float:
    sizes = (float(each["number"]) * 1024 ** _UNITS.index(each["unit"]) for each in _ASKED_FOR.finditer(text))
    return max(sizes, default=0)
