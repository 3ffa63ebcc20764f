"""Picks the results that bear on an environment, and the packages that matter to them."""

import difflib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from crosspin.answers.facts import Compiler, Fact
from crosspin.answers.nearest import Suggester
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import needs, needs_of_all
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import grid_axes, ordered
from crosspin.errors import BadInput
from crosspin.matrix.model import PYTHON
from crosspin.probes.catalogue import builtin_probes, is_builtin
from crosspin.probes.export import quantizer_of
from crosspin.probes.ids import ProbeId, parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult
from crosspin.results.verdict import judge

_KEPT = 32  # choices of evidence, for a program that asks many times


@dataclass(frozen=True, eq=False)
class Evidence:
    source: str
    results: list[CellResult]  # judged by `probes` alone
    probes: list[str]
    axes: list[str]  # those that every cell has a version of, and that the answer depends on
    needed: list[str]
    unjudged: tuple[str, ...] = ()  # axes that the text does not name, so that some probes were left out
    is_asked: bool = False  # the probes were asked for by name

    def facts(self) -> Iterator[Fact]:
        return self._compiler.facts()

    @cached_property
    def _compiler(self) -> Compiler:
        return Compiler(self.results, self.axes, self.toolchain)

    @cached_property
    def toolchain(self) -> list[str]:
        return [each for each in self.needed if each not in (*self.axes, *self.unjudged, *libraries().followers)]

    @cached_property
    def releases(self) -> dict[str, list[str]]:
        return {axis: ordered(result.axes[axis] for result in self.results) for axis in self.axes}

    @cached_property
    def suggester(self) -> Suggester:
        return Suggester(self.results)

    @cached_property
    def relevant(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*self.needed, *(axis for each in self.results for axis in each.axes), *libraries().companions]
            )
        )


def select_evidence(
    result_sets: Sequence[ResultSet], environment: Environment, probes: Sequence[str] = ()
) -> Evidence | None:
    """From the first set of results that has any of the environment's packages as an axis."""
    _refuse_unknown_probes(result_sets, probes)
    result_sets = [each.with_exports if probes else each for each in result_sets]
    for result_set in result_sets:
        groups = [group for group in _groups(result_set, tuple(probes)) if _named(result_set, group, environment)]
        if groups:
            group = max(
                groups,
                key=lambda group: (
                    _named(result_set, group, environment),
                    sum(len(result_set.matrices[m]) for m in group),
                ),
            )
            silent = tuple(axis for axis in result_set.axes[group[0]] if not environment.names(axis))
            if evidence := _evidence(result_set, group, silent, tuple(probes)):
                return evidence
    return None


def _ids(results: Sequence[CellResult], *, deciding: bool = False) -> list[str]:
    return list(dict.fromkeys(p.probe for each in results for p in each.results if p.decides or not deciding))


def _refuse_unknown_probes(result_sets: Sequence[ResultSet], probes: Sequence[str]) -> None:
    if not probes:
        return
    known = {id for result_set in result_sets for results in result_set.matrices.values() for id in _ids(results)}
    known |= {str(ProbeId(id, name)) for id, each in builtin_probes().items() for name in ("", *each.workarounds)}
    for id in (id for id in probes if id not in known):
        if export := parse_probe_id(id).export:
            quantizer_of(export)
            continue
        close = difflib.get_close_matches(id, known) or sorted(known)
        raise BadInput(f"there is no probe {id!r}; choose from {', '.join(close)}")


@functools.lru_cache(maxsize=_KEPT)
def _groups(result_set: ResultSet, probes: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Matrices with the same axes, probes and weights differ only in their toolchain, and answer together."""
    groups: dict[object, list[str]] = {}
    for matrix, results in result_set.matrices.items():
        if not probes or set(probes) <= set(_ids(results)):
            is_trained = any("model" in probe.facts for result in results for probe in result.results)
            key = (*grid_axes(results), *(probes or _ids(results, deciding=True)), is_trained)
            groups.setdefault(key, []).append(matrix)
    return [*map(tuple, groups.values())]


def _named(result_set: ResultSet, group: Sequence[str], environment: Environment) -> int:
    return sum(environment.names(axis) for axis in result_set.axes[group[0]] if axis != PYTHON)


@functools.lru_cache(maxsize=_KEPT)
def _evidence(
    result_set: ResultSet, group: tuple[str, ...], silent: tuple[str, ...], asked: tuple[str, ...]
) -> Evidence | None:
    results = [result for matrix in group for result in result_set.matrices[matrix]]
    deciding = _ids(results, deciding=True)
    absent = [axis for axis in silent if axis != PYTHON]
    probes = list(asked) or [id for id in deciding if not is_builtin(id) or not set(needs(id)) & set(absent)]
    if deciding and not probes:
        return None
    needed = [*needs_of_all(probes), *(package for matrix in group for package in result_set.own_needs.get(matrix, ()))]
    axes = [axis for axis in grid_axes(results) if axis not in silent or (axis in needed and axis != PYTHON)]
    if probes != deciding:
        # A clash says nothing about an environment that lacks one of its sides.
        results = [each for result in results if (each := narrowed(result, probes, keep_clash=not absent))]
    needed = list(dict.fromkeys([*axes, *needed]))
    return Evidence(result_set.source, results, probes, axes, needed, () if asked else tuple(absent), bool(asked))


def narrowed(result: CellResult, probes: Sequence[str], *, keep_clash: bool) -> CellResult | None:
    """The cell as if only these probes decided. Their workarounds stay, so that it can still be rescued."""
    if not result.ran:
        return result if keep_clash else None
    kept = tuple(
        replace(each, decides=each.probe in probes, advisory=False)
        for each in result.results
        if each.probe in probes or each.id.base in probes
    )
    if sum(each.decides for each in kept) < len(probes):
        return None
    verdict = judge(kept)
    return replace(result, results=kept, status=verdict.status, reason=verdict.reason, rescued_by=verdict.rescued_by)
