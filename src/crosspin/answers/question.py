"""Picks the results that bear on an environment, and the packages that matter to them."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from crosspin.answers.pins import needs, needs_of_all
from crosspin.answers.suggest import Suggester
from crosspin.answers.table import Table
from crosspin.answers.versions import grid_axes
from crosspin.errors import BadInput
from crosspin.matrix.catalogue import builtin_probes
from crosspin.matrix.model import PYTHON
from crosspin.pasted.environment import Environment
from crosspin.results.model import CellResult
from crosspin.results.verdict import judge

# No probe asks for these, but transformers and diffusers import them whenever they are installed.
COMPANIONS = ("tokenizers", "safetensors", "accelerate", "peft", "torchvision")


@dataclass(frozen=True)
class Question:
    source: str
    results: list[CellResult]  # judged by `probes` alone
    probes: list[str]
    axes: list[str]  # those that every cell has a version of, and that the answer depends on
    needed: list[str]
    unjudged: tuple[str, ...] = ()  # axes that the text does not name, so that some probes were left out

    @cached_property
    def suggester(self) -> Suggester:
        return Suggester(self.results)

    @cached_property
    def relevant(self) -> list[str]:
        return list(dict.fromkeys([*self.needed, *(axis for each in self.results for axis in each.axes), *COMPANIONS]))


def known_packages(tables: Iterable[Table]) -> set[str]:
    """All that any question can depend on."""
    packages = {PYTHON, *COMPANIONS, *needs_of_all(builtin_probes())}
    for table in tables:
        packages |= {axis for results in table.matrices.values() for each in results for axis in each.axes}
        packages |= {package for own in table.own_needs.values() for package in own}
    return packages


def pose(tables: Sequence[Table], environment: Environment, probes: Sequence[str] = ()) -> Question | None:
    """From the first table that has any of the environment's packages as an axis."""
    _refuse_unknown_probes(tables, probes)
    for table in tables:
        jobs = [job for job in _jobs(table, probes) if _named(table, job, environment)]
        if jobs:
            job = max(jobs, key=lambda job: (_named(table, job, environment), sum(len(table.matrices[m]) for m in job)))
            if question := _question(table, job, environment, probes):
                return question
    return None


def _ids(results: Sequence[CellResult], *, deciding: bool = False) -> list[str]:
    return list(dict.fromkeys(p.probe for each in results for p in each.results if p.decides or not deciding))


def _refuse_unknown_probes(tables: Sequence[Table], probes: Sequence[str]) -> None:
    if not probes:
        return
    known = {id for table in tables for results in table.matrices.values() for id in _ids(results)}
    known |= {id + end for id, each in builtin_probes().items() for end in ("", *(f"+{w}" for w in each.workarounds))}
    for id in (id for id in probes if id not in known):
        close = difflib.get_close_matches(id, known) or sorted(known)
        raise BadInput(f"there is no probe {id!r}; choose from {', '.join(close)}")


def _jobs(table: Table, probes: Sequence[str]) -> list[list[str]]:
    """Matrices with the same axes and probes differ only in their toolchain, and answer together."""
    jobs: dict[object, list[str]] = {}
    for matrix, results in table.matrices.items():
        if not probes or set(probes) <= set(_ids(results)):
            jobs.setdefault((*grid_axes(results), *_ids(results, deciding=True)), []).append(matrix)
    return list(jobs.values())


def _named(table: Table, job: list[str], environment: Environment) -> int:
    return sum(environment.names(axis) for axis in grid_axes(table.matrices[job[0]]) if axis != PYTHON)


def _question(table: Table, job: list[str], environment: Environment, asked: Sequence[str]) -> Question | None:
    results = [result for matrix in job for result in table.matrices[matrix]]
    deciding = _ids(results, deciding=True)
    absent = [axis for axis in grid_axes(results) if axis != PYTHON and not environment.names(axis)]
    probes = list(asked) or [id for id in deciding if id not in builtin_probes() or not set(needs(id)) & set(absent)]
    if deciding and not probes:
        return None
    needed = [*needs_of_all(probes), *(package for matrix in job for package in table.own_needs.get(matrix, ()))]
    axes = [axis for axis in grid_axes(results) if axis not in absent or axis in needed]
    if probes != deciding:
        # A clash says nothing about an environment that lacks one of its sides.
        results = [each for result in results if (each := narrowed(result, probes, keep_clash=not absent))]
    needed = list(dict.fromkeys([*axes, *needed]))
    return Question(table.source, results, probes, axes, needed, () if asked else tuple(absent))


def narrowed(result: CellResult, probes: Sequence[str], *, keep_clash: bool) -> CellResult | None:
    """The cell as if only these probes decided. Their workarounds stay, so that it can still be rescued."""
    if not result.results:
        return result if keep_clash else None
    kept = tuple(
        replace(each, decides=each.probe in probes, advisory=False)
        for each in result.results
        if each.probe in probes or each.base in probes
    )
    if sum(each.decides for each in kept) < len(probes):
        return None
    verdict = judge(kept)
    return replace(result, results=kept, status=verdict.status, reason=verdict.reason, rescued_by=verdict.rescued_by)
