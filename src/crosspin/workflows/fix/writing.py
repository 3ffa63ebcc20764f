"""`fix --write`: puts a fix into the project's own files. All else in them stays as it is, down to the line ends."""

import contextlib
import difflib
import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
import yaml
from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from crosspin.answers.pasted.text import read_pasted
from crosspin.search.protocol import Versions
from crosspin.utils.files import write_atomically
from crosspin.workflows.fix.project import CONDA_ENTRY, CONDA_NAMES, Project

_REQUIREMENT = re.compile(
    r"(?P<start>\s*(?P<name>[A-Za-z0-9][\w.-]*)(?:\s*\[[^]]*\])?)"
    r"(?P<range>\s*@\s*file:\S+|\s*\(?(?:\s*,?\s*[<>=!~]=?=?\s*[\w.*+!-]+)+\)?)?(?P<rest>\s*(?:;.*|\s#.*)?)"
)
_ITEM = re.compile(r"""(?P<start>(?P<indent> *)- *["']?)(?P<entry>[^#"']*?)(?P<rest>["']? *(?:#.*)?)""")
_OTHER_LIST = re.compile(r"(?m)^[\s-]*-(?:[rc]|-requirement|-constraint)[ =]*(?:file:)?([^\s#]+)")
Edit = Callable[[str], str]


class NotWritable(Exception):
    pass


@dataclass(frozen=True)
class _Pins:
    """The pins to write. An empty version is a removal."""

    versions: Versions
    markers: Mapping[str, str]  # of the environment that was tested
    placed: set[str] = field(default_factory=set)

    @property
    def unplaced(self) -> list[str]:
        return [f"{name}=={version}" for name, version in self.versions.items() if version and name not in self.placed]

    def put_into(self, requirement: str, *, counts: bool = True) -> str | None:
        """Give a requirement with its pin in place of its range. None if its package is to go.

        `counts` is false for a list that does not install what it names.
        """
        found = _REQUIREMENT.fullmatch(requirement)
        name = canonicalize_name(found["name"]) if found else ""
        if not found or name not in self.versions or not self._holds(found["rest"]):
            return requirement
        self.placed.update([name] if counts else [])
        return f"{found['start']}=={self.versions[name]}{found['rest']}" if self.versions[name] else None

    def _holds(self, rest: str) -> bool:
        marker = rest.partition("#")[0].partition(";")[2]
        with contextlib.suppress(InvalidMarker):
            return not marker.strip() or Marker(marker).evaluate(dict(self.markers))
        return False


def write_fix(project: Project, pins: Versions, python: str, markers: Mapping[str, str], root: Path) -> str:
    """Write the pins, and the Python if one is given. Return the diff. Nothing is written unless all of it can be."""
    new: dict[Path, bytes] = {}
    diff: list[str] = []
    for path, edit in _edits(project, _Pins(pins, markers), python):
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


def _edits(project: Project, pins: _Pins, python: str) -> Iterator[tuple[Path, Edit]]:
    """The project's main file comes last, and gets the pins that have found no place."""
    path = project.file or project.folder / "requirements.txt"
    if project.file is None and (project.lock or (project.folder / "setup.py").exists()) and pins.versions:
        raise NotWritable("its requirements are in a file that crosspin cannot edit")
    if path.suffix == ".toml":
        yield path, functools.partial(_in_pyproject, pins=pins)
    else:
        for other, is_required in _included(path).items() if project.file else ():
            yield other, functools.partial(_in_list, pins=pins, counts=is_required)
        if path.suffix == ".txt":
            first = "" if project.file else "".join(f"{line}\n" for line in project.requirements)
            yield path, lambda text: _with_the_rest(_in_list(text + first, pins, counts=True), pins)
        else:
            yield path, functools.partial(_in_conda_file, pins=pins, python=python)
    if python and not (path.suffix in (".yml", ".yaml") and project.python):
        yield project.folder / ".python-version", lambda text: text if text.startswith(f"{python}.") else f"{python}\n"


def _included(path: Path) -> dict[Path, bool]:
    """Find the lists that a file includes, each with whether it requires packages or only bounds them."""
    files, is_required = [path.resolve()], {path.resolve(): True}
    for file in files:
        for found in _OTHER_LIST.finditer(read_pasted(str(file), may_be_empty=True)):
            if (other := (file.parent / found[1]).resolve()).is_file() and other not in files:
                files.append(other)
                is_required[other] = is_required[file] and not re.match(r"[\s-]*c", found[0])
    return {file: is_required[file] for file in files[1:]}


