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
from packaging.version import Version

from crosspin.answers.pasted.documents import PoetryDependencies, poetry_requirements
from crosspin.answers.pasted.text import read_pasted
from crosspin.engine.environments.model import under
from crosspin.engine.sandbox.mirror import Mirror
from crosspin.errors import BadInput
from crosspin.locking.own_wheel import ALWAYS, OwnWheel, build_own_wheel
from crosspin.locking.uv import Uv
from crosspin.specs.project_files import files_under
from crosspin.specs.pytest_config import find_pytest_config
from crosspin.utils.files import digest, read_text
from crosspin.utils.requirements import normalize, package_of
from crosspin.utils.toml import parse_toml
from crosspin.workflows.tox_settings import ToxSettings, read_tox_settings

_MAX_BYTES = 1_000_000
_LARGE_BYTES = 64_000_000  # a larger file is linked, and not copied
# For groups, extras and requirements files alike. One for development counts only where the others fall short.
_FOR_TESTS, _FOR_DEVELOPMENT = re.compile(r"\b(tests?|testing)\b"), re.compile(r"\bdev(elop|elopment)?\b")
_INCLUDE = re.compile(r"\s*(?:-r\s*|--requirement[\s=]+)(\S+)")
_USUAL_TESTS = ("tests", "test", "test_*.py", "*_test.py", "*/tests", "src/*/tests")
_NO_SOURCE = {"build", "dist", "node_modules", "venv"}  # which pytest leaves out
_TEST_FILE = re.compile(r"(test_.*|.*_test)\.py")
_OLDEST_PYTHON = Version("3.8")
# Tools for docs, style, types and releases, which share lists with what tests need. One that a test imports stays.
_TOOL = re.compile(
    r"(mk(docs|autodoc)|sphinx|flake8|pylint|myst|types-|tox|pydata-sphinx|pallets-sphinx).*|.*-stubs"
    r"|black|isort|ruff|mypy|pyright|ty|bandit|pre-commit|prek|nox|twine|build|wheel|bump-?2?version|towncrier|furo"
    r"|pydocstyle|pycodestyle|pyflakes|autopep8|yapf|codespell|codecov|coveralls|ipython|ipdb|jupyter(lab)?|pdoc3?"
)
_LISTS = ("*requirements*.txt", "requirements/*.txt", "test*/requirements*.txt")


class _Project(msgspec.Struct, rename="kebab"):
    name: str = ""
    classifiers: list[str] = []
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _PoetryGroup(msgspec.Struct):
    dependencies: PoetryDependencies = {}


class _Poetry(msgspec.Struct, rename="kebab"):
    package_mode: bool = True
    classifiers: list[str] = []
    group: dict[str, _PoetryGroup] = {}
    dev_dependencies: PoetryDependencies = {}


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
    tox: ToxSettings
    pythons: list[str]  # the minors that it says it supports, oldest first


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
        requires = listed_requirements(root / "requirements.txt")
    tox = read_tox_settings(root)
    needs = _for_tests([*extras.items(), *_groups(pyproject), *_lists(root)], tox, root)
    further = (each for each in _with_own_extras(needs, name, extras) if each not in requires)
    classifiers = " ".join([*project.classifiers, *pyproject.tool.poetry.classifiers])
    minors = {*(tox.pythons or re.findall(r"Python :: (3\.\d+)", classifiers))}
    supported = (minor for minor in minors if Version(minor) >= _OLDEST_PYTHON and (not wheel or wheel.supports(minor)))
    pythons = sorted(supported, key=Version)
    return Declarations(name if is_package else "", wheel, requires, tuple(dict.fromkeys(further)), tox, pythons)


def read_copy(root: Path, work: Path, uv: Uv) -> Declarations:
    """Read the same from a copy in `work`, since a build leaves files where it runs."""
    top = work / "source" / digest(str(root))
    if not top.exists():
        top.parent.mkdir(exist_ok=True)
        Mirror(top=top, copied={root: _LARGE_BYTES}).build()
    return read_declarations(under(top, root), uv)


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


