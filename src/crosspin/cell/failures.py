"""Turns an exception into the failure that a result records."""

from __future__ import annotations

import errno
import traceback
from pathlib import Path

import pytest

_CELL_SIDE = Path(__file__).parent
_PROGRAMMING_ERRORS = (AttributeError, IndexError, KeyError, NameError, TypeError)
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


def root_cause(error: BaseException) -> BaseException:
    """transformers and diffusers wrap a failed lazy import in exceptions that hide it."""
    seen = {id(error)}
    while error.__cause__ is not None and id(error.__cause__) not in seen:
        error = error.__cause__
        seen.add(id(error))
    return error


def describe(error: BaseException) -> dict[str, str]:
    if isinstance(error, pytest.skip.Exception):
        return {"status": "untestable", "error": str(error.msg)}
    cause = root_cause(error)
    frames = traceback.extract_tb(cause.__traceback__ or error.__traceback__)
    files = [Path(frame.filename) for frame in frames if not frame.filename.startswith("<")]
    message = f"{type(cause).__name__}: {cause}"
    status = "error"
    if (isinstance(cause, OSError) and cause.errno in _FULL_DISK) or "No space left on device" in message:
        status = "unknown"
    elif files and _CELL_SIDE in files[-1].parents and isinstance(cause, _PROGRAMMING_ERRORS):
        status, message = "unknown", f"A fault in crosspin's own probe: {message}"
    return {"status": status, "error": message, "origin": str(files[-1]) if files else ""}
