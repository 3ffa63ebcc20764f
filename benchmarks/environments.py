"""Asks `crosspin check` about random environments, then runs them. docs/answers.md has the method.

python benchmarks/environments.py SEED [ENVIRONMENTS] [SUGGESTIONS]
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from crosspin import api
from crosspin.cells.matrices import Matrices
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import resolve
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.libraries import libraries
from crosspin.project import Project
from crosspin.utils.platforms import BASELINE

PROJECT = Project(Path(__file__).parents[1])
INDEX = Index(PROJECT.root)
MATRICES = Matrices(PROJECT.matrix_files, PROJECT.locks, BASELINE, INDEX)
PAIRS = [matrix for matrix in MATRICES.select() if matrix.is_pair]
CUTOFF = PAIRS[0].file.cutoff
RELEASES = {
    axis.package: MATRICES.expansion(matrix).every_release(axis) for matrix in PAIRS for axis in matrix.grid_axes
}


def draw(chance):
    """A pair and one more package that is paired with it, each at any release. The resolver chooses the rest."""
    while True:
        first = chance.choice(PAIRS)
        packages = {axis.package for axis in first.grid_axes}
        second = chance.choice([each for each in PAIRS if packages & {axis.package for axis in each.grid_axes}])
        packages |= {axis.package for axis in second.grid_axes}
        pins = [f"{package}=={chance.choice(RELEASES[package])}" for package in sorted(packages)]
        needs = {need for matrix in (first, second) for need in builtin_probe(matrix.file.probes[0].id).needs}
        if versions := locked([*pins, *sorted(needs - packages)]):
            return pins, versions


def locked(requirements):
    lock = resolve(Request(python="3.11", platform=BASELINE, cutoff=CUTOFF, pins=tuple(requirements)), INDEX)
    return lock.versions if isinstance(lock, Lock) else None


def as_pins(versions):
    return [f"{package}=={version}" for package, version in versions.items()]


def run(versions, folder, asked=()):
    """Every pair's probe that the environment has the packages for, and any other that `check` spoke of."""
    ids = dict.fromkeys([*libraries().pair_probes, *asked])
    probes = [id for id in ids if set(builtin_probe(id).needs) <= versions.keys()]
    (cell,) = api.run(pins=as_pins(versions), probes=probes, cutoff=CUTOFF, root=folder).cells
    return cell


def main(folder, seed, environments=100, suggestions=30):
    chance, counts, suggested = random.Random(seed), Counter(), []
    for _ in range(environments):
        pins, versions = draw(chance)
        answer = api.check("\n".join(as_pins(versions)), root=folder)
        said = f"{'works' if answer.status == 'pass' else 'fails'} ({answer.basis})"
        said = "nothing" if answer.basis == "none" else said
        cell = run(versions, folder, [probe for job in answer.jobs for each in job.checks for probe in each.probes])
        truth = "passes" if cell.status == "pass" else "fails"
        truth = "is unknown" if cell.has_unknown else truth
        counts[said, truth] += 1
        print(*pins, "|", said, "|", truth, cell.reason[:160], flush=True)
        if answer.suggestion and not answer.suggestion.workarounds:
            suggested.append(answer.suggestion.pins)
    for (said, truth), number in sorted(counts.items()):
        print(f"{number:4} said {said}, and it {truth}")
    passed = 0
    for pins in (chosen := chance.sample(suggested, min(suggestions, len(suggested)))):
        versions = locked(as_pins(pins))
        cell = run(versions, folder) if versions else None
        passed += bool(cell and cell.works)
        print(*as_pins(pins), "|", f"{cell.status} {cell.reason[:160]}" if cell else "does not resolve", flush=True)
    print(f"{passed} of {len(chosen)} suggestions pass")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
