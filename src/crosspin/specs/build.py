"""Makes a cell. A matrix's cells and those of `--pin` both come from `build_cell`."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from crosspin.locking.model import Request
from crosspin.locking.own_wheel import OwnWheel
from crosspin.matrix.model import PYTHON
from crosspin.probes.catalogue import Adjustment
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.utils.files import digest
from crosspin.utils.requirements import by_package, exact_versions, package_of, specifier_of, with_extras

_exact = functools.cache(exact_versions)


@dataclass(frozen=True, kw_only=True)
class CellSettings:
    """What a matrix file gives to each of its cells. A cell made outside any project has the defaults."""

    root: Path | None = None
    wheel: OwnWheel | None = None
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()
    from_source: tuple[str, ...] = ()
    torch_backend: str = ""
    warm: tuple[tuple[str, ...], ...] = ()
    memory_gb: float = 8
    set_env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()


def build_cell(
    name: str,
    base: Request,
    versions: Mapping[str, str],
    probes: Sequence[ProbeSpec],
    settings: CellSettings,
    *,
    beside: Sequence[ProbeSpec] = (),
    needs: Iterable[str] = (),
    defaults: tuple[str, ...] = (),
) -> Cell:
    """`base` has the pins, the Python, the platform and the cutoff; `versions` are those that the pins come to.

    The environment also serves the probes of `beside`, and holds `needs`. `defaults` are versions for the packages
    that nothing else gives one.
    """
    versions = {PYTHON: base.python} | _exact(defaults) | _exact(settings.toolchain) | dict(versions)
    pinned = by_package(base.pins)
    served = [*beside, *probes]
    required = _required(served, settings, versions)
    needed = by_package(_for_python([*needs, *(need for probe in served for need in probe.needs)], base.python))
    needed |= required
    chosen = {package: pin for package, pin in (by_package(defaults) | required).items() if package not in pinned}
    further = [chosen.get(package, needed[package]) for package in sorted(needed) if package not in pinned]
    extras = [with_extras(pin) for package, pin in needed.items() if package in pinned and with_extras(pin) != package]
    request = Request(
        python=base.python,
        platform=base.platform,
        cutoff=base.cutoff,
        pins=base.pins,
        toolchain=(*further, *extras),
        constraints=tuple(pin for package, pin in chosen.items() if package not in needed and specifier_of(pin)),
        declared=settings.wheel.requires if settings.wheel else (),
        from_source=(*base.from_source, *_built_from_source(settings.from_source, versions)),
        torch_backend=settings.torch_backend,
        glibc=max((probe.options.get("glibc", "") for probe in served), default=""),
    )
    wheel_source = settings.wheel.source if settings.wheel else ""
    return Cell(
        name=name,
        request=request,
        probes=tuple(
            replace(probe, source=_source(probe.source, wheel_source, settings.memory_gb))
            for probe in (_with_variables(probe, settings) for probe in probes)
        ),
        axes=exact_versions(base.pins),
        root=settings.root,
        own_wheel=settings.wheel,
        toolchain=tuple(pin for package, pin in sorted(chosen.items()) if package in needed),
        warm=settings.warm,
        memory_gb=settings.memory_gb,
    )


def _with_variables(probe: ProbeSpec, settings: CellSettings) -> ProbeSpec:
    if probe.builtin or not (settings.set_env or settings.pass_env):
        return probe
    given = replace(probe, set_env=settings.set_env, pass_env=settings.pass_env)
    return given.depending_on([sorted(settings.set_env.items()), settings.pass_env])


def _for_python(needs: Iterable[str], python: str) -> Iterable[str]:
    """Choose among several needs of one package by their markers. A single one is left to uv."""
    markers = {"python_version": python, "python_full_version": f"{python}.0"}
    listed = sorted(set(needs))
    times = Counter(map(package_of, listed))
    for need in listed:
        marker = Requirement(need).marker if ";" in need and times[package_of(need)] > 1 else None
        if marker is None or marker.evaluate(markers):
            yield need


@functools.cache
def _source(probe: str, wheel: str, memory_gb: float) -> str:
    return digest([probe, wheel, float(memory_gb)])


def _required(probes: Sequence[ProbeSpec], settings: CellSettings, versions: Mapping[str, str]) -> dict[str, str]:
    """What a probe asks for gives way to what the matrix says."""
    required = _adjusted((each for probe in probes for each in probe.adjust), versions)
    for package, pin in by_package(settings.toolchain).items():
        if specifier_of(pin) or package not in required:
            required[package] = pin
    return required | _adjusted(settings.adjust, versions)


def _adjusted(adjustments: Iterable[Adjustment], versions: Mapping[str, str]) -> dict[str, str]:
    return by_package(pin for each in adjustments if _is_met(each.when, versions) for pin in each.pins)


def _built_from_source(allowed: Iterable[str], versions: Mapping[str, str]) -> list[str]:
    return [package_of(each) for each in allowed if not specifier_of(each) or _is_met(each, versions)]


def _is_met(requirement: str, versions: Mapping[str, str]) -> bool:
    version = versions.get(package_of(requirement))
    return version is not None and specifier_of(requirement).contains(version, prereleases=True)
