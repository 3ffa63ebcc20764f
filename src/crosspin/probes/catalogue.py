"""The built-in probes and workarounds."""

import ast
import difflib
import functools
from pathlib import Path

import msgspec

from crosspin.errors import BadInput
from crosspin.probes.export import exporter_of, exporters, library_of, quantizer_of
from crosspin.probes.export.workarounds import COMBINATIONS
from crosspin.probes.ids import Export, ProbeId
from crosspin.probes.literals import CELL_SIDE, BrokenProbe, read_literals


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
        except msgspec.ValidationError as error:
            raise BrokenProbe(f"{path}: {error}") from None
    for id, probe in probes.items():
        for name in set(probe.workarounds) - workaround_files().keys():
            raise BrokenProbe(
                f"{id} names the workaround {name}, but there is no cell/workarounds/{name.replace('-', '_')}.py"
            )
    return probes


def is_builtin(id: str) -> bool:
    return id in builtin_probes() or ProbeId(id).export is not None


def builtin_probe(id: str) -> BuiltinProbe:
    if export := ProbeId(id).export:
        return _export_probe(export)
    if id.partition("@")[0] in exporters():
        raise BadInput(f"{id} needs an architecture, as in {id.partition('@')[0]}:bert, or --model")
    probes = builtin_probes()
    if id not in probes:
        close = difflib.get_close_matches(id, probes, n=3)
        hint = (
            f"did you mean {' or '.join(close)}?"
            if close
            else f"there are {', '.join(probes)} and EXPORTER:ARCHITECTURE"
        )
        raise BadInput(f"there is no built-in probe {id!r}; {hint}")
    return probes[id]


@functools.cache
def workaround_files() -> dict[str, Path]:
    """By name. A built-in workaround's file is both what the probes run and what a user pastes."""
    return {path.stem.replace("_", "-"): path for path in (CELL_SIDE / "workarounds").glob("[!_]*.py")}


@functools.cache
def workaround_use(name: str) -> str:
    """Say how to use a workaround's code. Most patch a library as they run. Others only define a function."""
    body = ast.parse(workaround_files()[name].read_bytes()).body[1:]
    code = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
    if len(code) == 1 and isinstance(code[0], ast.FunctionDef):
        return f"Paste the workaround {name} into your script, and call {code[0].name}() in place of your own step:"
    return f"Run the workaround {name} before you build the model:"


def _export_probe(export: Export) -> BuiltinProbe:
    exporter, quantizer = exporter_of(export), quantizer_of(export)
    return BuiltinProbe(
        module="export.py",
        test="test_export",
        summary=exporter.summary,
        needs=(
            "torch",
            "numpy",
            library_of(export.architecture),
            *exporter.needs,
            *(quantizer.needs if quantizer else ()),
        ),
        workarounds=tuple(COMBINATIONS) if exporter.converts else (),
        toolchain=exporter.toolchain,
    )


def _declared_in(path: Path) -> dict[str, BuiltinProbe]:
    literals = read_literals(path, "PROBES", "TOOLCHAIN", "ADJUST")
    shared = {
        "module": f"probes/{path.name}",
        "toolchain": literals.get("TOOLCHAIN", ()),
        "adjust": literals.get("ADJUST", ()),
    }
    return {id: msgspec.convert(shared | entry, BuiltinProbe) for id, entry in literals.get("PROBES", {}).items()}
