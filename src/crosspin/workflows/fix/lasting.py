"""The command that installs a fix in that very environment, in a way that the project's next sync keeps."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.environments.installed import UserEnvironment, find_python
from crosspin.engine.environments.locked import interpreter
from crosspin.matrix.model import PYTHON
from crosspin.search.protocol import Versions
from crosspin.utils.requirements import package_of, with_extras
from crosspin.workflows.fix.project import Project

Words = Sequence[str]


@dataclass(frozen=True)
class Plan:
    """A fix, as installers need it. An empty version is a removal."""

    changes: Versions  # all that differs from what the user has, without Python
    pins: Versions  # those that must be written down for it to last
    versions: Versions  # of every package, as tested
    python: str = ""  # if it changes
    has_project: bool = False  # crosspin installed it as a package


@dataclass(frozen=True)
class Target:
    """Where a fix is to go."""

    root: Path
    project: Project
    environment: UserEnvironment | None  # None if the user has none
    python: str  # the minor that the search started on
    is_built: bool = False  # the search started from the project's requirements
    is_a_freeze: bool = False

    @property
    def manager(self) -> str:
        """uv or poetry, if the environment is the one that it keeps for the project."""
        environment, manager = self.environment, self.project.manager
        if environment is None or self.is_built:
            return manager if manager and shutil.which(manager) else ""
        is_in_project = Path(environment.interpreter.prefix) == self.project.folder / os.environ.get(
            "UV_PROJECT_ENVIRONMENT", ".venv"
        )
        return manager if is_in_project or environment.installer == manager == "poetry" else ""

    def command(self, plan: Plan, *, is_written: bool = False) -> str:
        if self.is_a_freeze and not plan.python:
            steps = _uninstall_and_install(["pip"], [], plan.changes, {})
        elif self.manager:
            steps = self._with_manager(plan, is_written)
        elif self.environment is None or self.is_built or plan.python:
            steps = self._from_scratch(plan, is_written)
        else:
            steps = self._in_place(self.environment, plan.changes)
        return " && ".join(map(shlex.join, steps))

    def reinstall_command(self, versions: Versions) -> str:
        # With uv a damaged file is a link into its cache, which is then damaged too.
        tool, options = self._installer()
        again = ["--reinstall", "--no-cache"] if tool[0] == "uv" else ["--force-reinstall"]
        return shlex.join([*tool, "install", *options, *again, "--no-deps", *_pins(versions)])

    def _with_manager(self, plan: Plan, is_written: bool) -> Iterator[Words]:
        """No step is an exact sync, which would also remove the extras and tools that the tested environment had."""
        tool, declared = self.manager, {package_of(line): with_extras(line) for line in self.project.requirements}
        if plan.python and tool == "uv":
            yield from self._aside(self._short(self.project.folder / ".venv"), plan.python)
            yield ["uv", "python", "pin", plan.python]
        elif plan.python:
            yield ["poetry", "env", "use", interpreter(plan.python)]
        removed = [name for name, version in plan.changes.items() if not version]
        if not is_written and (listed := [name for name in removed if name in declared]):
            yield [tool, "remove", "--no-sync" if tool == "uv" else "--lock", *listed]
        if removed and self.environment and not (self.is_built or plan.python):
            yield next(_uninstall_and_install(*self._installer(), plan.changes, self.environment.versions))
        if not is_written and (pins := _pins(plan.pins, declared)):
            yield [tool, "add", *pins]
        if tool == "uv" and (is_written or removed or not plan.pins):
            yield ["uv", "sync", "--inexact"]
        elif tool == "poetry" and (is_written or removed or plan.python):
            yield from (["poetry", "lock"], ["poetry", "install"])

    def _in_place(self, environment: UserEnvironment, changes: Versions) -> Iterator[Words]:
        packages, prefix = environment.packages, environment.interpreter.prefix
        of_conda = {
            name: packages[name].conda_name for name in changes if name in packages and packages[name].conda_name
        }
        if removed := [conda_name for name, conda_name in of_conda.items() if not changes[name]]:
            yield [_conda(), "remove", "--yes", "--force", "--prefix", prefix, *removed]
        if pins := [f"{conda_name}={changes[name]}" for name, conda_name in of_conda.items() if changes[name]]:
            yield [_conda(), "install", "--yes", "--prefix", prefix, *pins]
        others = {name: version for name, version in changes.items() if name not in of_conda}
        yield from _uninstall_and_install(*self._installer(), others, environment.versions)

    def _from_scratch(self, plan: Plan, is_written: bool) -> Iterator[Words]:
        python, has_uv = plan.python or self.python, bool(shutil.which("uv"))
        prefix = Path(self.environment.interpreter.prefix) if self.environment else None
        is_condas = prefix is not None and (prefix / "conda-meta").is_dir()
        is_kept = prefix is not None and not plan.python and (is_condas or (prefix / "pyvenv.cfg").exists())
        folder = self._short(prefix) if prefix and (is_kept or (prefix / "pyvenv.cfg").exists()) else ".venv"
        if not is_kept:
            yield from self._aside(folder, python)
            if is_condas:
                yield [_conda(), "create", "--yes", "--prefix", f"./{folder}", f"{PYTHON}={python}", "pip"]
            elif has_uv:
                yield ["uv", "venv", "--python", _findable(python), folder]
            else:
                yield [_findable(python, "python"), "-m", "venv", folder]
        pip = (
            ["uv", "pip", "install", "--python", folder] if has_uv else [f"{folder}/bin/python", "-m", "pip", "install"]
        )
        yield [*pip, *self._requirements(plan, is_written)]

    def _aside(self, folder: str, python: str) -> Iterator[Words]:
        """An environment that is in the way is moved, and never deleted."""
        if os.path.lexists(self.root / folder):
            yield ["mv", folder, f"{folder}-before-{PYTHON}{python}"]

    def _requirements(self, plan: Plan, is_written: bool) -> Words:
        project = self.project
        itself = ["--editable", self._short(project.folder)] if plan.has_project else []
        if not self.is_built:
            packages = self.environment.packages.values() if self.environment else ()
            folders = (str(package.location) for package in packages if package.fixed_because)
            return [*_pins(plan.versions), *(word for folder in folders for word in ("--editable", folder))]
        if project.lock or self.is_a_freeze:
            return [*_pins(plan.versions), *itself]
        is_a_list = project.file is not None and project.file.suffix == ".txt" and not project.left_out
        moves_declared = not is_written and not plan.pins.keys().isdisjoint(project.packages)
        if is_a_list and not moves_declared:
            return ["-r", self._short(project.file or project.folder), *_pins({} if is_written else plan.pins), *itself]
        declared = {package_of(line): with_extras(line) for line in project.requirements}
        rest = [line for line in project.requirements if package_of(line) not in plan.pins]
        # A package whose own bounds the fix moves would not install beside it.
        return [*rest, *_pins(plan.pins, declared), *([] if moves_declared and not is_a_list else itself)]

    def _installer(self) -> tuple[Words, Words]:
        """Give the installer, and its options for this environment. They are left out where it is the one in use."""
        if self.environment is None:
            return ["pip"], []
        found = self.environment.interpreter
        if self.environment.installer == "uv" or ("pip" not in self.environment.packages and shutil.which("uv")):
            default = Path(find_python(self.root, None) or "/").parent.parent.resolve()
            is_default = default == Path(found.prefix) and default.name != "venv"
            return ["uv", "pip"], [] if is_default else ["--python", self._short(Path(found.prefix))]
        is_on_path = Path(shutil.which("pip") or "/").parent.resolve() == Path(found.scripts)
        return (["pip"] if is_on_path else [self._short(Path(found.executable)), "-m", "pip"]), []

    def _short(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def _uninstall_and_install(tool: Words, options: Words, changes: Versions, installed: Versions) -> Iterator[Words]:
    """A package that keeps its version is installed again, as it shared its files with one that is removed."""
    if gone := [name for name, version in changes.items() if version in ("", installed.get(name))]:
        yield [*tool, "uninstall", *options, *([] if tool[0] == "uv" else ["--yes"]), *gone]
    if pins := _pins(changes):
        yield [*tool, "install", *options, *pins]


def _pins(versions: Versions, written: dict[str, str] | None = None) -> list[str]:
    """`written` has the packages with their extras."""
    return [f"{(written or {}).get(name, name)}=={version}" for name, version in versions.items() if version]


def _findable(minor: str, prefix: str = "") -> str:
    """Name a Python so that a shell or uv finds it. pyenv's are found only by their paths."""
    found = interpreter(minor)
    return found if ".pyenv" in found and "envs" not in found else f"{prefix}{minor}"


def _conda() -> str:
    return next(filter(shutil.which, ("conda", "mamba", "micromamba")), "conda")
