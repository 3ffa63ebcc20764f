"""Sweeps a matrix's grid. Only measured results are stored, so a table infers the others by replaying the sweep."""

from collections.abc import Collection, Iterable, Mapping

from crosspin.results.model import CellResult
from crosspin.search.protocol import Search, answer, renamed
from crosspin.search.sweep import inferred_cell, sweep
from crosspin.specs.expansion import Expansion

_NOT_STORED = CellResult(name="", status="unknown", reason="", platform="", python="", cutoff="")


def sweep_matrix(
    expansion: Expansion, unresolved: Collection[str], at_hand: Mapping[str, CellResult]
) -> Search[str, list[CellResult]]:
    """Ask for cells by name, and return the inferred results. `at_hand` are current results from before."""
    points = expansion.points()
    if not points:
        return []
    names = {point: name for name, point in points.items()}
    shape = [max(places) + 1 for places in zip(*names, strict=True)]
    holes = [points[name] for name in unresolved if name in points]
    known = {points[name]: result for name, result in at_hand.items() if name in points}
    sources = yield from renamed(sweep(shape, holes, known), names.__getitem__)
    return [inferred_cell(source, names[point], expansion.versions(names[point])) for point, source in sources.items()]


def replay(expansion: Expansion, results: Iterable[CellResult]) -> list[CellResult]:
    """Infer what a sweep would from these results, of which the stale ones do not count."""
    current = {result.name: result for result in results if not result.stale}
    unresolved = [name for name, result in current.items() if not result.ran]
    search = sweep_matrix(expansion, unresolved, current)
    return answer(search, lambda names: [current.get(name, _NOT_STORED) for name in names])
