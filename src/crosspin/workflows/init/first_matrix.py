"""A matrix to start from: one or two dependencies over their declared ranges, and the project's own tests."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from crosspin.engine.environments.locked import pythons_at_hand
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.pages import Upload
from crosspin.locking.resolver import HARNESS
from crosspin.matrix import names
from crosspin.probes.libraries import libraries
from crosspin.utils.requirements import exact_versions, package_of, specifier_of, with_extras
from crosspin.workflows.declarations import is_imported_by_tests
from crosspin.workflows.init.survey import Survey
from crosspin.workflows.init.templating import render

MINORS = 3  # of a dependency that has no floor, and is not installed
_MOST_WITHOUT_SWEEP = 30
_CEILINGS = ("<", "<=", "==", "~=", "===")


@dataclass(frozen=True)
class _Axis:
    package: str
    short: str
    range: str
    choices: list[names.Choice]
    versions: list[str]


def first_matrix(found: Survey, asked: Sequence[str], cutoff: str, index: Index) -> tuple[dict[str, str], list[str]]:
    """The files by path, and the names of the oldest and the newest cell."""
    shorts = names.distinct_shorts(dict.fromkeys(asked or _default_axes(found)))
    axes = [_axis(package, short, found, cutoff, index) for package, short in shorts.items()]
    needs, from_source = _test_needs(found, list(shorts), index)
    ends = ["-".join(f"{axis.short}{axis.choices[end]}" for axis in axes) for end in (0, -1)]
    by_marker = {package_of(need) for need in needs if ";" in need and specifier_of(need)}  # one pin cannot say that
    toolchain = _toolchain(found, list(shorts), cutoff, index)
    quick = list(dict.fromkeys(ends))
    pythons = pythons_at_hand(found.pythons, index.uv)
    fitting = (_pythons_for(axes, end, pythons, index) for end in (0, -1))
    beside = [(ends[end], minors[end]) for end, minors in zip((0, -1), fitting, strict=True) if minors]
    matrix = render(
        "matrix.toml",
        cutoff=cutoff[:10],
        python=found.interpreter.minor,
        is_package=bool(found.installs),
        toolchain=[_joined(pin, needs) for pin in toolchain if package_of(pin) not in by_marker],
        from_source=from_source,
        pythons=pythons,
        cells=[f"{cell}-py{minor.replace('.', '')}" for cell, minor in beside if minor != found.interpreter.minor],
        set_env=found.tox.set_env,
        pass_env=found.tox.pass_env,
        is_large=math.prod(len(axis.choices) for axis in axes) > _MOST_WITHOUT_SWEEP,
        quick=quick,
        axes=axes,
        suites={_suite_id(path, found.tests): path for path in found.tests},
        test_needs=needs,
        script=found.script,
    )
    probes = render("probes.txt", modules=found.modules, packages=list(shorts))
    return {"matrix/main.toml": matrix, "matrix/probes.py": probes}, quick


def _pythons_for(axes: Sequence[_Axis], end: int, pythons: Sequence[str], index: Index) -> list[str]:
    """Keep the Pythons that the oldest, or the newest, release of each axis allows."""
    uploads = [
        upload
        for axis in axes
        for upload in index.uploads(axis.package)
        if upload.version == Version(axis.versions[end])
    ]
    return [minor for minor in pythons if not any(_excludes(upload, f"{minor}.99") for upload in uploads)]


def _test_needs(found: Survey, varied: Sequence[str], index: Index) -> tuple[list[str], list[str]]:
    """List what the tests need, and what of that must be built. One with no wheel stays only if a test imports it."""
    releases = InstallableReleases(index, found.interpreter)
    releases.prefetch(map(package_of, found.test_needs))
    needs, from_source = [], []
    for need in found.test_needs:
        package, marker = package_of(need), Requirement(need).marker
        applies = marker is None or marker.evaluate(found.interpreter.markers)
        if _excludes_the_harness(need, releases):
            needs.append(package)
        elif package in varied:
            needs += [with_extras(need)] if with_extras(need) != package and applies else []
        elif not applies or any(specifier_of(need).filter(releases.of(package))):
            needs.append(need)
        elif is_imported_by_tests(package, found.root) or package.startswith("pytest"):
            needs.append(need)
            from_source.append(package)
    return needs, from_source


def _excludes_the_harness(need: str, releases: InstallableReleases) -> bool:
    """Tell whether it pins a pytest that is too old to run a cell."""
    ours = (specifier_of(each) for each in HARNESS if package_of(each) == package_of(need))
    return any(not any((allowed & specifier_of(need)).filter(releases.of(package_of(need)))) for allowed in ours)


def _joined(pin: str, needs: Sequence[str]) -> str:
    """Add what the tests ask of a toolchain's package, or the toolchain would overrule that."""
    joined = Requirement(pin)
    for need in (need for need in map(Requirement, needs) if need.name == joined.name and not need.marker):
        is_excluded = any(version not in need.specifier for version in exact_versions([pin]).values())
        joined.specifier = need.specifier if is_excluded else joined.specifier & need.specifier
        joined.extras |= need.extras
    return str(joined)


