"""Says when a version that crosspin chose, and not the user, may be the cause of a failure."""

import re
from collections.abc import Iterable

from crosspin.specs.model import Cell
from crosspin.utils.requirements import package_of


def blame_defaults(cell: Cell, evidence: Iterable[str]) -> str:
    """A sentence on the defaults that the evidence names, or nothing."""
    words = set(re.findall(r"[a-z0-9-]+", " ".join(evidence).lower().replace("_", "-")))
    named = [pin for pin in cell.defaults if package_of(pin) in words]
    if not named:
        return ""
    options = " ".join(f"--pin {package_of(pin)}==VERSION" for pin in named)
    return f" crosspin chose {' and '.join(named)} by default, which may be the cause; to choose, add {options}."
