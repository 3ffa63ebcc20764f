"""The probes `EXPORTER:ARCHITECTURE[@QUANTIZER]`: the exporters, their quantizers, and the recipes for tiny models."""

import difflib
import functools
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput
from crosspin.probes.ids import Export
from crosspin.probes.literals import CELL_SIDE, BrokenProbe, read_literals


class Exporter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    summary: str
    needs: tuple[str, ...]  # its own package first; torch, numpy and the model's library come anyway
    toolchain: tuple[str, ...] = ()
    format: str = ""  # its module in cell/conversion, which has its quantizers
    glibc: str = ""  # if its wheels for Linux need a later one than 2.28

    @property
    def converts(self) -> bool:
        """Whether it writes a model for another runtime. If not, it needs a quantizer."""
        return self.format != "torch"


class Quantizer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    bits: int
    needs: tuple[str, ...] = ()
    settings: dict[str, str] = {}  # further arguments for the exporter


@functools.cache
def exporters() -> dict[str, Exporter]:
    found = {}
    for path in sorted((CELL_SIDE / "exporters").glob("[!_]*.py")):
        try:
            found[path.stem.replace("_", "-")] = msgspec.convert(
                read_literals(path, "EXPORTER").get("EXPORTER"), Exporter
            )
        except msgspec.ValidationError as error:
            raise BrokenProbe(f"{path}: EXPORTER: {error}") from None
    return found


@functools.cache
def quantizers(exporter: str) -> dict[str, Quantizer]:
    if not (format := exporters()[exporter].format):
        return {}
    path = CELL_SIDE / "conversion" / f"{format}.py"
    try:
        return msgspec.convert(read_literals(path, "QUANTIZERS").get("QUANTIZERS"), dict[str, Quantizer])
    except msgspec.ValidationError as error:
        raise BrokenProbe(f"{path}: QUANTIZERS: {error}") from None


def quantizer_of(export: Export) -> Quantizer | None:
    """None for an exporter's own way of making a model smaller."""
    converts, offered = exporter_of(export).converts, quantizers(export.exporter)
    if export.quantizer not in offered and (export.quantizer or not converts):
        problem = f"has no quantizer {export.quantizer!r}" if export.quantizer else "needs an @QUANTIZER"
        choice = f"; choose from {', '.join(offered)}" if offered else ""
        raise BadInput(f"{export.exporter} {problem}{choice}")
    return offered.get(export.quantizer)


def exporter_of(export: Export) -> Exporter:
    """Only a cell can tell whether its transformers has the architecture."""
    if export.exporter not in exporters():
        close = difflib.get_close_matches(export.exporter, exporters()) or exporters()
        raise BadInput(f"there is no exporter {export.exporter!r}; choose from {', '.join(close)}")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,99}", export.architecture):
        raise BadInput(
            f"{export.architecture!r} is no architecture; give a model type such as bert, or a family such as sdxl"
        )
    return exporters()[export.exporter]


def recipe_of(architecture: str) -> dict[str, Any]:
    return recipes().get(architecture, {})


def library_of(architecture: str) -> str:
    return "diffusers" if "class" in recipe_of(architecture) else "transformers"


@functools.cache
def recipes() -> dict[str, dict[str, Any]]:
    written = tomllib.loads(Path(__file__).with_name("architectures.toml").read_text(encoding="utf-8-sig"))
    return {name: recipe for first, recipe in written.items() for name in (first, *recipe.get("aliases", ()))}
