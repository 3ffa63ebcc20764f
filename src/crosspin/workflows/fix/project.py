"""What a project says it needs, and when it was last worked on. Nothing is built or run to find out."""

import contextlib
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from crosspin.answers.pasted.documents import PoetryDependencies, poetry_requirements
from crosspin.answers.pasted.text import read_pasted
from crosspin.errors import BadInput
from crosspin.locking.popular import popular
from crosspin.locking.settings import project_folders
from crosspin.utils.cutoffs import instant
from crosspin.utils.requirements import normalize, package_of
from crosspin.utils.toml import parse_toml
from crosspin.workflows.declarations import requirement_lines
from crosspin.workflows.fix.imports import code_of, entry_files

CONDA_NAMES = {
    "matplotlib-base": "matplotlib",
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "py-xgboost": "xgboost",
    "pytables": "tables",
    "python-graphviz": "graphviz",
    "pytorch": "torch",
}
CONDA_ENTRY = re.compile(r"(?:[\w-]+::)?(?P<name>[\w.-]+)\s*(?:(?P<sign>[<>!~]=?|==?)?\s*(?P<rest>\d.*))?")
_LOCKS = ("uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock")
_PYTHON_FILES = {  # and what stands before the version in each
    ".python-version": r"(?m)^(?!#)\D*",
    "runtime.txt": "python-",
    "environment.yml": r"- *python *=+ *",
    "environment.yaml": r"- *python *=+ *",
    "Pipfile": r'python_version *= *"',
    "Dockerfile": r"(?i)FROM +python:",
}
_PIP_SWITCH = re.compile(r"-[qvUI]+|--(quiet|upgrade|user|pre|force-reinstall|ignore-installed|no-(?!binary)[\w-]+)")
_PIP_LINE = re.compile(r"(?m)^\s*[%!]\s*(?:python3? -m )?pip3? install (.*)")


@dataclass(frozen=True)
class Project:
    folder: Path
    file: Path | None = None  # that has the requirements
    requirements: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # lines that name no release on an index
    lock: Path | None = None
    manager: str = ""  # uv or poetry
    pythons: str = ""  # the range that it supports
    python: str = ""  # the minor that it names

    @property
    def packages(self) -> list[str]:
        return list(map(package_of, self.requirements))

    def applying(self, markers: dict[str, str]) -> list[Requirement]:
        requirements = map(Requirement, self.requirements)
        return [each for each in requirements if not each.marker or each.marker.evaluate(markers)]


def read_project(root: Path, words: Sequence[str]) -> Project:
    """Look in the current folder, then beside the command's script, and then in the nearest pyproject.toml above."""
    scripts = entry_files(root, words)
    beside = [script.parent for script in scripts[:1] if script.parent.is_relative_to(root)]
    projects = (_in_folder(folder, words) for folder in dict.fromkeys([root, *beside, *project_folders(root)[:1]]))
    project = next((project for project in projects if project.file or project.lock), None) or _in_folder(root, words)
    if not project.file:
        lines = (
            line for path in scripts if path.suffix == ".ipynb" for line in _PIP_LINE.findall("\n".join(code_of(path)))
        )
        project = with_lines(project, (word for line in lines for word in _asked_of_pip(line)))
    return replace(project, python=_named_python(project.folder) or _named_python(root))


def with_lines(project: Project, lines: Iterable[str]) -> Project:
    requirements, left_out = list(project.requirements), list(project.left_out)
    for line in filter(None, lines):
        try:
            requirements.append(normalize(line))
        except ValueError:
            if built_by_conda := re.match(r"([\w.-]+) @ file:///.*(/work|\.whl)", line):  # as in a freeze of conda's
                requirements.append(canonicalize_name(built_by_conda[1]))
            elif not re.fullmatch(r"(-e *)?\.(\[.*)?|-[if] .*", line):
                left_out.append(line)
    return replace(project, requirements=tuple(dict.fromkeys(requirements)), left_out=tuple(left_out))


def last_commit(folder: Path) -> str:
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError):
        command = ["git", "log", "-1", "--no-show-signature", "--format=%cI", "--", "."]
        date = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30, check=True).stdout
        return instant(datetime.fromisoformat(date.strip()))
    return ""


def _asked_of_pip(arguments: str) -> Iterator[str]:
    """Name the packages on a `pip install` line. An option's value and the next command are none."""
    words = [word.strip("'\"") for word in re.split(r"[;&|#]|\s\d?>", arguments)[0].split()]
    for before, word in zip(["", *words], words, strict=False):
        is_a_value = before.startswith("-") and "=" not in before and not _PIP_SWITCH.fullmatch(before)
        if not (word.startswith("-") or is_a_value):
            yield word


