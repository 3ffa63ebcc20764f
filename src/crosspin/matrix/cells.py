"""A cell: one value from each axis, the request that locks it, and its probes."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from crosspin.locking.model import Request
from crosspin.matrix.model import PYTHON, Adjustment, Matrix
from crosspin.matrix.own_project import OwnWheel
from crosspin.matrix.probes import ProbeSpec
from crosspin.requirements import by_package, exact_versions, package_of, specifier_of


class Cell(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    request: Request
    probes: tuple[ProbeSpec, ...]
    axes: dict[str, str]  # the exact version of each package that names the cell
    matrix: str = ""
    root: Path | None = None
    own_wheel: OwnWheel | None = None
    held: tuple[str, ...] = ()  # the part of the request's toolchain that an early cutoff must not break
    defaults: tuple[str, ...] = ()  # versions that crosspin chose because the user did not
    force: tuple[str, ...] = ()
    as_declared: bool = False  # nothing differs from the matrix, so the result can be stored and accepted
    warm: tuple[tuple[str, ...], ...] = ()
    memory_gb: float = 8


def matrix_cell(
    matrix: Matrix,
    name: str,
    axes: dict[str, str],
    probes: Sequence[ProbeSpec],
    platform: str,
    own_wheel: OwnWheel | None,
) -> Cell:
    file = matrix.file
    pins = {package: f"{package}=={version}" for package, version in axes.items() if package != PYTHON}
    versions = {PYTHON: file.python} | _exact(file.toolchain) | axes
    stated = by_package(file.toolchain)
    # What a probe asks for gives way to what the matrix says.
    toolchain = adjusted((each for probe in probes for each in probe.adjust), versions)
    toolchain |= {package: pin for package, pin in stated.items() if specifier_of(pin) or package not in toolchain}
    toolchain |= adjusted(file.adjust, versions)
    needed = needs_of(probes) | toolchain
    request = Request(
        python=versions[PYTHON],
        platform=platform,
        cutoff=file.cutoff,
        pins=tuple(pins.values()),
        toolchain=tuple(pin for package, pin in sorted(needed.items()) if package not in pins),
        declared=own_wheel.requires if own_wheel else (),
        from_source=built_from_source(file.from_source, versions),
        torch_backend=file.torch_backend,
    )
    return Cell(
        name=name,
        request=request,
        probes=tuple(probes),
        axes=axes,
        matrix=matrix.name,
        root=matrix.root,
        own_wheel=own_wheel,
        held=tuple(pin for package, pin in sorted(toolchain.items()) if package not in pins),
        as_declared=True,
        warm=file.warm,
        memory_gb=file.memory_gb,
    )


def built_from_source(allowed: Iterable[str], versions: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(package_of(each) for each in allowed if not specifier_of(each) or _holds(each, versions))


def _holds(requirement: str, versions: Mapping[str, str]) -> bool:
    version = versions.get(package_of(requirement))
    return version is not None and specifier_of(requirement).contains(version, prereleases=True)


def needs_of(probes: Iterable[ProbeSpec]) -> dict[str, str]:
    return by_package(sorted({need for probe in probes for need in probe.needs}))


def adjusted(adjustments: Iterable[Adjustment], versions: Mapping[str, str]) -> dict[str, str]:
    pins: dict[str, str] = {}
    for adjustment in adjustments:
        if _holds(adjustment.when, versions):
            pins |= by_package(adjustment.pins)
    return pins


_exact = functools.cache(exact_versions)
