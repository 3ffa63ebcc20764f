"""A small matrix to start from: a few recent minors of one or two dependencies."""

import itertools
import platform
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.locking.pages import Upload
from crosspin.matrix import names
from crosspin.probes.libraries import libraries
from crosspin.utils.requirements import exact_versions
from crosspin.workflows.init.survey import Survey
from crosspin.workflows.init.templating import render

MINORS = 3


@dataclass(frozen=True)
class _Axis:
    package: str
    short: str
    range: str
    choices: list[names.Choice]


def first_matrix(found: Survey, asked: Sequence[str], cutoff: str, index: Index) -> tuple[dict[str, str], list[str]]:
    """The files by path, and the names of the oldest and the newest cell."""
    axes: list[_Axis] = []
    for package in dict.fromkeys(asked or _default_axes(found)):
        short = names.default_short(package)
        while not short or short in (axis.short for axis in axes):
            short += "x"
        axes.append(_axis(package, short, found.dependencies.get(package, SpecifierSet()), cutoff, index))
    quick = list(dict.fromkeys("-".join(f"{axis.short}{axis.choices[end]}" for axis in axes) for end in (0, -1)))
    varied = [axis.package for axis in axes]
    matrix = render(
        "matrix.toml",
        cutoff=cutoff[:10],
        python=sysconfig.get_python_version(),
        is_package=bool(found.installs),
        toolchain=[f"{package}{allowed}" for package, allowed in found.dependencies.items() if package not in varied],
        quick=quick,
        axes=axes,
    )
    probes = render("probes.txt", modules=found.modules, packages=varied)
    return {"matrix/main.toml": matrix, "matrix/probes.py": probes}, quick


def _default_axes(found: Survey) -> list[str]:
    fixed = exact_versions(f"{package}{allowed}" for package, allowed in found.dependencies.items())
    free = [package for package in found.dependencies if package not in fixed] or list(found.dependencies)
    return ([package for package in libraries().likely_axes if package in free] or free)[:2]


def _axis(package: str, short: str, allowed: SpecifierSet, cutoff: str, index: Index) -> _Axis:
    releases = index.releases(package, cutoff)
    allowed &= _for_this_python(index.uploads(package))
    recent = list(names.last_patches(allowed.filter(releases)).items())[-MINORS:]
    if not recent:
        raise BadInput(f"no release of {package} for this Python is within {allowed}")
    last = names.last_patches(releases)
    choices = [choice if last[choice] == version else names.Choice.from_text(version) for choice, version in recent]
    oldest = Version(recent[0][1])
    floor = oldest.public if oldest.epoch else recent[0][0].version.public
    above = [str(part) for part in allowed if part.operator not in (">=", ">")]
    return _Axis(package, short, ",".join([f">={floor}", *sorted(above)]), choices)


def _for_this_python(uploads: Sequence[Upload]) -> SpecifierSet:
    """Stops before the releases that have dropped this Python, as their cells would all be untestable."""
    final = (each for each in uploads if not each.yanked and not each.version.is_prerelease)
    newest_first = sorted(final, key=lambda each: each.version, reverse=True)
    too_new = list(itertools.takewhile(_excludes_this_python, newest_first))
    return SpecifierSet(f"<{too_new[-1].version.public}" if too_new else "")


def _excludes_this_python(upload: Upload) -> bool:
    try:
        return platform.python_version() not in SpecifierSet(upload.requires_python)
    except InvalidSpecifier:  # installers ignore a malformed one too
        return False
