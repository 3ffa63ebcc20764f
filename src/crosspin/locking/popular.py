"""The most downloaded packages, and the modules in their wheels. tools/popular_packages.py writes the list."""

import functools
from pathlib import Path
from typing import NamedTuple


class Popular(NamedTuple):
    is_compiled: bool
    modules: list[str]


@functools.cache
def popular() -> dict[str, Popular]:
    """Give them by name, the most downloaded first."""
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()[1:]
    rows = (line.split("\t") for line in lines)
    return {name: Popular(kind == "compiled", "".join(modules).split()) for name, kind, *modules in rows}
