"""Which of a lock's packages decide a result, and the command that installs them."""

import functools
import shlex
from collections.abc import Collection, Iterable, Mapping

from crosspin.matrix.model import PYTHON
from crosspin.probes.catalogue import builtin_probe, is_builtin
from crosspin.probes.ids import parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of


@functools.cache
def needs(probe: str) -> tuple[str, ...]:
    base = parse_probe_id(probe).base
    if not is_builtin(base):
        return libraries().assumed_needs  # a result does not record what a project's own probe needs
    builtin = builtin_probe(base)
    return tuple(map(package_of, (*builtin.needs, *(pin for each in builtin.adjust for pin in each.pins))))


def needs_of_all(probes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*libraries().always_needed, *(package for probe in probes for package in needs(probe))]))


def pins_of(result: CellResult, packages: Collection[str] | None = None) -> dict[str, str]:
    """By default the cell's axes, and what its deciding probes need."""
    if packages is None:
        packages = [*result.axes, *needs_of_all(each.probe for each in result.results if not each.advisory)]
    return {package: result.versions[package] for package in packages if package in result.versions}


def pip_command(pins: Mapping[str, str]) -> str:
    return shlex.join(["pip", "install", *(f"{name}=={version}" for name, version in pins.items() if name != PYTHON)])
