"""Finds the pytest configuration that applies to one of a project's tests, as pytest would."""

import configparser
import shlex
from pathlib import Path
from typing import Any

import msgspec

from crosspin.errors import BadInput
from crosspin.utils.files import read_text
from crosspin.utils.toml import parse_toml

# In pytest's order of preference, each with the section that holds the settings.
SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_MAX_BYTES = 1_000_000


class PytestConfig(msgspec.Struct, frozen=True):
    path: str  # from the project's root
    settings: dict[str, Any]

    @property
    def addopts(self) -> list[str]:
        given = self.settings.get("addopts", [])
        try:
            return shlex.split(given) if isinstance(given, str) else list(given)
        except (ValueError, TypeError) as error:
            raise BadInput(f"{self.path}: addopts: {error}") from None


def find_pytest_config(test: Path, root: Path) -> PytestConfig | None:
    for folder in (each for each in (test, *test.parents) if each.is_relative_to(root)):
        for path in (folder / name for name in SECTIONS if (folder / name).is_file()):
            settings = _settings(path)
            if settings is not None or "pytest" in path.stem:  # pytest's own files count even when they are empty
                return PytestConfig(path.relative_to(root).as_posix(), settings or {})
    return None


def _settings(path: Path) -> dict[str, Any] | None:
    text, section = read_text(path, _MAX_BYTES), SECTIONS[path.name]
    try:
        if path.suffix == ".toml":
            table: Any = parse_toml(text)
            for key in section.split("."):
                table = table.get(key, {})
            return dict(table.get("ini_options", table)) if table else None
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return dict(parser[section]) if section in parser else None
    except (ValueError, configparser.Error, AttributeError) as error:
        raise BadInput(f"{path}: {error}") from None
