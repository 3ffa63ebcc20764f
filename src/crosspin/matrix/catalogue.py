"""The built-in probes, read from their source: the host cannot import what they test."""

import ast
import difflib
import functools
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput
from crosspin.files import digest
from crosspin.matrix.model import Adjustment

CELL_SIDE = Path(__file__).parent.parent / "cell"
MAIN_JOB = ("sd-pipeline", "coreml-clip", "coreml-unet", "coreml-vae", "coreml-safety-checker")


class BuiltinProbe(msgspec.Struct, frozen=True, kw_only=True):
    module: str
    test: str
    summary: str
    needs: tuple[str, ...]
    workarounds: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()


def normalize_id(id: str) -> str:
    return id.strip().lower().replace("_", "-")


@functools.cache
def builtin_probes() -> dict[str, BuiltinProbe]:
    probes = {}
    for path in sorted((CELL_SIDE / "probes").glob("*.py")):
        literals = _literals(path)
        shared = {
            "module": f"probes/{path.name}",
            "toolchain": literals.get("TOOLCHAIN", ()),
            "adjust": literals.get("ADJUST", ()),
        }
        for id, entry in literals.get("PROBES", {}).items():
            probes[id] = msgspec.convert(shared | entry, BuiltinProbe)
    return probes


def builtin_probe(id: str) -> BuiltinProbe:
    probes = builtin_probes()
    if id not in probes:
        close = difflib.get_close_matches(id, probes, n=3)
        hint = f"did you mean {' or '.join(close)}?" if close else f"there are {', '.join(probes)}"
        raise BadInput(f"there is no built-in probe {id!r}; {hint}")
    return probes[id]


@functools.cache
def source_hash(module: str) -> str:
    """Stands for a cell-side module and all of the cell side that it imports, so other probes can change freely."""
    sources: dict[str, str] = {}
    pending = [CELL_SIDE / module]
    while pending:
        path = pending.pop()
        name = path.relative_to(CELL_SIDE).as_posix()
        if name not in sources:
            sources[name] = path.read_text(encoding="utf-8")
            pending += _imported_files(sources[name])
    return digest(sources)


@functools.cache
def cell_side_hash() -> str:
    return digest([path.read_text(encoding="utf-8") for path in sorted(CELL_SIDE.rglob("*.py"))])


def _literals(path: Path) -> dict[str, Any]:
    literals: dict[str, Any] = {}
    for node in ast.parse(path.read_bytes()).body:
        match node:
            case ast.Assign(targets=[ast.Name(id="PROBES" | "TOOLCHAIN" | "ADJUST" as name)], value=value):
                literals[name] = ast.literal_eval(value)
    return literals


def _imported_files(source: str) -> list[Path]:
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    stems = [CELL_SIDE.joinpath(*name.split(".")[2:]) for name in modules if name.startswith("crosspin.cell.")]
    return [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
