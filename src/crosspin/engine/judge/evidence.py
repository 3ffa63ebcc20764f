"""A pass rests on evidence: every selected test ended, and the process exited cleanly. This says what falls short."""

import re
import signal
from collections.abc import Sequence

import msgspec

from crosspin.engine.judge.events import Event, failure, of_kind
from crosspin.results.model import Stage, Status
from crosspin.utils.text import shorten

# pytest's exit statuses.
TESTS_FAILED, USAGE_ERROR, NO_TESTS = 1, 4, 5
# SIGKILL is how the kernel takes memory back for others. crosspin's own kills come with a verdict.
_FROM_OUTSIDE = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "SIGXCPU", "SIGXFSZ")


class Exit(msgspec.Struct, frozen=True):
    returncode: int
    output: str  # the tail
    verdict: tuple[Status, str] | None = None  # why the watchdog stopped it

    @property
    def signal(self) -> str | None:
        if self.returncode >= 0:
            return None
        return next((each.name for each in signal.Signals if each == -self.returncode), f"signal {-self.returncode}")

    @property
    def last_error(self) -> str:
        lines = [line for line in self.output.splitlines() if "error" in line.lower()]
        prefix = r"^.*?(?=\berror: )|^E +|^INTERNALERROR> *"
        return shorten(re.sub(prefix, "", lines[-1], count=1), 300) if lines else ""


def collected(log: Sequence[Event], which: str) -> int:
    """Count the tests that were `selected` or `deselected`."""
    return int(max((event.figures[which] or 0 for event in of_kind(log, "collected")), default=0))


def finished(log: Sequence[Event]) -> int:
    """Count the tests that have both an outcome and an end."""
    return len(_names(log, "test", "failure") & _names(log, "end"))


def is_in_mid_test(log: Sequence[Event]) -> bool:
    return len(of_kind(log, "begin")) > len(of_kind(log, "end"))


def stopped_early(ended: Exit, stage: Stage) -> Event | None:
    """Give the failure of a process that the watchdog stopped, or something outside it."""
    if ended.verdict:
        return failure(*ended.verdict, stage)
    if ended.signal in _FROM_OUTSIDE:
        return failure("unknown", f"The probe was stopped from outside ({ended.signal}).", stage)
    return None


def shortfall(log: Sequence[Event], ended: Exit) -> Event | None:
    """Give the failure that the way in which the process ended adds to a probe's own log."""
    stage = log[-1].stage if of_kind(log, "begin") else "import"
    stopped = next(iter(of_kind(log, "stopped")), None)
    if stop := stopped_early(ended, stage):
        return stop
    if ended.signal:
        return failure("crash", f"{ended.signal}: {ended.last_error}".rstrip(": "), stage)
    if is_in_mid_test(log) and not stopped:
        words = f"The process ended in mid-probe, with status {ended.returncode}. {ended.last_error}"
        return failure("crash", words, stage)
    if of_kind(log, "failure"):
        return None
    why = stopped.error if stopped else ended.last_error or f"it exited with status {ended.returncode}"
    if not of_kind(log, "collected"):
        return failure("error", f"pytest did not start: {why}", stage)
    selected = collected(log, "selected")
    if finished(log) < selected:
        return failure("error", f"pytest stopped after {finished(log)} of {selected} tests: {why}", stage)
    if ended.returncode and (selected or ended.returncode not in (USAGE_ERROR, NO_TESTS) or stopped):
        return failure("error", f"No test failed, but pytest did: {why}", stage)
    return None


def _names(log: Sequence[Event], *kinds: str) -> set[str]:
    return {event.name for event in of_kind(log, *kinds)}


def refused_arguments(output: str) -> str:
    """Name the arguments that pytest did not know."""
    refused = re.search(r"unrecognized arguments: (.*)", output)
    return refused[1] if refused else ""
