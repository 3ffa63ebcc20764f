"""What `init` starts from: a project's dependencies, modules, tests and environment."""

import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from crosspin.answers.pasted.documents import read_document
from crosspin.answers.pasted.mentions import Mention, from_requirement
from crosspin.answers.pasted.text import read_pasted, tidy
from crosspin.engine.environments.installed import Package, find_python, read_environment
from crosspin.engine.environments.model import Interpreter
from crosspin.errors import BadInput
from crosspin.locking.own_wheel import OwnWheel, build_own_wheel
from crosspin.locking.uv import Uv
from crosspin.utils.requirements import package_of, with_extras
from crosspin.workflows.declarations import find_tests, read_declarations
from crosspin.workflows.fix.diagnosis.owners import Owners
from crosspin.workflows.tox_settings import ToxSettings


@dataclass(frozen=True)
class Survey:
    dependencies: dict[str, SpecifierSet]
    extras: dict[str, str]  # such as requests[socks], by package; none if a wheel asks for them
    installs: tuple[str, ...]  # the wheel's top-level folders and files; none if the project is no package
    tests: list[str]
    test_needs: tuple[str, ...]
    script: str  # the one script of a folder that has no package and no tests
    interpreter: Interpreter
    tox: ToxSettings
    pythons: list[str]
    root: Path
    installed: dict[str, Package]  # in the project's environment, if it has one

    @property
    def modules(self) -> list[str]:
        return [name for each in self.installs if (name := each.removesuffix(".py")).isidentifier()]


def survey(root: Path, uv: Uv) -> Survey:
    python = find_python(root, None)
    environment = read_environment(python or sys.executable)
    pyproject = root / "pyproject.toml"
    text = tidy(read_pasted(str(pyproject))) if pyproject.is_file() else ""
    declared, tests = read_declarations(root, uv), find_tests(root)
    wheel = declared.wheel or (build_own_wheel(root, (), uv) if _has_module(root, declared.name) else None)
    scripts = [] if wheel or tests else sorted(root.glob("*.py"))
    dependencies = {
        each.package: SpecifierSet(f"=={each.version}") if isinstance(each.version, str) else each.version
        for each in _mentions(wheel.requires if wheel else (), text, declared.requires)
        if each.version is not None and each.package != "python"
        if not each.marker or each.marker.evaluate(environment.interpreter.markers)
    }
    installed = {name: each for name, each in environment.packages.items() if python and not each.fixed_because}
    if not dependencies:
        sources = "\n".join(
            path.read_text(encoding="utf-8-sig", errors="replace") for path in sorted(root.glob("*.py"))
        )
        dependencies = {name: SpecifierSet() for name in Owners(environment).imported_by(sources) if name in installed}
    if not dependencies:
        raise BadInput(
            "found no dependencies to vary in pyproject.toml, setup.py or requirements.txt, "
            "and no script that imports a package of the active environment or of .venv"
        )
    script = scripts[0].name if len(scripts) == 1 else ""
    extras = {} if wheel else {package_of(each): with_extras(each) for each in declared.requires}
    return Survey(
        dependencies=dependencies,
        extras=extras,
        installs=_top_level(wheel),
        tests=tests,
        test_needs=declared.test_needs,
        script=script,
        interpreter=environment.interpreter,
        tox=declared.tox,
        pythons=declared.pythons,
        root=root,
        installed=installed,
    )


def _has_module(root: Path, name: str) -> bool:
    """Without a build system, this tells a library from an application that only lists its dependencies."""
    module = name.replace("-", "_")
    return bool(name) and any((root / each).exists() for each in ("src", module, f"{module}.py"))


def _mentions(built: Sequence[str], pyproject: str, declared: Sequence[str]) -> list[Mention]:
    """From the wheel, or else from pyproject.toml, or else from requirements.txt."""
    mentions = [] if built else read_document(pyproject)
    return mentions or [each for line in built or declared for each in from_requirement(line)]


def _top_level(wheel: OwnWheel | None) -> tuple[str, ...]:
    if wheel is None:
        return ()
    with zipfile.ZipFile(wheel.path) as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}
    return tuple(sorted(name for name in names if not name.endswith((".dist-info", ".data"))))
