"""A user's own environment, made with uv from the loopback index."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin


def uv(*arguments: object) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


def make_environment(folder: Path, *requirements: str) -> Path:
    """`requirements` may hold options for `uv pip install`."""
    uv("venv", f"--python={sys.executable}", folder)
    if requirements:
        uv("pip", "install", f"--python={folder}", *requirements)
    return folder


def publish_series(index, package: str, sources: dict[str, str], *, year: int = 2024, requires=()) -> None:
    """One release a month, by version, each with its source."""
    for month, (version, source) in enumerate(sources.items()):
        uploaded = f"{year + month // 12}-{month % 12 + 1:02}-01"
        index.add(package, version, uploaded=uploaded, source=source, requires=requires)
