"""What a project's tox configuration gives the tests of all its environments."""

import configparser
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crosspin.errors import BadInput
from crosspin.utils.files import read_text
from crosspin.utils.toml import parse_toml

_MAX_BYTES = 1_000_000
_FOR_SOME_FACTORS = re.compile(r"[\w!{][\w!{},.\s-]*:\s")
_DEFAULT = re.compile(r"\{env:\w+:([^{}]*)\}")
_PYTHON = re.compile(r"(?<![\w.])(?:py|(?=3\.))(3?\.?)(?:\{([^}]*)\}|([\d.]+))")
_OTHER_FACTORS = re.compile(r"\b(?!py3?\{)[a-z]\w*\{[^}]*\}")
_ROOT = re.compile(r"\{(toxinidir|tox_root)\}")


@dataclass(frozen=True)
class ToxSettings:
    deps: list[str] = field(default_factory=list)  # lines, as in a requirements file
    lists: list[str] = field(default_factory=list)  # the names of extras and of dependency groups
    set_env: dict[str, str] = field(default_factory=dict)
    pass_env: list[str] = field(default_factory=list)
    pythons: list[str] = field(default_factory=list)


def read_tox_settings(root: Path) -> ToxSettings:
    """Read the base environment. What holds only for some factors, or needs tox to work it out, is left out."""
    core, base = _tables(root)

    def values(*keys: str) -> list[str]:
        return [value for key in keys for value in _lines(base.get(key, ""))]

    given = base.get("set_env", base.get("setenv", ""))
    pairs = (
        [f"{name}={value}" for name, value in given.items() if isinstance(value, str)]
        if isinstance(given, dict)
        else given
    )
    assignments = (line.partition("=") for line in _lines(pairs))
    return ToxSettings(
        deps=[line.replace("{root}/", "") for line in values("deps")],
        lists=_words(values("extras", "dependency_groups")),
        set_env={name.strip(): value.strip() for name, _, value in assignments if re.fullmatch(r"\w+\s*", name)},
        pass_env=[name for name in _words(values("pass_env", "passenv")) if name != "*"],
        pythons=list(_pythons(str(core.get("env_list", core.get("envlist", ""))))),
    )


def _tables(root: Path) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Find the core table and the base environment's, in the file that tox would read."""

    name = ""

    def text_of(file: str) -> str:
        nonlocal name
        name = file
        return read_text(root / name, _MAX_BYTES) if (root / name).is_file() else ""

    try:
        table = parse_toml(text_of("pyproject.toml")).get("tool", {}).get("tox") or parse_toml(text_of("tox.toml"))
        ini = text_of("tox.ini")
        if not ini:
            ini = text_of("setup.cfg") if "[tox:tox]" in text_of("setup.cfg") else table.get("legacy_tox_ini", "")
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(ini)
    except (ValueError, configparser.Error) as error:
        raise BadInput(f"{name}: {error}") from None
    if not ini:
        return table, table.get("env_run_base", {})
    sections = {name.removeprefix("tox:"): dict(section) for name, section in parser.items()}
    return sections.get("tox", {}), sections.get("testenv", {})


def _lines(value: object) -> Iterator[str]:
    items = value if isinstance(value, list) else re.sub(r"[ \t]#.*", "", str(value)).splitlines()
    for line in (item.strip() for item in items if isinstance(item, str)):
        filled = _DEFAULT.sub(r"\1", line).replace("{/}", "/").replace("{:}", ":")
        if line and not _FOR_SOME_FACTORS.match(line) and "{" not in _ROOT.sub("", filled):
            yield _ROOT.sub("{root}", filled)


def _words(lines: list[str]) -> list[str]:
    return re.findall(r"[^\s,]+", " ".join(lines))


def _pythons(environments: str) -> Iterator[str]:
    """Read `py311`, `py3.11`, `3.11`, `py{39,310}` and `py3{9-12}`."""
    for start, several, one in _PYTHON.findall(_OTHER_FACTORS.sub("", environments)):
        for choice in _words([several or one]):
            first, _, last = choice.partition("-")
            numbers = map(str, range(int(first), int(last) + 1)) if last.isdigit() and first.isdigit() else [first]
            found = (re.fullmatch(r"3\.?(\d\d?)", start + number) for number in numbers)
            yield from (f"3.{minor[1]}" for minor in found if minor)
