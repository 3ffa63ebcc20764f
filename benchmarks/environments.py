"""Asks `crosspin check` about random environments, then runs them. docs/answers.md has the method.

python benchmarks/environments.py SEED [ENVIRONMENTS] [SUGGESTIONS]
"""

import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from crosspin import api
from crosspin.engine.pool import cores
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import resolve
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.libraries import libraries
from crosspin.project import Project
from crosspin.specs.matrices import Matrices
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


def run(versions, asked=()):
    """Every pair's probe that the environment has the packages for, and any other that `check` spoke of."""
    ids = dict.fromkeys([*libraries().pair_probes, *asked])
    probes = [id for id in ids if set(builtin_probe(id).needs) <= versions.keys()]
    with tempfile.TemporaryDirectory() as folder:
        (cell,) = api.run(pins=as_pins(versions), probes=probes, cutoff=CUTOFF, root=folder).cells
    return cell


def ask_and_run(seed):
    pins, versions = draw(random.Random(seed))
    with tempfile.TemporaryDirectory() as folder:
        answer = api.check("\n".join(as_pins(versions)), root=folder)
    said = f"{'works' if answer.status == 'pass' else 'fails'} ({answer.basis})"
    said = "nothing" if answer.basis == "none" else said
    cell = run(versions, [probe for job in answer.jobs for each in job.checks for probe in each.probes])
    truth = "passes" if cell.status == "pass" else "fails"
    truth = "is unknown" if cell.has_unknown else truth
    print(seed, *pins, "|", said, answer.reason[:160], "|", truth, cell.reason[:160], flush=True)
    return said, truth, answer.suggestion


def passes(suggestion):
    versions = locked(as_pins(suggestion.pins))
    cell = run(versions) if versions else None
    outcome = f"{cell.status} {cell.reason[:160]}" if cell else "does not resolve"
    print(*as_pins(suggestion.pins), "|", outcome, flush=True)
    return bool(cell and cell.works)


def main(seed, environments=100, suggestions=30):
    with ProcessPoolExecutor(cores()) as executor:
        found = list(executor.map(ask_and_run, [f"{seed}-{number}" for number in range(environments)]))
        for (said, truth), number in sorted(Counter((said, truth) for said, truth, _ in found).items()):
            print(f"{number:4} said {said}, and it {truth}", flush=True)
        suggested = [suggestion for *_, suggestion in found if suggestion and not suggestion.workarounds]
        chosen = random.Random(seed).sample(suggested, min(suggestions, len(suggested)))
        print(f"{sum(executor.map(passes, chosen))} of {len(chosen)} suggestions pass")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
