"""A cell made of `--pin`s: the pins, what the probes need, and nothing else."""

import contextlib
import re
from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from crosspin.cutoffs import now
from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import compile_requirements
from crosspin.matrix.cells import Cell, adjusted, needs_of
from crosspin.matrix.model import PYTHON
from crosspin.matrix.probes import ProbeSpec
from crosspin.platforms import current_platform
from crosspin.requirements import by_package, exact_versions, normalize, package_of, specifier_of

PREFERRED_PYTHON = "3.11"
OTHER_PYTHONS = ("3.14", "3.13", "3.12", "3.10", "3.9", "3.8")


def checked_requirements(texts: Sequence[str], option: str) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(normalize, texts)))
    except ValueError as error:
        raise BadInput(f"{option}: {error}") from None


def pinned_cell(texts: Sequence[str], probes: Sequence[ProbeSpec]) -> Cell:
    given = checked_requirements(texts, "--pin")
    pins = tuple(pin for pin in given if package_of(pin) != PYTHON)
    request = Request(python=PREFERRED_PYTHON, platform=current_platform(), cutoff=now(), pins=pins)
    request = replace(request, from_source=_without_wheels(pins))
    python, versions = _choose_python(request, by_package(given).get(PYTHON))

    defaults = by_package(pin for probe in reversed(probes) for pin in probe.toolchain)
    versions = {PYTHON: python} | exact_versions(defaults.values()) | versions
    adjustments = adjusted((each for probe in probes for each in probe.adjust), versions)
    needed = needs_of(probes) | adjustments
    defaults = {package: pin for package, pin in (defaults | adjustments).items() if package not in by_package(pins)}
    held = tuple(pin for package, pin in defaults.items() if package in needed)
    request = replace(
        request,
        python=python,
        toolchain=tuple(
            defaults.get(package, need) for package, need in needed.items() if package not in by_package(pins)
        ),
        constraints=tuple(pin for package, pin in defaults.items() if package not in needed and specifier_of(pin)),
    )
    return Cell(
        name=" ".join(given),
        request=request,
        probes=tuple(probes),
        axes=exact_versions(pins),
        held=held,
        defaults=tuple(pin for pin in defaults.values() if specifier_of(pin)),
    )


def _without_wheels(pins: Sequence[str]) -> tuple[str, ...]:
    """A release that was pinned exactly, and has no wheel for any platform, can only be meant to be built."""
    index, packages = Index(), []
    for package, version in exact_versions(pins).items():
        with contextlib.suppress(Unavailable, InvalidVersion):  # resolving says what is wrong
            files = [upload for upload in index.uploads(package) if upload.version == Version(version)]
            if files and not any(upload.is_wheel for upload in files):
                packages.append(package)
    return tuple(packages)


def _choose_python(request: Request, asked: str | None) -> tuple[str, dict[str, str]]:
    """The Python for these pins, and the version that each pin comes to on it."""
    candidates = [PREFERRED_PYTHON, *OTHER_PYTHONS]
    if asked:
        minor = re.sub(r"==(3\.\d+)\.\d+", r"==\1", asked)  # cells choose a minor, not a patch
        candidates = [python for python in candidates if specifier_of(minor).contains(python)]
        if not candidates:
            raise BadInput(f"--pin {asked}: cells run on Python {OTHER_PYTHONS[-1]} to {OTHER_PYTHONS[0]}")
    for python in candidates:
        alone = compile_requirements(replace(request, python=python), request.pins, "--no-deps")
        if isinstance(alone, Lock):
            return python, alone.versions
        if alone.status != "untestable":
            break
    return candidates[0], exact_versions(request.pins)
