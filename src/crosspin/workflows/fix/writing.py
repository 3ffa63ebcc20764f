"""`fix --write`: puts a fix into the project's own files. All else in them stays as it is, down to the line ends."""

import difflib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tomlkit
from packaging.utils import canonicalize_name

from crosspin.search.protocol import Versions
from crosspin.utils.files import write_atomically
from crosspin.workflows.declarations import requirement_lines
from crosspin.workflows.fix.project import CONDA_ENTRY, CONDA_NAMES, Project

_REQUIREMENT = re.compile(
    r"(?P<start>\s*(?P<name>[A-Za-z0-9][\w.-]*)(?:\s*\[[^]]*\])?)"
    r"(?P<range>\s*@\s*file:\S+|\s*\(?(?:\s*,?\s*[<>=!~]=?=?\s*[\w.*+!-]+)+\)?)?(?P<rest>\s*(?:;.*|\s#.*)?)"
)
_ITEM = re.compile(r"""(?P<start>(?P<indent> *)- *["']?)(?P<entry>[^#"']*?)(?P<rest>["']? *(?:#.*)?)""")
Edit = Callable[[str], str]


class NotWritable(Exception):
    pass


def write_fix(project: Project, pins: Versions, python: str, root: Path) -> str:
    """Write the pins, and the Python if one is given. Return the diff. Nothing is written unless all of it can be."""
    new: dict[Path, bytes] = {}
    diff: list[str] = []
    for path, edit in _edits(project, dict(pins), python):
        content = path.read_bytes() if path.exists() else b""
        encoding = json.detect_encoding(content)
        before = content.decode(encoding, "surrogateescape")
        after = edit(before.replace("\r\n", "\n"))
        if after != before.replace("\r\n", "\n"):
            new[path] = after.replace("\n", "\r\n" if "\r\n" in before else "\n").encode(encoding, "surrogateescape")
            name = path.relative_to(root) if path.is_relative_to(root) else path
            diff += difflib.unified_diff(before.splitlines(), after.splitlines(), f"a/{name}", f"b/{name}", lineterm="")
    for path, content in new.items():
        write_atomically(path.resolve(), content, keep_mode=True)
    return "\n".join(diff).encode(errors="replace").decode()


def _edits(project: Project, pins: Versions, python: str) -> Iterator[tuple[Path, Edit]]:
    """Each edit takes the pins that it has placed out of `pins`."""
    path = project.file or project.folder / "requirements.txt"
    if project.file is None and (project.lock or (project.folder / "setup.py").exists()) and pins:
        raise NotWritable("its requirements are in a file that crosspin cannot edit")
    if path.suffix == ".toml":
        yield path, lambda text: _in_pyproject(text, pins)
    elif path.suffix != ".txt":
        yield path, lambda text: _in_conda_file(text, pins, python)
    else:
        placed: set[str] = set()
        for file in reversed(requirement_lines(path)) if project.file else [path.resolve()]:
            is_last = file == path.resolve()
            first = [] if project.file else [f"{line}\n" for line in project.requirements]
            yield file, lambda text, last=is_last, first=first: _in_list(text + "".join(first), pins, placed, adds=last)  # type: ignore[misc]
    if python and not (path.suffix in (".yml", ".yaml") and project.python):
        yield (
            project.folder / ".python-version",
            lambda text: text if text.strip().startswith(f"{python}.") else f"{python}\n",
        )


def _pinned(requirement: str, pins: Versions, placed: set[str]) -> str | None:
    """Give a requirement with its pin in place of its range. None if its package is to go."""
    found = _REQUIREMENT.fullmatch(requirement)
    name = canonicalize_name(found["name"]) if found else ""
    if not found or name not in pins:
        return requirement
    placed.update([] if ";" in found["rest"].partition("#")[0] else [name])  # a marker may not hold here
    return f"{found['start']}=={pins[name]}{found['rest']}" if pins[name] else None


def _unplaced(pins: Versions, placed: set[str]) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items() if version and name not in placed]


def _in_list(text: str, pins: Versions, placed: set[str], *, adds: bool) -> str:
    if "--hash" in text:
        raise NotWritable("its requirements have hashes, which only the tool that compiled them can renew")
    lines = [f"# {line}" if (new := _pinned(line, pins, placed)) is None else new for line in text.split("\n")]
    if added := _unplaced(pins, placed) if adds else []:
        lines = [*(lines if lines[-1] else lines[:-1]), *added, ""]
    return "\n".join(lines)


def _in_pyproject(text: str, pins: Versions) -> str:
    document: Any = tomlkit.parse(text)
    standard, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    placed: set[str] = set()
    main = standard.get("dependencies", [])
    for entries in (
        main,
        *standard.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
    ):
        for place, entry in reversed(list(enumerate(entries))):
            new = _pinned(entry, pins, placed if entries is main else set()) if isinstance(entry, str) else entry
            if new is None:
                del entries[place]
            elif new != entry:
                entries[place] = new
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for table in (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups):
        _in_poetry_table(table, pins, placed)
    for line in _unplaced(pins, placed):
        if "dependencies" in standard or not poetry:
            standard.setdefault("dependencies", []).append(line)
        else:
            poetry.setdefault("dependencies", {})[line.partition("==")[0]] = line.partition("==")[2]
    return tomlkit.dumps(document)


def _in_poetry_table(table: Any, pins: Versions, placed: set[str]) -> None:
    for key in [key for key in table if canonicalize_name(key) in pins]:
        placed.add(name := canonicalize_name(key))
        if not pins[name]:
            del table[key]
        elif isinstance(table[key], dict):
            table[key]["version"] = pins[name]
        else:
            table[key] = pins[name]


def _in_conda_file(text: str, pins: Versions, python: str) -> str:
    """conda's own packages stay conda's, and new ones go to pip, whose releases were the ones tested."""
    lines, placed = text.rstrip("\n").split("\n"), set[str]()
    start = next((at for at, line in enumerate(lines) if re.fullmatch(r"dependencies: *(#.*)?", line)), None)
    if start is None:
        raise NotWritable("its dependencies are not listed one to a line")
    end = next((at for at in range(start + 1, len(lines)) if re.match(r"\w", lines[at])), len(lines))
    items = {at: item for at in range(start + 1, end) if (item := _ITEM.fullmatch(lines[at]))}
    indent = min((item["indent"] for item in items.values()), default="  ")
    for at, item in items.items():
        if item["indent"] == indent:
            new = _conda_pinned(item["entry"], pins | ({"python": python} if python else {}), placed)
        else:
            new = _pinned(item["entry"], pins, placed)
        lines[at] = f"# {lines[at]}" if new is None else f"{item['start']}{new}{item['rest']}"
    pip = next((at for at, item in items.items() if item["entry"] == "pip:"), None)
    inner = items[pip + 1]["indent"] if pip and pip + 1 in items else f"{indent}  "
    if added := [f"{inner}- {line}" for line in _unplaced(pins, placed)]:
        at = pip + 1 if pip else max(items, default=start) + 1
        lines[at:at] = added if pip else [f"{indent}- pip", f"{indent}- pip:", *added]
    return "\n".join([*lines, ""])


def _conda_pinned(entry: str, pins: Versions, placed: set[str]) -> str | None:
    found = CONDA_ENTRY.fullmatch(entry)
    name = CONDA_NAMES.get(found["name"].lower(), canonicalize_name(found["name"])) if found else ""
    if not found or name not in pins:
        return entry
    placed.add(name)
    return f"{entry[: found.end('name')]}={pins[name]}" if pins[name] else None