def _in_list(text: str, pins: _Pins, *, counts: bool) -> str:
    if "--hash" in text:
        raise NotWritable("its requirements have hashes, which only the tool that compiled them can renew")
    lines = text.split("\n")
    return "\n".join(f"# {line}" if (new := pins.put_into(line, counts=counts)) is None else new for line in lines)


def _with_the_rest(text: str, pins: _Pins) -> str:
    start = text if text.endswith("\n") or not text else f"{text}\n"
    return start + "".join(f"{line}\n" for line in pins.unplaced) if pins.unplaced else text


def _in_pyproject(text: str, pins: _Pins) -> str:
    document: Any = tomlkit.parse(text)
    standard, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    main = standard.get("dependencies", [])
    others = [*standard.get("optional-dependencies", {}).values(), *document.get("dependency-groups", {}).values()]
    for entries in (main, *others, document.get("tool", {}).get("uv", {}).get("constraint-dependencies", [])):
        for place, entry in reversed(list(enumerate(entries))):
            new = pins.put_into(entry, counts=entries is main) if isinstance(entry, str) else entry
            if new is None:
                del entries[place]
            elif new != entry:
                entries[place] = new
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for table in (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups):
        _in_poetry_table(table, pins)
    for line in pins.unplaced:
        if "dependencies" in standard or not poetry:
            standard.setdefault("dependencies", []).append(line)
        else:
            poetry.setdefault("dependencies", {})[line.partition("==")[0]] = line.partition("==")[2]
    return tomlkit.dumps(document)


def _in_poetry_table(table: Any, pins: _Pins) -> None:
    for key in [key for key in table if canonicalize_name(key) in pins.versions]:
        if isinstance(table[key], list):
            raise NotWritable(f"it has several constraints for {key}")
        pins.placed.add(name := canonicalize_name(key))
        if not pins.versions[name]:
            del table[key]
        elif isinstance(table[key], dict):
            table[key]["version"] = pins.versions[name]
        else:
            table[key] = pins.versions[name]


def _in_conda_file(text: str, pins: _Pins, python: str) -> str:
    """conda's own packages stay conda's, and new ones go to pip, whose releases were the ones tested."""
    lines = text.rstrip("\n").split("\n")
    start = next((at for at, line in enumerate(lines) if re.fullmatch(r"dependencies: *(#.*)?", line)), None)
    if start is None:
        raise NotWritable("its dependencies are not listed one to a line")
    end = next((at for at in range(start + 1, len(lines)) if re.match(r"\w", lines[at])), len(lines))
    items = {at: item for at in range(start + 1, end) if (item := _ITEM.fullmatch(lines[at]))}
    indent = min((item["indent"] for item in items.values()), default="  ")
    for at, item in items.items():
        new = _conda_pinned(item["entry"], pins, python) if item["indent"] == indent else pins.put_into(item["entry"])
        lines[at] = f"# {lines[at]}" if new is None else f"{item['start']}{new}{item['rest']}"
    pip = next((at for at, item in items.items() if item["entry"] == "pip:"), None)
    inner = next((item["indent"] for item in items.values() if item["indent"] != indent), f"{indent}  ")
    if added := [f"{inner}- {line}" for line in pins.unplaced]:
        at = pip + 1 if pip else max(items, default=start) + 1
        lines[at:at] = added if pip else [f"{indent}- pip", f"{indent}- pip:", *added]
    try:
        yaml.safe_load(edited := "\n".join([*lines, ""]))
    except yaml.YAMLError:
        raise NotWritable("its dependencies are not listed one to a line") from None
    return edited


def _conda_pinned(entry: str, pins: _Pins, python: str) -> str | None:
    versions = pins.versions | ({"python": python} if python else {})
    found = CONDA_ENTRY.fullmatch(entry)
    name = CONDA_NAMES.get(found["name"].lower(), canonicalize_name(found["name"])) if found else ""
    if not found or name not in versions:
        return entry
    pins.placed.add(name)
    return f"{entry[: found.end('name')]}={versions[name]}" if versions[name] else None
