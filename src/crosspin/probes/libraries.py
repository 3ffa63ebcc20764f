"""What crosspin knows about particular libraries, joined from the TOML files of this folder.

NAME.toml belongs to the probes of `cell/probes/NAME.py`. It shapes names and answers, and never an outcome.
"""

import functools
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An error as people have reported it from a release that no cell measures."""

    text: str
    source: str
    like: str  # a part of the recorded error that it stands for


class Job(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Something that an environment can do if it has one of `packages`. With none, only `--probe` asks about it."""

    name: str
    packages: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()  # of the shipped results
    toolchain_table: str = ""  # varies what `tables` hold still
    toolchain_probe: str = ""


class Libraries(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """docs/add-a-converter.md describes each key."""

    default_probes: tuple[str, ...] = ()
    always_needed: tuple[str, ...] = ()
    assumed_needs: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    followers: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    likely_axes: tuple[str, ...] = ()
    shared_modules: tuple[str, ...] = ()
    short_names: dict[str, str] = {}
    aliases: dict[str, str] = {}
    nicknames: dict[str, str] = {}
    modules: dict[str, str] = {}
    providers: dict[str, str] = {}
    converters: dict[str, str] = {}
    wordings: tuple[Wording, ...] = ()
    jobs: tuple[Job, ...] = ()
    pair_probes: dict[str, str] = {}
    stand_ins: dict[str, str] = {}
    notable: tuple[str, ...] = ()
    undeclared: dict[str, tuple[str, ...]] = {}
    built_for: dict[str, tuple[str, ...]] = {}
    first_wheels: dict[str, dict[str, str]] = {}


@functools.cache
def libraries() -> Libraries:
    joined: dict[str, Any] = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        try:
            part = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Libraries)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise BadInput(f"{path}: {error}") from None
        for key, value in msgspec.structs.asdict(part).items():
            if isinstance(value, dict):
                joined[key] = joined.get(key, {}) | value
            else:
                joined[key] = (*joined.get(key, ()), *value)
    return Libraries(**joined)
