"""Reading and writing files so that a reader never meets half of one."""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput


def digest(value: object) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:16]


def write_atomically(path: Path, content: bytes, *, keep_mode: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if keep_mode and path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove a folder if it is there, with the folders in it that a run has made read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink() or not folder.exists():
        return
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent), *(Path(parent, name) for name in names)):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def read_text(path: Path, limit: int) -> str:
    """Read a file that a person wrote."""
    try:
        if path.stat().st_size > limit:
            raise BadInput(f"{path}: is larger than the limit of {limit:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


class NewerFormat(BadInput):
    def __init__(self, path: Path, found: int, known: int) -> None:
        super().__init__(f"{path}: has format {found}, but this crosspin reads up to {known}; upgrade crosspin")


class _Header(msgspec.Struct):
    format: int


def check_format(path: Path, document: bytes, known: int) -> None:
    found = msgspec.json.decode(document, type=_Header).format
    if found > known:
        raise NewerFormat(path, found, known)


def write_records(path: Path, format: int, records: Iterable[object]) -> None:
    """Write JSON Lines, which git compares record by record."""
    write_atomically(path, msgspec.json.Encoder().encode_lines([_Header(format), *records]))


def read_records(path: Path, format: int, record_type: Any) -> Iterator[Any]:
    decoder = msgspec.json.Decoder(record_type)
    lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()] or [(1, b"")]
    number, header = numbered[0]
    try:
        check_format(path, header, format)
        for number, line in numbered[1:]:  # noqa: B007 - the message below names the line
            yield decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path}, line {number}: is damaged ({error}); restore it from git") from None


def is_inner_pattern(pattern: str) -> bool:
    """Whether `Path.glob` takes it, and stays inside its folder."""
    path = Path(pattern)
    is_valid = bool(path.parts) and all(part == "**" or "**" not in part for part in path.parts)
    return is_valid and not path.is_absolute() and ".." not in path.parts
