"""The environment that a search starts from: the user's own, or one built from their project or from a freeze."""

import contextlib
import re
import shutil
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crosspin.answers.pasted import environment as pasted
from crosspin.answers.pasted.text import read_pasted
from crosspin.engine.environments.installed import UserEnvironment, read_environment
from crosspin.engine.environments.locked import MINORS, find_interpreter, nearest_first
from crosspin.engine.judge.versions import LAUNCHERS
from crosspin.errors import BadInput
from crosspin.locking.popular import popular
from crosspin.locking.proof import is_outage
from crosspin.locking.uv import NoSolution, UvFailed
from crosspin.matrix.model import PYTHON
from crosspin.search.protocol import Versions
from crosspin.utils.progress import Update
from crosspin.utils.text import listing, scrub
from crosspin.workflows.declarations import Declarations, read_copy
from crosspin.workflows.fix.building import Builder, CannotInstall
from crosspin.workflows.fix.diagnosis.owners import Owners
from crosspin.workflows.fix.imports import entry_files, outside_imports
from crosspin.workflows.fix.project import Project, with_lines
from crosspin.workflows.fix.providers import provider_of
from crosspin.workflows.trials import Workbench, is_notebook

INSTALLERS = {"pip", "setuptools", "wheel"}  # which an empty environment may have


@dataclass(frozen=True)
class Start:
    environment: UserEnvironment
    before: Versions  # what the user has or asks for, with their Python
    moved: Versions = field(default_factory=dict)  # how the environment differs from that
    faults: Sequence[str] = ()  # why it has to
    builder: Builder | None = None
    has_project: bool = False  # installed as a package


def from_users(environment: UserEnvironment) -> Start:
    return Start(environment, environment.versions | {PYTHON: environment.interpreter.minor})


def read_freeze(text: str, root: Path) -> tuple[Project, bool]:
    """Read a list of versions as a project, and tell whether it lists all that an environment has."""
    if included := re.search(r"(?m)^\s*(-r|--requirement)\b.*", text):
        raise BadInput(f"--freeze: `{included[0].strip()}` is not followed; give all the versions in one file")
    listed = pasted.read_environment(text, ())
    listed = pasted.read_environment(text, {*listed.versions, *re.findall(r"(?m)^[\w.-]+", text.lower())})
    written = with_lines(
        Project(root), (re.sub(r"(^|\s)(#|--|\\$).*", "", line).strip() for line in text.lstrip("\ufeff").splitlines())
    )
    lines = [f"{name}=={version}" for name, version in listed.versions.items() if name != PYTHON]
    # Only a list in pip's own form can have extras, ranges and bare names.
    lines += (
        written.requirements if not written.left_out else (f"{name}{bound}" for name, bound in listed.ranges.items())
    )
    lines += listed.unversioned
    project = with_lines(Project(root, python=str(listed.wanted[PYTHON]) if PYTHON in listed.versions else ""), lines)
    requirements = tuple(line for line in project.requirements if Requirement(line).name != PYTHON)
    if not requirements:
        raise BadInput("--freeze: found no package; give the output of `pip freeze`, or a list of requirements")
    return replace(project, requirements=requirements), listed.is_whole


def as_frozen(bench: Workbench, project: Project, python: str) -> Start | None:
    """Install a whole environment's versions even if they clash, as they did there. None if they cannot be."""
    executable = bench.empty_environment(python)
    pins = bench.work / "pins.txt"
    pins.write_text("\n".join(line for line in project.requirements if "==" in line), encoding="utf-8")
    try:
        options = [f"--python={executable}", f"--overrides={pins}", "--only-binary=:all:"]
        bench.index.uv("pip", "install", *options, *project.requirements)
    except NoSolution as error:
        if is_outage(error.output) and not any(map(bench.index.is_answering, project.packages)):
            raise
        return None
    return from_users(read_environment(executable))


def first_python(bench: Workbench, project: Project) -> str:
    """Choose the Python that the project names or supports or, if that is not at hand, the nearest."""
    own = sysconfig.get_python_version()
    try:
        supported = [
            minor
            for minor in MINORS
            if SpecifierSet(project.pythons).contains(f"{minor}.99") or minor in SpecifierSet(project.pythons)
        ]
    except InvalidSpecifier:
        raise BadInput(f"pyproject.toml: {project.pythons!r} is no range of Pythons") from None
    for minor in nearest_first(project.python or own, MINORS if project.python else supported or MINORS):
        if find_interpreter(minor, bench.index.uv, may_download=True):
            return minor
    return own


