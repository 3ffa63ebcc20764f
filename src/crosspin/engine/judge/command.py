"""What the end of a command amounts to, as the events that a probe would have logged."""

import re
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.engine.judge.events import Event, failure, of_kind
from crosspin.engine.judge.evidence import Exit, stopped_early
from crosspin.engine.judge.trouble import KILLED, command_trouble
from crosspin.engine.observer import Facts
from crosspin.results.failure import Failure, read_failure, read_frames, read_handled
from crosspin.results.model import Status
from crosspin.specs.model import ProbeSpec
from crosspin.utils.text import printable

NOT_STARTED, EXIT_STATUS, PORT_IN_USE = "not_started", "exit_status", "port_in_use"  # facts of the result
SERVER = "server"  # how it answered, if it was stopped as a server
# Of a watched command that failed: top-level modules, the last in time first, and whether it wrote to its folder.
IMPORTED, MISSED, CALLED, WROTE = "imported", "missed", "called", "wrote"
HANDLED = "handled"  # the exception whose handler raised the one that failed it
SET_ASIDE = "It was set aside, as it took far longer than the runs before it."
_MAX_MISSED, _FACT_CHARACTERS = 30, 1400
_ENDING_CHARACTERS = 20_000
# These only say that another process failed.
_OF_A_CHILD = ("CalledProcessError", "ChildFailedError", "CellExecutionError", "PapermillExecutionError")
_SHELL_OFFSET = 128  # a shell, make or uv exits with this plus the signal that ended its child
_CRASHES = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)
_FROM_OUTSIDE = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGXCPU, signal.SIGXFSZ)
# How sh, bash, make, xargs and Python's subprocess report a child that was killed.
_SHELLS_CHILD_KILLED = re.compile(r"^(?:\S+: (?:line \d+: +\d+ )?)?Killed\b(?:: 9)?(?: {2,}.*)?$", re.MULTILINE)
_CHILD_KILLED = re.compile(
    r"\*\*\* .*(?:Killed|Terminated|Error 1(?:37|43))$"
    r"|terminated by signal (?:9|15)\b|Signals\.SIG(?:KILL|TERM)|SIGKILL\(-9\)|exit ?(?:code|status)\W+(?:-9|137)\b",
    re.MULTILINE,
)


def command_events(spec: ProbeSpec, log: Sequence[Event], ended: Exit, facts: Facts, root: Path | None) -> list[Event]:
    tests = [_test(name, outcome) for name, outcome in _outcomes(facts).items()]
    remarks = [_fact(PORT_IN_USE, True)] if "ddress already in use" in ended.output else []
    ending = list(_ending(spec, log, ended, facts, root))
    if spec.watch and of_kind(ending, "failure"):
        remarks += _what_it_used(facts, root)
    return [*log, *tests, *remarks, *ending]


def signal_of(log: Sequence[Event]) -> str | None:
    """Name the signal that ended the command, or the program that it wraps."""
    for returncode in (int(event.value) for event in of_kind(log, "exit")):
        number = -returncode if returncode < 0 else returncode - _SHELL_OFFSET
        if returncode < 0 or number in (*_CRASHES, *_FROM_OUTSIDE):
            return Exit(-number, "").signal
    return None


def _ending(spec: ProbeSpec, log: Sequence[Event], ended: Exit, facts: Facts, root: Path | None) -> Iterator[Event]:
    if spec.watch and ended.verdict:
        yield from _stopped(*ended.verdict, ended, facts, root)
    elif stop := stopped_early(ended, "run"):
        yield stop
    elif not_started := of_kind(log, "not-started"):
        yield from (_fact(NOT_STARTED, True), failure("untestable", not_started[0].error))
    elif not of_kind(log, "end"):
        yield failure("unknown", f"The command's end was not recorded. {ended.last_error}".strip())
    elif _was_killed(log, ended.output):
        yield failure("unknown", KILLED)
    elif returncode := int(of_kind(log, "exit")[0].value):
        yield from (
            _fact(EXIT_STATUS, returncode),
            _failure(returncode, signal_of(log), ended, _exception(ended, facts, root)),
        )
    elif failed := [name for name, outcome in _outcomes(facts).items() if outcome == "failed"]:
        yield _raised(_exception(ended, facts, root) or Failure("", f"{failed[0]} failed, though it exited 0."))
    elif facts["runner"] and set(_outcomes(facts).values()) <= {"skipped"}:
        yield failure("untestable", "Every test was skipped." if facts["test"] else "No test ran.")
    elif len(facts["finished"]) < len(facts["runner"]):
        yield failure("error", "The test run ended before all of its tests had run, though it exited 0.")
    elif spec.options["outputs"] and not of_kind(log, "handed-over"):
        yield failure("error", f"It wrote nothing that matches {spec.options['outputs']}.")
    elif spec.watch and spec.watch.goal and {state for (state,) in facts["goal"]} == {"missed"}:
        yield failure(
            "untestable", "It exits 0, but never gets to {}, line {}, where it failed.".format(*spec.watch.goal)
        )


