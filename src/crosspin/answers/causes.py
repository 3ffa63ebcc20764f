"""What failed, in a form that cells with the same failure share."""

import functools
import re
from typing import NamedTuple

from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult, Status
from crosspin.results.verdict import passing_workarounds
from crosspin.utils.text import first_line

_IMPORTED_FILE = re.compile(r" \([^()]*(?:\.py|\.so|unknown location)\)")
_SOURCE_PLACE = re.compile(r"(?<=: )\[ONNXRuntimeError\].*\.cc:\d+ .*\) ")  # its status, file and C++ signature
_NOT_FAILURES = ("pass", "unknown", "untestable")


class Cause(NamedTuple):
    status: Status
    what: str  # the package that is clashed over, the probe whose numbers are wrong, or an error's signature
    workarounds: tuple[str, ...] = ()  # with each of these, the probe passed


def causes(result: CellResult, *, advisory: bool = False) -> dict[Cause, list[ProbeResult]]:
    """Each way in which the cell failed, with the probes that showed it."""
    if result.status == "conflict":
        return {Cause("conflict", result.clash.package if result.clash else ""): []}
    found: dict[Cause, list[ProbeResult]] = {}
    for probe in result.results:
        if probe.status not in _NOT_FAILURES and (probe.decides or (advisory and not probe.id.workaround)):
            rescuers = [] if probe.id.workaround else passing_workarounds(probe.probe, result.results)
            is_about_numbers = probe.status in ("non-finite", "inaccurate") or not probe.error
            what = probe.probe if is_about_numbers else error_signature(probe.error)
            found.setdefault(Cause(probe.status, what, tuple(rescuers)), []).append(probe)
    return found


def plain_error(probe: ProbeResult) -> str:
    return _plain(probe.error or "")


@functools.cache
def _plain(error: str) -> str:
    line = first_line(re.sub(r"^(\w+:)\s+", r"\1 ", error), 1000)  # some messages start on the next line
    return _SOURCE_PLACE.sub("", _IMPORTED_FILE.sub("", line))


def describe_cause(cause: Cause, probes: list[ProbeResult]) -> str:
    """True of every one of `probes`."""
    if cause.status == "conflict":
        return f"the requirements clash{f' over {cause.what}' if cause.what else ''}"
    if cause.what == probes[0].probe:
        patterns = {each.findings[0].cause if each.findings else "" for each in probes}
        pattern = patterns.pop().replace("-", " ") if len(patterns) == 1 else ""
        return f"{cause.what} ends as {cause.status}{f' ({pattern})' if pattern else ''}"
    errors = {plain_error(each) for each in {each.error: each for each in probes}.values()}
    return first_line(errors.pop() if len(errors) == 1 else cause.what, 160)
