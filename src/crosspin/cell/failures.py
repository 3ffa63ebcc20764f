"""Turns an exception into the failure that a result records."""

from __future__ import annotations

import os
import traceback

import pytest

_CELL_SIDE = f"{os.path.dirname(__file__)}/"  # noqa: PTH120 (a test may have mocked Path by the time this is used)
_OBSERVER = "/_crosspin/"  # it wraps a few functions of `os`
_PROGRAMMING_ERRORS = (AttributeError, IndexError, KeyError, NameError, TypeError)
_MAX_CONTEXT = 500  # characters of each exception in a chain


def root_cause(error: BaseException) -> BaseException:
    """transformers and diffusers wrap a failed lazy import in exceptions that hide it."""
    seen = {id(error)}
    while error.__cause__ is not None and id(error.__cause__) not in seen:
        error = error.__cause__
        seen.add(id(error))
    return error


def describe(error: BaseException) -> dict[str, str]:
    if isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception)):
        return {"status": "untestable", "error": str(error.msg)}
    cause = root_cause(error)
    names = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(cause.__traceback__ or error.__traceback__)]
    origin = next((name for name in reversed(names) if not name.startswith("<") and _OBSERVER not in name), "")
    status, message = "error", _message(cause)
    if origin.startswith(_CELL_SIDE) and isinstance(cause, _PROGRAMMING_ERRORS):
        status, message = "unknown", f"A fault in crosspin's own probe: {message}"
    return {"status": status, "error": message, "origin": origin, "context": _context(error)}


def _message(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:  # its `__str__` is broken
        return type(error).__name__


def _context(error: BaseException | None) -> str:
    """Every exception that led here. The host looks in it for signs of a full disk and the like."""
    chain: list[BaseException] = []
    while error is not None and not any(error is each for each in chain):
        chain.append(error)
        error = error.__cause__ or error.__context__
    return "\n".join(_message(each)[:_MAX_CONTEXT] for each in chain)
