"""Finds recorded failures in a pasted log. The message must be there word for word, and come from the same place."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crosspin.answers.causes import plain_error
from crosspin.answers.pasted.frames import Frames, read_frames
from crosspin.answers.pasted.text import tidy
from crosspin.answers.versions import minor
from crosspin.matrix.model import PYTHON
from crosspin.probes.export import exporter_of
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult, ProbeResult

_SPECIFIC = 30  # characters. A shorter message counts only together with its exception's name.
_COMPARED = 110  # what follows is mostly advice and values
_ENDING = 60
_EXCEPTION = re.compile(r"(?:SIG[A-Z]+: )?(?:[\w.]*(?:Error|Exception|Fail|Argument)|error): ")
_IMPORT_ERRORS = ("ImportError: cannot import name", "ModuleNotFoundError")
# A message of Python's own, with no name in it, can come from anywhere.
_GENERIC = re.compile(
    r"(?:Index|Key|Type|Value|Assertion|ZeroDivision)Error:?(?:[a-z ]{0,40}| '?\w{0,3}'?)|.*'NoneType' object.*|\w+:?"
)
_VERSION = r"(?:==|>=|v)?(?P<version>\d{1,9}(?:\.\d{1,9}){1,3})[\w.+,<>=]{0,20}?"


@dataclass
class Match:
    message: str  # as recorded
    reported: str = ""  # where the matched wording comes from, if no run printed it
    cells: list[CellResult] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)  # none for a clash
    forced: list[str] = field(default_factory=list)  # the forced runs that showed it


class Signature(NamedTuple):
    """What a log must show to be a recorded failure."""

    essence: str
    words: tuple[str, ...]  # a traceback through any library names one of these
    file: str = ""  # that raised it, where the message alone says nothing
    importer: str = ""  # the module whose import failed, which is the one to blame

    def is_raised_in(self, frames: Frames) -> bool:
        if self.file:
            return self.file in frames.raising_files
        if self.importer and frames.packages:
            return any(each.partition("/")[0] == self.importer for each in frames.raising_files)
        return True


def squeezed(text: str) -> str:
    """Without spaces, line breaks, quotes or box lines, so that wrapping and styling make no difference."""
    return re.sub(r"[\s'\"`|\u2500-\u257f]+", "", text).lower().replace("_", "-")


def _wording(text: str) -> str:
    return re.sub(r"(?<![a-z\d])\d+(?:\.\d+)*", "0", squeezed(text))


@functools.cache
def essence(error: str) -> str:
    prefix = _EXCEPTION.match(error)
    message = error[prefix.end() :] if prefix else error
    error = error.removeprefix(re.sub(r"(SIG[A-Z]+: )?.*", r"\1", error, count=1))
    return _wording(message if len(message) >= _SPECIFIC else error).rstrip(".")[:_COMPARED]


def find_matches(text: str, results: Sequence[CellResult]) -> list[Match]:
    text = tidy(text)
    matches = [*_errors(text, results), *_clashes(squeezed(text), results)]
    return sorted(matches, key=lambda match: -len(match.cells))


def _errors(text: str, results: Sequence[CellResult]) -> list[Match]:
    wording, frames = _wording(text), read_frames(text)
    reported = [each for each in libraries().wordings if _wording(each.text) in wording]

    @functools.cache
    def source_of(error: str) -> str | None:
        if essence(error) in wording:
            return ""
        return next((each.source for each in reported if each.like in error), None)

    is_called_from = functools.cache(lambda word: word in wording)
    matches: dict[str, Match] = {}
    for cell, forced, probe in _failures(results):
        error = plain_error(probe)
        source = source_of(error)
        if source is None:
            continue
        sign = _signature(cell, probe)
        if not sign.is_raised_in(frames) or (frames.packages and not any(map(is_called_from, sign.words))):
            continue
        match = matches.setdefault(essence(error), Match(error, source))
        if forced:
            match.forced.append(f"{cell.name} forced to {forced}")
        if not match.cells or match.cells[-1] is not cell:
            match.cells.append(cell)
        match.probes.append(probe)
    return list(matches.values())


def signatures(results: Sequence[CellResult]) -> Iterator[tuple[Signature, ProbeResult]]:
    """Each recorded failure that a log can match."""
    return ((_signature(cell, probe), probe) for cell, _, probe in _failures(results))


def ending(error: str) -> str:
    """With its numbers, which tell apart the cases of one message."""
    return squeezed(error.partition(": ")[2][-_ENDING:])


def wordings_of(error: str) -> list[str]:
    """A log matches if it holds one of these, once it is squeezed and each number is 0."""
    return [essence(error), *(_wording(each.text) for each in libraries().wordings if each.like in error)]


def _signature(cell: CellResult, probe: ProbeResult) -> Signature:
    error, words = plain_error(probe), tuple(map(_wording, _context(cell, probe)))
    if _GENERIC.fullmatch(error):
        return Signature(essence(error), words, file=probe.origin or "?")
    importer = probe.origin.partition("/")[0] if error.startswith(_IMPORT_ERRORS) else ""
    return Signature(essence(error), words, importer=importer)


def _failures(results: Sequence[CellResult]) -> Iterator[tuple[CellResult, str, ProbeResult]]:
    for cell in results:
        for forced, probes in [("", cell.results), *((" ".join(run.forced), run.results) for run in cell.forced_runs)]:
            for probe in probes:
                if probe.error and probe.status in ("crash", "error", "non-finite") and not probe.id.workaround:
                    yield cell, forced, probe


def _context(cell: CellResult, probe: ProbeResult) -> list[str]:
    """A traceback of this failure names one of these. scikit-learn also says "Input X contains infinity" to others."""
    known, raiser = libraries(), probe.origin.partition("/")[0]
    axes = [known.modules.get(axis, axis.partition("-")[0]) for axis in cell.axes if axis != PYTHON]
    axes = [module for module in axes if module not in known.shared_modules]
    converter = [known.converters[probe.id.base]] if probe.id.base in known.converters else []
    if export := probe.id.export:
        converter = [exporter_of(export).needs[0]]
    if converter and raiser in known.shared_modules:
        return converter
    return [*converter, *axes, *filter(None, [raiser])]


def _clashes(text: str, results: Sequence[CellResult]) -> Iterator[Match]:
    """pip, `pip check` and uv each name a release and the package that it asks for."""

    @functools.cache
    def complaining(asker: str, package: str) -> set[tuple[int, ...]]:
        pattern = rf"{re.escape(asker)}{_VERSION}(?:requires|hasrequirement|dependson){re.escape(package)}(?![a-z-])"
        found = re.finditer(pattern, text) if re.search("incompatible|butyouhave|conflict|nosolution", text) else ()
        return {minor(match["version"]) for match in found if not text.endswith("-", 0, match.start())}

    matches: dict[str, Match] = {}
    for cell in results:
        clash = cell.clash
        for asker in (side.asker for side in clash.sides) if clash else ():
            series = complaining(asker, clash.package) if clash and asker else set()
            if clash and series and (asker not in cell.versions or minor(cell.versions[asker]) in series):
                matches.setdefault(clash.package, Match(cell.reason, "an installer's message")).cells.append(cell)
                break
    yield from matches.values()
