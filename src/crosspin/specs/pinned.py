"""A cell made of `--pin`s: the pins, what the probes need, and nothing else."""

import contextlib
import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import compile_requirements
from crosspin.matrix.model import PYTHON
from crosspin.specs.build import CellSettings, build_cell
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.utils.cutoffs import now
from crosspin.utils.platforms import current_platform, require_cell_platform
from crosspin.utils.requirements import by_package, checked_requirements, exact_versions, package_of, specifier_of

PREFERRED_PYTHON = "3.11"
OTHER_PYTHONS = ("3.14", "3.13", "3.12", "3.10", "3.9", "3.8")


def pinned_cell(
    texts: Sequence[str], probes: Sequence[ProbeSpec], settings: CellSettings, index: Index, needs: Iterable[str] = ()
) -> Cell:
    require_cell_platform()
    given = checked_requirements(texts, "--pin")
    pins = tuple(pin for pin in given if package_of(pin) != PYTHON)
    base = Request(python=PREFERRED_PYTHON, platform=current_platform(), cutoff=now(), pins=pins)
    base = replace(base, from_source=_without_wheels(pins, index), torch_backend=settings.torch_backend)
    python, versions = _choose_python(base, by_package(given).get(PYTHON), index)
    defaults = by_package(pin for probe in reversed(probes) for pin in probe.toolchain)
    cell = build_cell(
        " ".join(given),
        replace(base, python=python),
        versions,
        probes,
        settings,
        needs=needs,
        defaults=tuple(defaults.values()),
    )
    return replace(cell, defaults=tuple(filter(specifier_of, (*cell.toolchain, *cell.request.constraints))))


def _without_wheels(pins: Sequence[str], index: Index) -> tuple[str, ...]:
    """A release that was pinned exactly, and has no wheel for any platform, can only be meant to be built."""
    packages = []
    for package, version in exact_versions(pins).items():
        with contextlib.suppress(Unavailable, InvalidVersion):  # resolving says what is wrong
            files = [upload for upload in index.uploads(package) if upload.version == Version(version)]
            if files and not any(upload.is_wheel for upload in files):
                packages.append(package)
    return tuple(packages)


def _choose_python(request: Request, asked: str | None, index: Index) -> tuple[str, dict[str, str]]:
    """The Python for these pins, and the version that each pin comes to on it."""
    candidates = [PREFERRED_PYTHON, *OTHER_PYTHONS]
    if asked:
        minor = re.sub(r"==(3\.\d+)\.\d+", r"==\1", asked)  # cells choose a minor, not a patch
        candidates = [python for python in candidates if specifier_of(minor).contains(python)]
        if not candidates:
            raise BadInput(f"--pin {asked}: cells run on Python {OTHER_PYTHONS[-1]} to {OTHER_PYTHONS[0]}")
    for python in candidates:
        alone = compile_requirements(replace(request, python=python), request.pins, index, "--no-deps")
        if isinstance(alone, Lock):
            return python, alone.versions
        if alone.status != "untestable":
            break
    return candidates[0], exact_versions(request.pins)