def from_project(
    bench: Workbench, project: Project, words: Sequence[str], python: str, kept: Collection[str], also: Versions
) -> Start:
    """Install what the project declares and imports. `also` takes the place of its own bounds."""
    builder = Builder(bench, python, {*kept, *also})
    minor, own = builder.interpreter.minor, _own_package(bench, project, words)
    source = "the list" if not (project.file or project.lock) else (project.lock or project.file or project.folder).name
    bench.progress(
        Update(
            f"Building an environment on Python {minor}"
            + (f", from {source}." if project.requirements or project.lock else ".")
        )
    )
    if project.left_out:
        bench.progress(Update(f"Left out, as they are not from an index: {scrub(listing(project.left_out))}."))
    needs = [*(own.requires if own else ()), *(own.test_needs if own and _runs_tests(words) else ())]
    requirements = with_lines(project, needs).applying(builder.interpreter.markers)
    locked = _locked(project, builder.interpreter.version)
    requirements = requirements or list(map(Requirement, locked))
    if is_notebook(words):  # so that it is varied, like all that the cells meet
        requirements.append(Requirement("ipython"))
    for requirement in (requirement for requirement in requirements if requirement.name in also):
        requirement.specifier = SpecifierSet()
    environment = builder.install(requirements, locked | also)
    missing = list(dict.fromkeys(_missing(bench.root, words, environment, builder)))
    faults = list(builder.faults)
    if missing:
        faults.append(f"It needs {listing(missing)}, which nothing declares.")
        bench.progress(Update(faults[-1]))
        environment = builder.install(list(map(Requirement, missing)))
    versions = environment.versions
    moved = builder.moved(versions) | {name: versions[name] for name in (*missing, *also) if name in versions}
    required = {name: builder.required(name) for name in moved if name not in (*missing, *also)}
    before = {name: version for name, version in versions.items() if name not in moved}
    before |= {name: version for name, version in required.items() if version}
    if own:
        environment = _with_own(bench, environment, own, project.folder)
    return Start(environment, before | {PYTHON: minor}, moved, faults, builder, has_project=bool(own and own.wheel))


def on_another_python(bench: Workbench, start: Start, python: str, kept: Collection[str], also: Versions) -> Start:
    """Install an environment's versions on another Python, or the nearest ones."""
    builder, packages = Builder(bench, python, {*kept, *also}), start.environment.packages
    bench.progress(Update(f"Building the same environment on Python {python}."))
    folders = [package.location for package in packages.values() if package.fixed_because]
    if not all(folder and folder.is_dir() for folder in folders):
        raise CannotInstall("Some of your packages are not from an index.")
    versions = {
        name: package.version.partition("+")[0] for name, package in packages.items() if not package.fixed_because
    }
    needed = {
        requirement.name
        for package in packages.values()
        if not package.fixed_because
        for requirement in package.requires
    }
    # What is there only for another package may not be needed, or not exist, on that Python.
    builder.releases.prefetch(versions)
    stays = [name for name in versions if name not in needed or builder.releases.can_install(name, versions[name])]
    environment = builder.install(
        list(map(Requirement, {*stays, *also})), {name: versions[name] for name in stays} | also
    )
    for folder in filter(None, folders):
        environment = _with_own(bench, environment, read_copy(folder, bench.work, bench.index.uv), folder)
    after = dict.fromkeys(versions, "") | environment.versions
    moved = {
        name: version for name, version in after.items() if version != start.before.get(name, "").partition("+")[0]
    }
    return Start(environment, start.before, moved | {PYTHON: python})


def _locked(project: Project, python: str) -> Versions:
    if project.lock is None:
        return {}
    listed = pasted.read_environment(read_pasted(str(project.lock)), (), python)
    others = {
        PYTHON,
        *listed.elsewhere,
        *listed.stand_ins,
        *re.findall(r'name = "(.+)"\n.*\nsource = \{ virtual', read_pasted(str(project.lock))),
    }
    return {name: version for name, version in listed.versions.items() if name not in others}


def _runs_tests(words: Sequence[str]) -> bool:
    return any(Path(word).name in ("pytest", "unittest") for word in words)


def _own_package(bench: Workbench, project: Project, words: Sequence[str]) -> Declarations | None:
    """Read the project as a package. One that does not build is run from its folder."""
    if _runs_tests(words) or any((project.folder / name).is_file() for name in ("setup.py", "pyproject.toml")):
        try:
            return read_copy(project.folder, bench.work, bench.index.uv)
        except BadInput:
            bench.progress(Update("The project itself does not build, so it is not installed."))
    return None


def _with_own(bench: Workbench, environment: UserEnvironment, own: Declarations, folder: Path) -> UserEnvironment:
    python = environment.interpreter.executable
    if own.wheel:
        with contextlib.suppress(UvFailed):  # it was compiled for another Python
            bench.index.uv("pip", "install", "--no-deps", f"--python={python}", str(own.wheel.path))
            return read_environment(python)
    Path(environment.interpreter.purelib, "_project.pth").write_text(f"{folder / 'src'}\n", encoding="utf-8")
    return environment


def _missing(root: Path, words: Sequence[str], environment: UserEnvironment, builder: Builder) -> Iterator[str]:
    """Name the packages of all that the command's code imports, and of the tool that it starts."""
    owners = Owners(environment)
    tools = [words[place + 1] for place, word in enumerate(words[:-1]) if word == "-m"][:1]
    for module in (*tools, *outside_imports(root, entry_files(root, words))):
        package = None if owners.of_module(module) else provider_of(module, root, builder.releases)
        if package and package not in environment.packages:
            yield package
    program = next((word for word in words if word not in (*LAUNCHERS, "uv", "run")), "")
    if program in popular() and not environment.owners_of_program(program) and _is_pythons(program):
        yield program


def _is_pythons(program: str) -> bool:
    """Tell whether a program can only be a package's: it is not there, or it is a script of some other Python."""
    path = shutil.which(program)
    with contextlib.suppress(OSError), Path(path or "").open("rb") as file:
        return b"python" in file.readline(200) or "shims" in str(path)
    return path is None