def _suite_id(path: str, tests: Sequence[str]) -> str:
    return (
        "-".join(["tests", *re.findall("[a-z0-9]+", path.removesuffix(".py").lower())]) if len(tests) > 1 else "tests"
    )


def _default_axes(found: Survey) -> list[str]:
    fixed = exact_versions(f"{package}{allowed}" for package, allowed in found.dependencies.items())
    free = [package for package in found.dependencies if package not in fixed] or list(found.dependencies)
    optional = [package_of(need) for need in found.test_needs if not exact_versions([need.partition(";")[0]])]
    likely = [package for package in libraries().likely_axes if package in free]
    return (likely or [*(package for package in libraries().likely_axes if package in optional), *free])[:2]


def _toolchain(found: Survey, varied: Sequence[str], cutoff: str, index: Index) -> Iterator[str]:
    """As the environment has them, but for those that an axis bounds from above, since these must follow it."""
    following = {
        needed.name
        for package in filter(None, map(found.installed.get, varied))
        for needed in package.requires
        if any(part.operator in _CEILINGS for part in needed.specifier)
    }
    undeclared = dict.fromkeys((each for each in libraries().assumed_needs if each in found.installed), SpecifierSet())
    for package, allowed in (undeclared | found.dependencies).items():
        installed = Version(found.installed[package].version).public if package in found.installed else None
        name = found.extras.get(package, package)
        if package in varied:
            yield from [name] if name != package else []
        elif (
            installed
            and installed in allowed
            and package not in following
            and installed in index.releases(package, cutoff)
        ):
            yield f"{name}=={installed}"
        else:
            yield f"{name}{allowed}"


def _axis(package: str, short: str, found: Survey, cutoff: str, index: Index) -> _Axis:
    for_tests = next((specifier_of(need) for need in found.test_needs if package_of(need) == package), SpecifierSet())
    releases, declared = index.releases(package, cutoff), found.dependencies.get(package, for_tests)
    allowed = declared & _for_this_python(index.uploads(package), found.interpreter.version)
    with_wheels = InstallableReleases(index, found.interpreter).of(package)
    minors = list(names.last_patches(allowed.filter(releases)).items())
    minors = list(itertools.dropwhile(lambda minor: minor[1] not in with_wheels, minors)) or minors
    if not minors:
        raise BadInput(f"no release of {package} for this Python is within {allowed}")
    if not any(part.operator in (">=", ">", "~=", "==") for part in declared):
        installed = Version(found.installed[package].version) if package in found.installed else None
        later = sum(Version(version) >= Version(installed.public) for _, version in minors) if installed else 0
        minors = minors[-max(later, MINORS) :]
    last = names.last_patches(releases)
    choices = [
        choice if last[choice] == version else names.Choice(Version(version), exact=True) for choice, version in minors
    ]
    versions = [version for _, version in minors]
    if exact_versions([f"{package}{declared}"]):
        return _Axis(package, short, f"=={minors[0][1]}", choices, versions)
    oldest = Version(minors[0][1])
    floor = oldest.public if oldest.epoch else minors[0][0].version.public
    above = [str(part) for part in allowed if part.operator not in (">=", ">")]
    return _Axis(package, short, ",".join([f">={floor}", *sorted(above)]), choices, versions)


def _for_this_python(uploads: Sequence[Upload], python: str) -> SpecifierSet:
    """Stops before the releases that have dropped this Python, as their cells would all be untestable."""
    final = (each for each in uploads if not each.yanked and not each.version.is_prerelease)
    newest_first = sorted(final, key=lambda each: each.version, reverse=True)
    too_new = list(itertools.takewhile(lambda upload: _excludes(upload, python), newest_first))
    return SpecifierSet(f"<{too_new[-1].version.public}" if too_new else "")


def _excludes(upload: Upload, python: str) -> bool:
    try:
        return python not in SpecifierSet(upload.requires_python)
    except InvalidSpecifier:  # installers ignore a malformed one too
        return False
