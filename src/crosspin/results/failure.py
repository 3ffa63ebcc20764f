"""How a check failed: the one type, the one parser of tracebacks, and the one test of whether two are the same."""

import functools
import re
from pathlib import Path
from typing import Self

import msgspec

from crosspin.utils.text import first_line, shorten

SITE, STANDARD_LIBRARY = "<site-packages>", "<stdlib>"  # stand for those folders in a frame's file
_FRAME = re.compile(r' *File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in (?P<function>.+))?')
_PYTEST_FRAME = re.compile(r"(?P<file>\S+\.py):(?P<line>\d+):(?: in (?P<function>\S+)| \w*)?")
_EXCEPTION = re.compile(r"(?:E +)?(?P<kind>(?:\w+\.)*[A-Z_]\w*)(?::(?P<message>.*))?")
_CYTHON_FILE = re.compile(r"[^/<].*\.p(?:yx|xd|xi)")  # named as it was when its package was built
_NOTEBOOK_CELL = re.compile(r"\.ipynb, cell (\d+)$")
_CAUSE, _CONTEXT = "The above exception was the direct cause", "During handling of the above exception"
_MESSAGE_LINES = 3
_SET_OF_STRINGS = re.compile(r"(?<=\{)'[^']*'(?:, '[^']*')+(?=\})")  # each process prints one in another order
_NO_PART_OF_A_SIGNATURE = re.compile(
    r" \([^()]*(?:\.py|\.so|unknown location)\)"  # the file that a failed import names
    r"|\.? Did you mean.*|(?<![\w./>-])(?:tmp)?/[\w.-]+/[^\s'\"]+"  # Python's guess, and a path that may be random
    r"|^Failed: (?:exit status \d+: (?=[\w.]+(?::|$))|(?=exit status))"  # format 1 may have it before a command's error
)


class Frame(msgspec.Struct, frozen=True, gc=False):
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
        return self.file == "<string>" or not self.file.startswith("<")


class Failure(msgspec.Struct, frozen=True):
    kind: str  # the exception's class, or nothing if there is no traceback
    message: str
    frames: tuple[Frame, ...] = ()  # the outermost first

    @classmethod
    def from_error(cls, error: str, frames: tuple[Frame, ...] = ()) -> Self:
        """Read the text of a result's `error`."""
        raised = _EXCEPTION.fullmatch(error.partition("\n")[0])
        return cls(raised["kind"], error.partition(":")[2].strip(), frames) if raised else cls("", error, frames)

    @property
    def text(self) -> str:
        return ": ".join(filter(None, [self.kind, self.message]))

    def __str__(self) -> str:
        return shorten(first_line(self.text, 1000), 240)

    @property
    def origin(self) -> str:
        """The file that raised it."""
        files = (frame.file for frame in reversed(self.frames) if frame.file.startswith(SITE) or frame.file[0] != "<")
        return next(files, "").removeprefix(f"{SITE}/")

    @property
    def in_import(self) -> bool:
        """Whether it came while an installed module was being imported."""
        return any(frame.installed_file and frame.function == "<module>" for frame in self.frames[1:])

    @property
    def position(self) -> tuple[int, ...]:
        """How far the user's own code had come."""
        own = (frame for frame in self.frames if frame.is_users)
        return tuple(int(part) for frame in own for part in (*_NOTEBOOK_CELL.findall(frame.file), frame.line))


@functools.lru_cache(maxsize=10_000)
def error_signature(error: str | None) -> str:
    """Strip an error of what differs between runs and releases. Two failures are the same if this is equal."""
    line = _NO_PART_OF_A_SIGNATURE.sub("", first_line(error or "", 1000))
    line = _SET_OF_STRINGS.sub(lambda found: ", ".join(sorted(found[0].split(", "))), line)
    return re.sub(r"(?<![A-Za-z\d])\d+(?:\.\d+)*(?:e[+-]?\d+)?", "N", line)


def read_failure(output: str, root: Path | None = None) -> Failure | None:
    """Read the last exception from what Python or pytest printed. The user's files are named from `root`."""
    found = _last_exception(output.splitlines())
    if found is None:
        return None
    frames = (frame for frame in found.frames if "/_crosspin/" not in frame.file)  # the observer wraps a few functions
    return Failure(found.kind, found.message, tuple(_relative(frame, root) for frame in frames))


def read_handled(chain: str) -> Failure | None:
    """Read, from one printed exception, the one that was being handled when its root cause was raised."""
    return read_failure(chain.rpartition(_CONTEXT)[0])


def read_frames(stack: str, root: Path | None = None) -> tuple[Frame, ...]:
    """Read a stack that ends in no exception."""
    found = read_failure(f"{stack}\nStack", root)
    return found.frames if found else ()


def _relative(frame: Frame, root: Path | None) -> Frame:
    file = re.sub(r".*(?:site|dist)-packages(?=/)", SITE, frame.file)
    if _CYTHON_FILE.fullmatch(file) and not (root and (root / file).exists()):
        file = f"{SITE}/{file.removeprefix('src/')}"
    file = re.sub(r"^[^<].*/lib/python3\.\d+t?(?=/)", STANDARD_LIBRARY, file)
    return msgspec.structs.replace(frame, file=file.removeprefix(f"{root}/"))


def _last_exception(lines: list[str]) -> Failure | None:
    """Find its root cause: libraries wrap a failed lazy import in an exception that hides it."""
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
    """Read a message that starts on the next line."""
    return " ".join(" ".join(following).split()) if raised["message"] is not None else ""