def is_imported_by_tests(package: str, root: Path) -> bool:
    module = package.removeprefix("python-").replace("-", "_")
    statement = re.compile(rf"(?mi)^\s*(import|from) +{module}\b".encode())
    files = (file for path in find_tests(root) for file in files_under(root / path) if file.suffix == ".py")
    return any(statement.search(file.read_bytes()) for file in files if file.is_file())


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
    poetry = pyproject.tool.poetry
    yield from ((name, list(poetry_requirements(group.dependencies))) for name, group in poetry.group.items())
    yield "dev", [*poetry_requirements(poetry.dev_dependencies), *pyproject.tool.uv.dev_dependencies]
    try:
        for name in pyproject.dependency_groups:
            yield name, resolve_dependency_groups(pyproject.dependency_groups, name)
    except ExceptionGroup as error:
        raise BadInput(f"pyproject.toml: dependency-groups: {error.exceptions[0]}") from None


def _lists(root: Path) -> Iterator[tuple[str, Sequence[str]]]:
    for path in (path for pattern in _LISTS for path in sorted(root.glob(pattern))):
        yield path.relative_to(root).as_posix(), listed_requirements(path)


def listed_requirements(path: Path) -> tuple[str, ...]:
    """Read a requirements file, with the files that it includes."""
    return _checked(line for lines in requirement_lines(path).values() for line in lines)


def requirement_lines(path: Path) -> dict[Path, list[str]]:
    """Give the lines of a requirements file and of each that it includes by `-r`, without comments and hashes."""
    files, lines = [path.resolve()], {}
    for file in files:
        text = read_pasted(str(file), may_be_empty=True).splitlines()
        lines[file] = [re.sub(r"(^|\s)(#|--|\\$).*", "", line).strip() for line in text if not _INCLUDE.match(line)]
        included = ((file.parent / found[1]).resolve() for found in map(_INCLUDE.match, text) if found)
        files += (other for other in included if other not in files and other.is_file())
    return lines


def _checked(lines: Iterable[str]) -> tuple[str, ...]:
    """Without options and URLs, which no lock can hold."""
    requirements = []
    for line in lines:
        with contextlib.suppress(ValueError):
            bare, _, marker = normalize(line).partition("; ")
            is_always = " and " not in marker and ALWAYS in marker.split(" or ")
            requirements.append(bare if is_always else normalize(line))
    return tuple(requirements)


def _for_tests(lists: Sequence[tuple[str, Sequence[str]]], tox: ToxSettings, root: Path) -> list[str]:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [need for name, needs in lists if pattern.search(name.lower().replace("_", "-")) for need in needs]

    included = (root / found[1] for found in map(_INCLUDE.match, tox.deps) if found)
    of_tox = [*tox.deps, *(need for path in included if path.is_file() for need in listed_requirements(path))]
    wanted = set(map(canonicalize_name, tox.lists))
    of_tox += [need for name, needs in lists if canonicalize_name(name) in wanted for need in needs]
    needs, for_development = _checked([*named(_FOR_TESTS), *of_tox]), _checked(named(_FOR_DEVELOPMENT))
    if not needs or "pytest" in {*map(package_of, for_development)}.difference(map(package_of, needs)):
        needs += for_development
    tools = {package for package in map(package_of, needs) if _TOOL.fullmatch(package)}
    unused = {tool for tool in tools if not is_imported_by_tests(tool, root)}
    return [need for need in needs if package_of(need) not in unused]


def _with_own_extras(needs: Iterable[str], name: str, extras: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """A need such as `project[plots]` stands for what that extra adds."""
    for need in _checked(needs):
        if package_of(need) != name:
            yield need
            continue
        for extra in map(canonicalize_name, Requirement(need).extras):
            rest = {other: each for other, each in extras.items() if other != extra}
            yield from _with_own_extras(extras.get(extra, ()), name, rest)
