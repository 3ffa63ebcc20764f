"""The declared requirements that a change violates: the project's own, and those of installed packages' extras."""

import contextlib
import re
from collections.abc import Collection, Iterator
from importlib.metadata import PathDistribution

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from crosspin.engine.environments.installed import Package, UserEnvironment
from crosspin.matrix.model import PYTHON
from crosspin.search.protocol import Versions
from crosspin.workflows.fix.project import Project

_FOR_DEVELOPERS = re.compile(r"dev|test|doc|lint|typ|all|ci|build|quality")


def broken_promises(environment: UserEnvironment, project: Project, changes: Versions) -> list[str]:
    declared = project.applying(environment.interpreter.markers)
    where = project.file.name if project.file else "the list"
    broken = [f"{where} has {each}" for each in declared if _violates(changes, each)]
    if PYTHON in changes and not any(
        f"{changes[PYTHON]}.{patch}" in SpecifierSet(project.pythons) for patch in (0, 99)
    ):
        broken.append(f"{where} asks for Python {project.pythons}")
    asked = [*declared, *(each for package in environment.packages.values() for each in package.requires)]
    for package in (package for package in environment.packages.values() if package.name not in changes):
        removed = (each for each in package.requires if changes.get(each.name) == "")
        broken += (f"{package.name} {package.version} needs {each}" for each in removed)
        extras = {canonicalize_name(extra) for each in asked if each.name == package.name for extra in each.extras}
        broken += _of_extras(package, extras, environment, changes)
    return list(dict.fromkeys(broken))


def _of_extras(
    package: Package, asked: Collection[str], environment: UserEnvironment, changes: Versions
) -> Iterator[str]:
    """An extra leaves no record. It counts as installed if something asks for it, or if all that it needs is there."""
    lines = [line for line in package.optional if canonicalize_name(re.split(r"[^\w.-]", line)[0]) in changes]
    versions = environment.versions
    for extra in PathDistribution(package.metadata).metadata.get_all("Provides-Extra", []) if lines else ():
        needs = list(_needs(package, extra, environment))
        is_there = all(each.name in versions and not _violates(versions, each) for each in needs)
        if canonicalize_name(extra) in asked or (is_there and not _FOR_DEVELOPERS.match(extra)):
            yield from (
                f"{package.name}[{extra}] {package.version} needs {each}" for each in needs if _violates(changes, each)
            )


def _needs(package: Package, extra: str, environment: UserEnvironment) -> Iterator[Requirement]:
    for line in package.optional:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            if requirement.marker and requirement.marker.evaluate(environment.interpreter.markers | {"extra": extra}):
                requirement.name, requirement.marker = canonicalize_name(requirement.name), None
                yield requirement


def _violates(versions: Versions, requirement: Requirement) -> bool:
    version = versions.get(requirement.name)
    return version is not None and not (version and requirement.specifier.contains(version, prereleases=True))
