"""The trial of a sandbox. It takes the plan on standard input, and a folder outside the sandbox as its argument."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any, Callable

from crosspin.cell.sandbox import enter


def _try_writes(plan: dict[str, Any], folder: Path) -> None:
    """Enter the sandbox, try to change a folder's files, and print how many of the attempts went through."""
    enter(plan)
    attempts: list[Callable[[], object]] = [
        lambda: (folder / "written").write_text("changed"),
        lambda: os.truncate(folder / "truncated", 0),
        lambda: (folder / "removed").unlink(),
        lambda: (folder / "new").touch(),
    ]
    done = 0
    for attempt in attempts:
        with contextlib.suppress(OSError):
            attempt()
            done += 1
    print(done, flush=True)


if __name__ == "__main__":
    try:
        _try_writes(json.load(sys.stdin), Path(sys.argv[1]))
    except OSError as refusal:
        print(refusal.strerror or refusal, flush=True)
