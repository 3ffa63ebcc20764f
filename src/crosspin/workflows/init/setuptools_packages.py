"""Keeps a project buildable. setuptools, left to find a flat layout's packages, would take `matrix/` for one."""

from collections.abc import Sequence
from pathlib import Path

import tomlkit


def with_explicit_packages(root: Path, pyproject: str, installs: Sequence[str]) -> str:
    document = tomlkit.parse(pyproject)
    backend = document.get("build-system", {}).get("build-backend", "setuptools")
    settings = document.get("tool", {}).get("setuptools", {})
    is_told = {"packages", "py-modules", "package-dir"} & settings.keys() or any(root.glob("setup.[cp]*"))
    if not backend.startswith("setuptools") or is_told or not installs or not (root / installs[0]).exists():
        return pyproject
    tools = document.setdefault("tool", tomlkit.table(is_super_table=True))
    settings = tools.setdefault("setuptools", tomlkit.table())
    if packages := [name for name in installs if not name.endswith(".py")]:
        settings["packages"] = {"find": {"include": [name + end for name in packages for end in ("", ".*")]}}
    else:
        settings["py-modules"] = [name.removesuffix(".py") for name in installs]
    return document.as_string()
