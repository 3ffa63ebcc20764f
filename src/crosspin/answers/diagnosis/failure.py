"""The exception that ended a command, and its frames, from Python's or pytest's output."""

import re
from dataclasses import dataclass

from crosspin.results.verdict import error_signature
from crosspin.running.command.worker import SITE, CommandRun
from crosspin.utils.text import shorten

_FRAME = re.compile(r' *File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in (?P<function>.+))?')
_PYTEST_FRAME = re.compile(r"(?P<file>\S+\.py):(?P<line>\d+):(?: in (?P<function>\S+)| \w*)?")
_EXCEPTION = re.compile(r"(?:E +)?(?P<kind>(?:\w+\.)*[A-Z_]\w*)(?::(?P<message>.*))?")
_STANDARD_LIBRARY = re.compile(r"<|.*/lib/python3\.\d+/")
_CAUSE, _CONTEXT = "The above exception was the direct cause", "During handling of the above exception"
_MESSAGE_LINES = 3


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str
    code: str

    @property
    def installed_file(self) -> str | None:
        """Its path from site-packages."""
        return self.file.partition(f"{SITE}/")[2] or None

    @property
    def is_users(self) -> bool:
        return self.file == "<string>" or not _STANDARD_LIBRARY.match(self.file)


@dataclass(frozen=True)
class Failure:
    kind: str  # the exception's class, or nothing if there is no traceback
    message: str
    frames: tuple[Frame, ...] = ()  # the outermost first

    def __str__(self) -> str:
        return shorten(": ".join(filter(None, [self.kind, self.message])), 240)

    @property
    def signature(self) -> str:
        """Without paths, which differ from run to run, and without Python's guess at what was meant."""
        return error_signature(re.sub(r"\S*/\S+|\.? Did you mean.*", "", f"{self.kind}: {self.message}"))

    @property
    def in_import(self) -> bool:
        """Whether it came while an installed module was being imported."""
        return any(frame.installed_file and frame.function == "<module>" for frame in self.frames[1:])

    @property
    def position(self) -> tuple[int, ...]:
        return tuple(frame.line for frame in self.frames if frame.is_users)


def read_failure(run: CommandRun) -> Failure:
    if run.fault:
        return Failure("", run.fault)
    found = _last_exception(run.output.splitlines())
    if found and run.returncode > 0:
        return found
    last_line = run.output.strip().rpartition("\n")[2]
    ending = f"killed by signal {-run.returncode}" if run.returncode < 0 else f"exit status {run.returncode}"
    return Failure("", ": ".join(filter(None, [ending, last_line])), found.frames if found else ())


def _last_exception(lines: list[str]) -> Failure | None:
    """Its root cause: libraries wrap a failed lazy import in an exception that hides it."""
    last: Failure | None = None
    frames: list[Frame] = []
    is_wrapper = False
    for number, line in enumerate(lines):
        following = lines[number + 1 : number + _MESSAGE_LINES + 1]
        if frame := _FRAME.fullmatch(line) or _PYTEST_FRAME.fullmatch(line.rstrip()):
            code = following[0].strip() if following and following[0].startswith("    ") else ""
            frames.append(Frame(frame["file"], int(frame["line"]), frame["function"] or "", code))
        elif line.startswith((_CAUSE, _CONTEXT)):
            is_wrapper = line.startswith(_CAUSE)
        elif (raised := _EXCEPTION.fullmatch(line)) and (frames or line.startswith("E ")) and _is_class(raised, line):
            if is_wrapper and last:
                last = Failure(last.kind, last.message, (*frames, *last.frames))
            else:
                message = (raised["message"] or "").strip() or _continuation(raised, following)
                last = Failure(raised["kind"].rpartition(".")[2], message, tuple(frames))
            frames, is_wrapper = [], False
    return last


def _is_class(raised: re.Match[str], line: str) -> bool:
    return line != "E" and raised["kind"] != "Traceback"


def _continuation(raised: re.Match[str], following: list[str]) -> str:
    """A message that starts on the next line."""
    return " ".join(" ".join(following).split()) if raised["message"] is not None else ""
