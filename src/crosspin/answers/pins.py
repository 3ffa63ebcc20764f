"""Which of a lock's packages decide a result, and the command that installs them."""

import functools
import shlex
from collections.abc import Collection, Iterable, Mapping

from crosspin.matrix.catalogue import builtin_probes
from crosspin.matrix.model import PYTHON
from crosspin.requirements import package_of
from crosspin.results.model import CellResult

HUB = "huggingface-hub"
# No probe asks for the hub, yet it is behind most clashes and failed imports.
_ALWAYS = (HUB,)
# What a project's own probe is taken to depend on, since a result does not record its needs.
_USUAL = ("transformers", "diffusers", "torch", "coremltools", "numpy")


@functools.cache
def needs(probe: str) -> tuple[str, ...]:
    builtin = builtin_probes().get(probe.partition("+")[0])
    if builtin is None:
        return _USUAL
    return tuple(map(package_of, (*builtin.needs, *(pin for each in builtin.adjust for pin in each.pins))))


def needs_of_all(probes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*_ALWAYS, *(package for probe in probes for package in needs(probe))]))


def pins_of(result: CellResult, packages: Collection[str] | None = None) -> dict[str, str]:
    """By default the cell's axes, the hub, and what its deciding probes need."""
    if packages is None:
        packages = [*result.axes, *needs_of_all(each.probe for each in result.results if not each.advisory)]
    return {package: result.versions[package] for package in packages if package in result.versions}


def pip_command(pins: Mapping[str, str]) -> str:
    return shlex.join(["pip", "install", *(f"{name}=={version}" for name, version in pins.items() if name != PYTHON)])
