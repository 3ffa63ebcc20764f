"""What a user's project declares: its dependencies, its tests, and what those need."""

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from crosspin.errors import BadInput
from crosspin.locking.own_wheel import OwnWheel, build_own_wheel
from crosspin.locking.uv import Uv
from crosspin.specs.project_files import files_under
from crosspin.specs.pytest_config import find_pytest_config
from crosspin.utils.files import read_text
from crosspin.utils.requirements import normalize, package_of
from crosspin.utils.toml import parse_toml

_MAX_BYTES = 1_000_000
# For groups, extras and requirements files alike. One for development counts only if there is none for tests.
_FOR_TESTS, _FOR_DEVELOPMENT = re.compile(r"\b(tests?|testing)\b"), re.compile(r"\bdev(elop|elopment)?\b")
_INCLUDE = re.compile(r"\s*(?:-r\s*|--requirement[\s=]+)(\S+)")
_USUAL_TESTS = ("tests", "test", "test_*.py", "*_test.py", "*/tests", "src/*/tests")
_NO_SOURCE = {"build", "dist", "node_modules", "venv"}  # which pytest leaves out
_TEST_FILE = re.compile(r"(test_.*|.*_test)\.py")
_LISTS = ("*requirements*.txt", "requirements/*.txt", "test*/requirements*.txt")


class _Project(msgspec.Struct, rename="kebab"):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _PoetryGroup(msgspec.Struct):
    dependencies: dict[str, object] = {}


class _Poetry(msgspec.Struct, rename="kebab"):
    package_mode: bool = True
    group: dict[str, _PoetryGroup] = {}
    dev_dependencies: dict[str, object] = {}


class _UvSettings(msgspec.Struct, rename="kebab"):
    package: bool = True
    dev_dependencies: list[str] = []


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)
    uv: _UvSettings = msgspec.field(default_factory=_UvSettings)


class _Pyproject(msgspec.Struct, rename="kebab"):
    project: _Project = msgspec.field(default_factory=_Project)
    build_system: dict[str, object] | None = None
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools = msgspec.field(default_factory=_Tools)


@dataclass(frozen=True)
class Declarations:
    name: str  # none if the project says that it is no package
    wheel: OwnWheel | None  # None if the project names no way to build it
    requires: tuple[str, ...]
    test_needs: tuple[str, ...]


def read_declarations(root: Path, uv: Uv) -> Declarations:
    pyproject = _read_pyproject(root / "pyproject.toml")
    project = pyproject.project
    is_package = pyproject.tool.poetry.package_mode and pyproject.tool.uv.package
    if is_package and (pyproject.build_system is not None or (root / "setup.py").is_file()):
        wheel = build_own_wheel(root, (), uv)
        name, requires, extras = parse_wheel_filename(wheel.path.name)[0], wheel.requires, wheel.optional
    else:
        wheel, name, requires = None, canonicalize_name(project.name), _checked(project.dependencies)
        extras = {canonicalize_name(extra): tuple(each) for extra, each in project.optional_dependencies.items()}
    if not requires and (root / "requirements.txt").is_file():
        requires = _listed(root / "requirements.txt")
    needs = _for_tests([*extras.items(), *_groups(pyproject), *_lists(root)])
    further = (each for each in _with_own_extras(needs, name, extras) if each not in requires)
    return Declarations(name if is_package else "", wheel, requires, tuple(dict.fromkeys(further)))


def find_tests(root: Path) -> list[str]:
    """Where pytest would look; or the usual places, if all tests are there."""
    config = find_pytest_config(root, root)
    given = config.settings.get("testpaths", []) if config else []
    named = _expand(root, map(str, given) if isinstance(given, list) else str(given).split())
    if config and "--doctest-modules" in config.addopts:
        return [path.as_posix() for path in named] or ["."]
    files = [path.relative_to(root) for path in files_under(root) if _TEST_FILE.fullmatch(path.name)]
    found = [path for path in named if (root / path).is_file() or any(each.is_relative_to(path) for each in files)]
    if found:
        return [path.as_posix() for path in found]
    usual = _expand(root, _USUAL_TESTS)
    files = [each for each in files if _NO_SOURCE.isdisjoint(each.parts)]
    holders = {next((path for path in usual if each.is_relative_to(path)), None) for each in files}
    return ["."] if None in holders else [path.as_posix() for path in usual if path in holders]


def _expand(root: Path, patterns: Iterable[str]) -> list[Path]:
    # As pytest does it; pathlib refuses some of these patterns.
    names = (name for each in patterns for name in sorted(glob.iglob(each, root_dir=root, recursive=True)))  # noqa: PTH207
    paths = dict.fromkeys(Path(os.path.normpath(root / name)) for name in names)
    return [path.relative_to(root) for path in paths if path.is_relative_to(root)]


def _read_pyproject(path: Path) -> _Pyproject:
    try:
        return msgspec.convert(parse_toml(read_text(path, _MAX_BYTES)) if path.is_file() else {}, _Pyproject)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"{path.name}: {error}") from None


def _groups(pyproject: _Pyproject) -> Iterator[tuple[str, Sequence[str]]]:
    poetry = pyproject.tool.poetry  # it writes ranges in a way of its own, so only the names are taken
    yield from ((name, list(group.dependencies)) for name, group in poetry.group.items())
    yield "dev", [*poetry.dev_dependencies, *pyproject.tool.uv.dev_dependencies]
    try:
        for name in pyproject.dependency_groups:
            yield name, resolve_dependency_groups(pyproject.dependency_groups, name)
    except ExceptionGroup as error:
        raise BadInput(f"pyproject.toml: dependency-groups: {error.exceptions[0]}") from None


def _lists(root: Path) -> Iterator[tuple[str, Sequence[str]]]:
    for path in (path for pattern in _LISTS for path in sorted(root.glob(pattern))):
        yield path.relative_to(root).as_posix(), _listed(path)


def _listed(path: Path) -> tuple[str, ...]:
    """With the files that it includes by `-r`."""
    files, lines = [path.resolve()], []
    for file in files:
        for line in read_text(file, _MAX_BYTES).splitlines():
            if not (included := _INCLUDE.match(line)):
                lines.append(re.sub(r"(^|\s)(#|--|\\$).*", "", line))
            elif (other := (file.parent / included[1]).resolve()) not in files and other.is_file():
                files.append(other)
    return _checked(lines)


def _checked(lines: Iterable[str]) -> tuple[str, ...]:
    """Without options and URLs, which no lock can hold."""
    requirements = []
    for line in lines:
        with contextlib.suppress(ValueError):
            requirements.append(normalize(line))
    return tuple(requirements)


def _for_tests(lists: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    for pattern in (_FOR_TESTS, _FOR_DEVELOPMENT):
        if needs := [each for name, found in lists if pattern.search(name.lower().replace("_", "-")) for each in found]:
            return needs
    return []


def _with_own_extras(needs: Iterable[str], name: str, extras: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """A need such as `project[plots]` stands for what that extra adds."""
    for need in _checked(needs):
        if package_of(need) != name:
            yield need
            continue
        for extra in map(canonicalize_name, Requirement(need).extras):
            rest = {other: each for other, each in extras.items() if other != extra}
            yield from _with_own_extras(extras.get(extra, ()), name, rest)
