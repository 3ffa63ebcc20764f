"""Makes a project's tox configuration require crosspin, and leaves the rest of it as it is."""

import configparser
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from crosspin.errors import BadInput
from crosspin.utils.toml import parse_toml

_TOX = "tox>=4.71"
_TOX_UV = "tox-uv>=1.40"  # faster, but it would also take over the environments that a project has already
# Elsewhere the project's own environments go on as they did, without the cells.
_WHERE_CELLS_RUN = 'python_version >= "3.11" and sys_platform != "win32"'


def read_config(path: Path) -> str:
    """Line ends stay as they are."""
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.is_file() else ""
        if path.suffix == ".toml":
            parse_toml(text)
    except UnicodeDecodeError:
        raise BadInput(f"{path.name}: is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise BadInput(f"{path.name}: {error}") from None
    return text


def with_crosspin(root: Path, requirement: str, cells: Sequence[str]) -> tuple[str, str]:
    """The file that tox reads, in tox's order of preference, and its new text."""
    wanted = [f"{each} ; {_WHERE_CELLS_RUN}" for each in (_TOX, requirement)]
    name = ""
    try:
        for name, section in (("tox.ini", "tox"), ("setup.cfg", "tox:tox")):
            text = read_config(root / name)
            if f"[{section}]" in text or (name == "tox.ini" and text.strip()):
                return name, _in_ini(text, section, wanted)
        document = tomlkit.parse(read_config(root / (name := "pyproject.toml")))
        table = document.get("tool", {}).get("tox")
        if table and "legacy_tox_ini" in table:
            table["legacy_tox_ini"] = tomlkit.string(_in_ini(table["legacy_tox_ini"], "tox", wanted), multiline=True)
        elif table:
            _in_toml(table, wanted)
        elif (root / (name := "tox.toml")).is_file():
            _in_toml(document := tomlkit.parse(read_config(root / name)), wanted)
        else:  # without `env_list`, or where markers left crosspin out, tox would pass having tested nothing
            return "tox.ini", _in_ini(f"[tox]\nenv_list = {', '.join(cells)}\n", "tox", [_TOX, _TOX_UV, requirement])
        return name, document.as_string()
    except (TOMLKitError, configparser.Error) as error:
        raise BadInput(f"{name}: {error}") from None


def _missing(wanted: Sequence[str], present: Sequence[object]) -> list[str]:
    def name(requirement: object) -> str:
        return re.split(r"[^\w.-]", str(requirement).strip())[0].lower().replace("_", "-")

    return [each for each in wanted if name(each) not in map(name, present)]


def _in_toml(table: Any, wanted: Sequence[str]) -> None:
    if "requires" in table:
        table["requires"].extend(_missing(wanted, table["requires"]))
    else:
        table["requires"] = list(wanted)


def _in_ini(text: str, section: str, wanted: Sequence[str]) -> str:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    missing = _missing(wanted, parser.get(section, "requires", fallback="").splitlines())
    if not missing:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    added = "".join(f"{newline}    {each}".replace("#", r"\#") for each in missing)
    header = re.search(rf"^\[{section}\][^\r\n]*", text, re.MULTILINE)
    if header is None:
        return f"[{section}]{newline}requires ={added}{newline * 2}{text}"
    if parser.has_option(section, "requires"):
        key = re.compile(r"^requires[ \t]*[=:][^\r\n]*", re.MULTILINE | re.IGNORECASE).search(text, header.end())
        if key is None:
            raise configparser.Error("`requires` is indented; start it at the beginning of its line")
        return text[: key.end()] + added + text[key.end() :]
    return f"{text[: header.end()]}{newline}requires ={added}{text[header.end() :]}"