def _stopped(status: Status, why: str, ended: Exit, facts: Facts, root: Path | None) -> Iterator[Event]:
    """Give the end of a command that was stopped while it was watched."""
    if status in ("pass", "error"):
        yield _fact(SERVER, why)
    if status == "pass":
        yield Event(event="note", stage="run", name=f"{why} Only that was tested.")
    elif status == "error":
        yield _excused(_raised(_exception(ended, facts, root) or Failure("", why)), ended)
    else:
        stacks = dict.fromkeys(text for _, text in facts["stack"])
        yield replace(failure(status, why), frames=read_frames("".join(stacks), root))


def _what_it_used(facts: Facts, root: Path | None) -> Iterator[Event]:
    missed = [name for (name,) in facts["missed"]]
    imported = [name for (name,) in facts["import"] if name not in sys.stdlib_module_names and name not in missed]
    # What ran on behalf of another package comes first, as the innermost frame of a traceback does.
    called = [modules[0] for modules in sorted(facts["called"], key=len)]
    for name, modules in ((IMPORTED, imported), (MISSED, missed[-_MAX_MISSED:]), (CALLED, called)):
        yield _fact(name, " ".join(dict.fromkeys(reversed(modules)))[:_FACT_CHARACTERS])
    for handled in filter(None, (read_handled(printable(text)) for (text,) in facts["exception"][-1:])):
        yield _fact(HANDLED, handled.text[:_FACT_CHARACTERS])
    yield _fact(WROTE, any(f"{root}/" in path and "__pycache__" not in path for (path,) in facts["write"]))


def _was_killed(log: Sequence[Event], output: str) -> bool:
    """Tell whether the command or a child was killed from outside. A pipeline exits 0 even so."""
    is_told = _SHELLS_CHILD_KILLED.search(output) or (of_kind(log, "exit")[0].value and _CHILD_KILLED.search(output))
    return bool(is_told) or signal_of(log) in [number.name for number in _FROM_OUTSIDE]


def _exception(ended: Exit, facts: Facts, root: Path | None) -> Failure | None:
    """Find the exception that failed the command: as its process logged it, or else as it was printed."""
    logged = [found for (text,) in facts["exception"] if (found := read_failure(printable(text), root))]
    # One that the output does not end with was a child's, and the command got over it.
    shown = [found for found in logged if facts["runner"] or found.kind in ended.output[-_ENDING_CHARACTERS:]]
    causes = [found for found in shown if found.kind not in _OF_A_CHILD] or shown
    return causes[-1] if causes else read_failure(ended.output, root)


def _failure(returncode: int, signal_name: str | None, ended: Exit, found: Failure | None) -> Event:
    last_line = ended.output.strip().rpartition("\n")[2]
    if signal_name:
        crash = Failure(
            "", f"{signal_name}: {ended.last_error or last_line}".rstrip(": "), found.frames if found else ()
        )
        return replace(_raised(crash), status="crash")
    return _excused(_raised(found or Failure("", f"exit status {returncode}: {last_line}".rstrip(": "))), ended)


def _excused(raised: Event, ended: Exit) -> Event:
    trouble = command_trouble(f"{ended.output}\n{raised.error}")
    return replace(raised, status="unknown", error=f"{trouble} {raised.error}") if trouble else raised


def _raised(found: Failure) -> Event:
    at_import = found.in_import or found.kind in ("ImportError", "ModuleNotFoundError")
    event = failure("error", found.text, "import" if at_import else "run")
    return replace(event, origin=found.origin, frames=found.frames)


def _outcomes(facts: Facts) -> dict[str, str]:
    """Give each test's outcome in the last run that had it. Within one run a failure stays, as of a teardown."""
    last: dict[tuple[str, str], tuple[str, str]] = {}
    for name, outcome, run, folder in facts["test"]:
        if last.get((folder, name)) != ("failed", run):
            last[folder, name] = (outcome, run)
    outcomes = {name: outcome for (_, name), (outcome, _) in last.items()}
    # Suites in two folders may each have a test of one name.
    return outcomes | {name: outcome for (_, name), (outcome, _) in last.items() if outcome == "failed"}


def _test(name: str, outcome: str) -> Event:
    return Event(event="test", stage="run", name=name, value=outcome)


def _fact(name: str, value: str | bool | float) -> Event:
    return Event(event="fact", stage="run", name=name, value=value)
