"""Reads a pasted text as a question about the packages that the tables have."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace

from crosspin.answers.pasted.environment import Environment, read_environment
from crosspin.answers.pins import needs_of_all
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import minor
from crosspin.matrix.model import PYTHON
from crosspin.probes.catalogue import builtin_probes
from crosspin.probes.export import exporters, quantizers
from crosspin.probes.ids import Export
from crosspin.probes.libraries import libraries


def environment_in(text: str, known: Sequence[ResultSet], also: Collection[str] = ()) -> Environment:
    """Read the versions. A minor, as in "torch 2.2", stands for its last patch that has worked."""
    packages = known_packages(tuple(known))
    environment = read_environment(text, {*packages, *also})
    versions = dict(environment.versions)
    for package in environment.minors & packages:
        releases = [release for results in known for release in results.working(package)]
        patches = [release for release in releases if minor(release) == minor(versions[package])]
        if patches and versions[package] not in patches:
            versions[package] = patches[-1]
    return replace(environment, versions=versions)


@functools.lru_cache(maxsize=4)
def known_packages(known: tuple[ResultSet, ...]) -> frozenset[str]:
    """Name all that any answer can depend on."""
    exports = [Export(name, "any", quantizer) for name in exporters() for quantizer in quantizers(name) or [""]]
    packages = {PYTHON, *libraries().companions, *libraries().stand_ins}
    packages.update(needs_of_all([*builtin_probes(), *map(str, exports)]))
    for results in known:
        packages.update(axis for result in (*results.every_result, *results.stale) for axis in result.axes)
        packages.update(package for own in results.own_needs.values() for package in own)
    return frozenset(packages)
