"""Requirements as users type them."""

import functools
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from crosspin.errors import BadInput


def normalize(text: str) -> str:
    """Check one requirement. Only checked text reaches uv, so none can smuggle in an option or a URL."""
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        raise ValueError(f"{text!r} is no requirement; write one such as transformers==4.35.2") from None
    if requirement.url:
        raise ValueError(f"{requirement.name} is given by URL, but a lock can only hold releases from an index")
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


@functools.cache
def package_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


@functools.cache
def specifier_of(requirement: str) -> SpecifierSet:
    return Requirement(requirement).specifier


@functools.cache
def with_extras(requirement: str) -> str:
    """The package and its extras, without a range."""
    extras = ",".join(sorted(Requirement(requirement).extras))
    return f"{package_of(requirement)}[{extras}]" if extras else package_of(requirement)


def exact_versions(requirements: Iterable[str]) -> dict[str, str]:
    return {
        package_of(requirement): part.version
        for requirement in requirements
        for part in specifier_of(requirement)
        if part.operator == "==" and "*" not in part.version
    }


def by_package(requirements: Iterable[str]) -> dict[str, str]:
    return {package_of(requirement): requirement for requirement in requirements}


def checked_requirements(texts: Iterable[str], option: str) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(normalize, texts)))
    except ValueError as error:
        raise BadInput(f"{option}: {error}") from None
