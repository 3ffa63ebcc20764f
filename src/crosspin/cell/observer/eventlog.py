"""The logs through which the cell side reports to the host: one JSON value per line.

Tests mock `open`, `Path` and `json`, so what is needed here is bound before any test runs.
"""

from __future__ import annotations

import json
import os
from functools import partial
from typing import Any, Callable

Log = Callable[..., None]  # takes a fact's kind, and then its texts

# pyfakefs replaces each global that is a function of `os`, but not a partial of one.
_open, _write, _close = partial(os.open), partial(os.write), partial(os.close)
_encode = json.JSONEncoder(default=float, ensure_ascii=False).encode


def append(path: str, record: Any) -> None:
    """Add a line and close the file, so that a crash loses nothing."""
    line = f"{_encode(record)}\n".encode("utf-8", "replace")
    file = _open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        while line:
            line = line[_write(file, line) :]
    finally:
        _close(file)


def append_fact(path: str, *fact: str) -> None:
    """Add one of the observer's facts. It must never be why a command fails, so a full disk is left to the host."""
    try:  # noqa: SIM105
        append(path, fact)
    except OSError:
        pass
