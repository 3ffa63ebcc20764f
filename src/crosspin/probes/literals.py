"""Reads the cell side's declarations from its source: the host cannot import what the probes test."""

import ast
from pathlib import Path
from typing import Any

from crosspin.errors import CrosspinError

CELL_SIDE = Path(__file__).parent.parent / "cell"


class BrokenProbe(CrosspinError):
    """A fault in a built-in probe's declaration, and so not in whichever matrix is being read."""


def read_literals(path: Path, *names: str) -> dict[str, Any]:
    literals = {}
    try:
        for node in ast.parse(path.read_bytes()).body:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in names:
                    literals[name] = ast.literal_eval(value)
    except SyntaxError as error:
        raise BrokenProbe(f"{path}: {error}") from None
    except ValueError:
        raise BrokenProbe(f"{path}: {', '.join(names)} must be plain literals") from None
    return literals
