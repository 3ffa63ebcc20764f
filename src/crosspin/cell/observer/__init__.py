"""Runs inside each Python of the environment under test, and logs the facts that the host's judge needs.

A `.pth` file starts it, so it is there whatever variables a command sets. The user's environment may have a crosspin
of its own, so this package is imported as `_crosspin`, and its imports are relative.
"""

from __future__ import annotations

import functools
import json
import os
from typing import Any

from . import eventlog

_started: set[str] = set()


def start(settings_file: str) -> None:
    """Start each part that the settings ask for. A forked process calls this again, with its run's settings."""
    with open(settings_file, encoding="ascii") as file:  # noqa: PTH123 (pathlib is slow to import)
        settings: dict[str, Any] = json.load(file)
    log = functools.partial(eventlog.append_fact, settings["log"])
    for name, options in settings["parts"].items():
        if name not in _started:
            _started.add(name)
            __import__(f"{__name__}.{name}", fromlist=["start"]).start(log, **options)
    log("started")
    for workaround in settings["workarounds"]:
        with open(workaround, "rb") as source:  # noqa: PTH123
            exec(compile(source.read(), workaround, "exec"), {"__name__": os.path.basename(workaround)[:-3]})  # noqa: PTH119
