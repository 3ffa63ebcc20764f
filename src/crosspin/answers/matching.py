"""Finds recorded failures in a pasted log. The message must be there word for word, and come from the same place."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crosspin.answers.causes import plain_error
from crosspin.answers.pasted.frames import OWN, Frames, read_frames
from crosspin.answers.pasted.text import tidy
from crosspin.matrix.model import PYTHON
from crosspin.probes.export import exporter_of
from crosspin.probes.ids import parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult, ProbeResult

VARYING = r"(?<![a-z\d])\d+(?:\.\d+)*|(?<=dtype\(float)\d+"  # in a squeezed text. The site's script uses it too.
_SPECIFIC = 30  # characters. A shorter message counts only together with its exception's name.
_COMPARED = 110  # what follows is mostly advice and values
_ENDING = 60
_EXCEPTION = re.compile(r"(?:SIG[A-Z]+: )?(?:[\w.]*(?:Error|Exception|Fail|Argument)|error): ")
# A message of Python's own that names no part of a library can come from anywhere.
_GENERIC = re.compile(
    r"(?:Index|Type|Value|Assertion|ZeroDivision)Error:?(?:[a-z ]{0,40}| '?\w{0,3}'?)|KeyError: .{0,60}"
    r"|.*'(?:NoneType|bool|dict|float|int|list|set|str|tuple)' object.*|\w+:?"
)


class Signature(NamedTuple):
    """What a log must show to be a recorded failure."""

    essence: str
    raiser: str = ""  # how the path of the file that raised it starts, where that decides whose failure it is
    needs_frames: bool = False  # the message alone says nothing
    is_callers: bool = False  # it was raised in the line that called the library, so a user's own frame will do


@dataclass(eq=False)
class Match:
    """One recorded failure, with all the runs that had it."""

    message: str
    signature: Signature
    words: dict[str, None] = field(default_factory=dict)  # a traceback through any library has one in a path
    cells: list[CellResult] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)  # the forced runs that showed it

    @functools.cached_property
    def wordings(self) -> dict[str, str]:
        """Map each text that stands for it to where that was reported, or to nothing if a run printed it."""
        reported = (wording for wording in libraries().wordings if wording.like in self.message)
        return {self.signature.essence: "", **{_wording(wording.text): wording.source for wording in reported}}

    @property
    def ending(self) -> str:
        """Give its end with the numbers, which tell apart the cases of one message."""
        return squeezed(self.message.partition(": ")[2][-_ENDING:])

    def fits(self, frames: Frames) -> bool:
        signature = self.signature
        if not frames.raising_files:
            return not signature.needs_frames
        if signature.raiser:
            return any(file.startswith(signature.raiser) for file in frames.raising_files)
        if frames.raising_files == [OWN]:
            return signature.is_callers
        paths = squeezed(" ".join(frames.files))
        return any(word in paths for word in self.words)


class Log:
    def __init__(self, text: str) -> None:
        text = tidy(text)
        self.squeezed, self._wording, self._frames = squeezed(text), _wording(text), read_frames(text)

    def source_of(self, match: Match) -> str | None:
        """Say where the log's wording of a failure comes from. None, if the log does not have that failure."""
        source = next((source for wording, source in match.wordings.items() if wording in self._wording), None)
        return source if source is not None and match.fits(self._frames) else None


def squeezed(text: str) -> str:
    """Drop spaces, line breaks, quotes and box lines, so that wrapping and styling make no difference."""
    return re.sub(r"[\s'\"`|\u2500-\u257f]+", "", text).lower().replace("_", "-")


def _wording(text: str) -> str:
    return re.sub(VARYING, "0", squeezed(text))


@functools.cache
def essence(error: str) -> str:
    prefix = _EXCEPTION.match(error)
    message = error[prefix.end() :] if prefix else error
    error = error.removeprefix(re.sub(r"(SIG[A-Z]+: )?.*", r"\1", error, count=1))
    return _wording(message if len(message) >= _SPECIFIC else error).rstrip(".")[:_COMPARED]


def find_matches(text: str, results: Sequence[CellResult]) -> list[Match]:
    log = Log(text)
    return [match for match in recorded(results) if log.source_of(match) is not None]


def recorded(results: Sequence[CellResult], *, by_numbers: bool = False) -> list[Match]:
    """Group the failures, the commonest first. With `by_numbers`, two that differ in a number stay apart."""
    matches: dict[tuple[Signature, str], Match] = {}
    for cell, forced, probe in _failures(results):
        error = plain_error(probe)
        signature = _signature(error, probe.origin)
        key = signature, error if by_numbers else ""
        match = matches.get(key) or matches.setdefault(key, Match(error, signature))
        match.words |= _context(tuple(cell.axes), probe.probe, probe.origin)
        if forced:
            match.forced.append(f"{cell.name} forced to {forced}")
        if not match.cells or match.cells[-1] is not cell:
            match.cells.append(cell)
        match.probes.append(probe)
    return sorted(matches.values(), key=lambda match: -len(match.cells))


@functools.cache
def _signature(error: str, origin: str) -> Signature:
    package = origin.partition("/")[0]
    importer = f"{package}/" if package != origin else origin
    if _GENERIC.fullmatch(error):
        return Signature(essence(error), origin or "?", needs_frames=True)
    if error.startswith("ModuleNotFoundError"):
        return Signature(essence(error), importer or "?", needs_frames=True)
    is_callers = package in ("", "crosspin") or not origin.count("/")
    if error.startswith("ImportError: cannot import name") and not is_callers:
        return Signature(essence(error), importer)
    return Signature(essence(error), is_callers=is_callers)


def _failures(results: Sequence[CellResult]) -> Iterator[tuple[CellResult, str, ProbeResult]]:
    for cell in results:
        for forced, probes in [("", cell.results), *((" ".join(run.forced), run.results) for run in cell.forced_runs)]:
            for probe in probes:
                if probe.error and probe.status in ("crash", "error", "non-finite") and not probe.id.workaround:
                    yield cell, forced, probe


@functools.cache
def _context(packages: Sequence[str], probe: str, origin: str) -> dict[str, None]:
    """Name what a traceback of this failure goes through. scikit-learn says "contains infinity" to others too."""
    known, raiser, id = libraries(), origin.partition("/")[0], parse_probe_id(probe)
    axes = [known.modules.get(axis, axis.partition("-")[0]) for axis in packages if axis != PYTHON]
    axes = [module for module in axes if module not in known.shared_modules]
    converter = [known.converters[id.base]] if id.base in known.converters else []
    if id.export:
        converter = [exporter_of(id.export).needs[0]]
    words = converter if converter and raiser in known.shared_modules else [*converter, *axes, raiser]
    return dict.fromkeys(map(squeezed, filter(None, words)))
