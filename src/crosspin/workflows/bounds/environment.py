"""The environment that `bounds` starts from: the project and what its tests need, at their newest releases."""

from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from crosspin.engine.environments.installed import UserEnvironment, read_environment
from crosspin.errors import BadInput
from crosspin.locking.proof import is_outage
from crosspin.locking.uv import NoSolution
from crosspin.utils.progress import Update
from crosspin.utils.requirements import package_of, with_extras
from crosspin.workflows.declarations import Declarations
from crosspin.workflows.trials import Workbench


def install_project(
    bench: Workbench, found: Declarations, python: str, asked: Sequence[str]
) -> tuple[UserEnvironment, dict[str, Requirement]]:
    """Make the environment, on this minor or on the user's Python. Also returns the requirements that apply there."""
    executable = bench.empty_environment(python)
    interpreter = read_environment(executable).interpreter
    declared = _applying(found.requires, interpreter.markers)
    if not declared:
        raise BadInput("found no dependencies in pyproject.toml, setup.py or requirements.txt")
    for name in (each for each in asked if canonicalize_name(each.strip()) not in declared):
        raise BadInput(f"--package {name}: is not one of the project's dependencies: {', '.join(declared)}")
    bench.progress(Update(f"Installing the project and what its tests need, on Python {interpreter.minor}."))
    # A pin for development would hide the newest release of a dependency.
    needs = [with_extras(each) if package_of(each) in declared else each for each in found.test_needs]
    wanted = [*([str(found.wheel.path)] if found.wheel else []), *found.requires, *needs, "pytest"]
    try:
        bench.index.uv("pip", "install", "--no-sources", f"--python={executable}", *wanted)
    except NoSolution as error:
        if not is_outage(error.output):
            raise BadInput(f"the project cannot be installed with what its tests need. {error}") from None
        raise
    import_path = [bench.root] if found.wheel else [bench.root / "src", bench.root]
    Path(interpreter.sites[0], "_project.pth").write_text(
        "".join(f"{each}\n" for each in import_path), encoding="utf-8"
    )
    return read_environment(executable), declared


def _applying(requires: Sequence[str], markers: dict[str, str]) -> dict[str, Requirement]:
    joined: dict[str, Requirement] = {}
    for requirement in map(Requirement, requires):
        if not requirement.marker or requirement.marker.evaluate(markers):
            requirement.marker = None
            first = joined.setdefault(requirement.name, requirement)
            first.specifier &= requirement.specifier
            first.extras |= requirement.extras
    return joined
