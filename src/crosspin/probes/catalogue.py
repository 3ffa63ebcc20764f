"""The built-in probes, read from their source: the host cannot import what they test."""

import ast
import difflib
import functools
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput, CrosspinError

CELL_SIDE = Path(__file__).parent.parent / "cell"


class BrokenProbe(CrosspinError):
    """A fault in a built-in probe's declaration, and so not in whichever matrix is being read."""


class Adjustment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Further pins for the cells that meet a requirement."""

    when: str
    pins: tuple[str, ...]


class BuiltinProbe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    module: str
    test: str
    summary: str
    needs: tuple[str, ...]
    workarounds: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()


@functools.cache
def builtin_probes() -> dict[str, BuiltinProbe]:
    probes: dict[str, BuiltinProbe] = {}
    for path in sorted((CELL_SIDE / "probes").glob("*.py")):
        try:
            probes |= _declared_in(path)
        except (SyntaxError, msgspec.ValidationError) as error:
            raise BrokenProbe(f"{path}: {error}") from None
        except ValueError:
            raise BrokenProbe(f"{path}: PROBES, TOOLCHAIN and ADJUST must be plain literals") from None
    for id, probe in probes.items():
        for name in set(probe.workarounds) - workaround_files().keys():
            raise BrokenProbe(
                f"{id} names the workaround {name}, but there is no cell/workarounds/{name.replace('-', '_')}.py"
            )
    return probes


def builtin_probe(id: str) -> BuiltinProbe:
    probes = builtin_probes()
    if id not in probes:
        close = difflib.get_close_matches(id, probes, n=3)
        hint = f"did you mean {' or '.join(close)}?" if close else f"there are {', '.join(probes)}"
        raise BadInput(f"there is no built-in probe {id!r}; {hint}")
    return probes[id]


@functools.cache
def workaround_files() -> dict[str, Path]:
    """By name. A built-in workaround's file is both what the probes run and what a user pastes."""
    return {path.stem.replace("_", "-"): path for path in (CELL_SIDE / "workarounds").glob("[!_]*.py")}


def _declared_in(path: Path) -> dict[str, BuiltinProbe]:
    literals: dict[str, Any] = {}
    for node in ast.parse(path.read_bytes()).body:
        match node:
            case ast.Assign(targets=[ast.Name(id="PROBES" | "TOOLCHAIN" | "ADJUST" as name)], value=value):
                literals[name] = ast.literal_eval(value)
    shared = {
        "module": f"probes/{path.name}",
        "toolchain": literals.get("TOOLCHAIN", ()),
        "adjust": literals.get("ADJUST", ()),
    }
    return {id: msgspec.convert(shared | entry, BuiltinProbe) for id, entry in literals.get("PROBES", {}).items()}
