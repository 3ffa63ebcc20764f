"""Logs each exception that ends a process or fails a test, as Python itself would print it.

What reaches the terminal may have been restyled by rich, prefixed by a launcher, or shortened by pytest.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from .eventlog import Log
from .patching import after_import

_MAX_CHARACTERS = 100_000


def start(log: Log) -> None:
    sys.addaudithook(functools.partial(_note_uncaught, log))
    # These two show an exception in a form of their own, and the process goes on.
    after_import("rich.traceback", lambda rich: _log_before(log, rich.Traceback, "from_exception"))
    after_import("IPython.core.interactiveshell", lambda core: _log_before(log, core.InteractiveShell, "showtraceback"))


def _log_before(log: Log, owner: type, name: str) -> None:
    """Make a method log the exception that is being handled."""
    original = vars(owner).get(name)
    function: Any = getattr(original, "__func__", original)

    def logged(*arguments: Any, **options: Any) -> Any:
        if error := sys.exc_info()[1]:
            log_exception(log, error)
        return function(*arguments, **options)

    if original:
        setattr(owner, name, classmethod(logged) if isinstance(original, classmethod) else logged)


def log_exception(log: Log, error: BaseException) -> None:
    import traceback

    while getattr(error, "exceptions", None) and "ExceptionGroup" in type(error).__name__:
        error = error.exceptions[0]  # type: ignore[attr-defined]
    log("exception", "".join(traceback.format_exception(type(error), error, error.__traceback__))[-_MAX_CHARACTERS:])


def _note_uncaught(log: Log, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sys.excepthook" and arguments[2] is not None:
        log_exception(log, arguments[2].with_traceback(arguments[3]))