def _in_folder(folder: Path, words: Sequence[str]) -> Project:
    lock = next(filter(Path.is_file, (folder / name for name in _LOCKS)), None)
    project = _from_pyproject(Project(folder, lock=lock), words)
    names = ("requirements.txt", "Requirements.txt", "requirement.txt", "environment.yml", "environment.yaml")
    path = next(filter(Path.is_file, (folder / name for name in names)), None)
    if path is None or (project.file and project.manager):
        return project
    project = replace(project, file=path, requirements=(), lock=None, manager="")
    if path.suffix == ".txt":
        return with_lines(project, (line for lines in requirement_lines(path).values() for line in lines))
    return with_lines(project, _conda_lines(path))


def _from_pyproject(project: Project, words: Sequence[str]) -> Project:
    path = project.folder / "pyproject.toml"
    try:
        document = parse_toml(read_pasted(str(path), may_be_empty=True)) if path.is_file() else {}
        standard, tools = document.get("project", {}), document.get("tool", {})
        of_poetry = msgspec.convert(tools.get("poetry", {}).get("dependencies", {}), PoetryDependencies)
        lines = [*msgspec.convert(standard.get("dependencies", []), list[str]), *poetry_requirements(of_poetry)]
        for_development = _synced_too(document)
    except (ValueError, AttributeError, TypeError, msgspec.ValidationError) as error:
        raise BadInput(f"{path.name}: {error}") from None
    if "dependencies" in standard.get("dynamic", ()) and "poetry" not in tools:  # another file has them
        return project
    lock = project.lock.name if project.lock else ""
    is_uvs = standard and (lock == "uv.lock" or "uv" in tools or list(words[:2]) == ["uv", "run"])
    manager = "poetry" if lock == "poetry.lock" or ("poetry" in tools and lock != "uv.lock") else "uv" if is_uvs else ""
    if not (document and (lines or manager or "dependencies" in standard)):
        return project
    project = with_lines(replace(project, file=path, manager=manager), [*lines, *for_development.get(manager, ())])
    pythons = [str(Requirement(each).specifier) for each in project.requirements if package_of(each) == "python"]
    requirements = tuple(each for each in project.requirements if package_of(each) != "python")
    return replace(
        project, requirements=requirements, pythons=str(standard.get("requires-python") or ",".join(pythons))
    )


def _synced_too(document: Any) -> dict[str, list[str]]:
    """List the development dependencies that each manager installs unasked."""
    tools = document.get("tool", {})
    poetry, of_uv = tools.get("poetry", {}), tools.get("uv", {}).get("dev-dependencies", [])
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values() if not group.get("optional")]
    tables = msgspec.convert([poetry.get("dev-dependencies", {}), *groups], list[PoetryDependencies])
    dev = [line for line in (*document.get("dependency-groups", {}).get("dev", []), *of_uv) if isinstance(line, str)]
    return {"uv": dev, "poetry": [*dev, *(line for table in tables for line in poetry_requirements(table))]}


def _conda_lines(path: Path) -> Iterator[str]:
    """Write conda's packages as pip does. Most that are not popular on an index are no Python packages at all."""
    try:
        document: Any = yaml.safe_load(read_pasted(str(path), may_be_empty=True)) or {}
        entries = msgspec.convert(document.get("dependencies") or [], list[str | dict[str, list[str] | None]])
    except (yaml.YAMLError, AttributeError, msgspec.ValidationError) as error:
        raise BadInput(f"{path.name}: {' '.join(str(error).split())}") from None
    for entry in entries:
        if isinstance(entry, dict):
            for line in entry.get("pip") or ():
                other = path.parent / line.removeprefix("-r").strip().removeprefix("file:")
                is_a_file = line.startswith("-r") and other.is_file()
                yield from (
                    (each for lines in requirement_lines(other).values() for each in lines) if is_a_file else [line]
                )
        elif found := CONDA_ENTRY.fullmatch(entry.strip()):
            name = CONDA_NAMES.get(found["name"].lower(), canonicalize_name(found["name"]))
            if name in popular() and popular()[name].modules and name != "pip":
                yield name + _conda_range(found["sign"] or "=", found["rest"] or "")


def _conda_range(sign: str, rest: str) -> str:
    """conda's `=1.2` takes any 1.2, and a build may follow it."""
    version = re.split(r"[= ]", rest)[0].rstrip(".*")
    if not rest or sign not in ("=", "=="):
        return f"{sign}{rest}" if rest else ""
    return f"=={version}" if sign == "==" or version.count(".") > 1 else f"=={version}.*"


def _named_python(folder: Path) -> str:
    for name, before in _PYTHON_FILES.items():
        text = read_pasted(str(folder / name), may_be_empty=True) if (folder / name).is_file() else ""
        if found := re.search(rf"{before}([23]\.\d+)", text):
            return found[1]
    return ""
