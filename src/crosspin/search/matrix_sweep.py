"""Sweeps a matrix's grid. Only measured results are stored, so a table infers the others by replaying the sweep."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from crosspin.cells.expansion import Expansion
from crosspin.results.model import CellResult
from crosspin.search.sweep import Point, inferred_cell, sweep


def sweep_matrix(
    expansion: Expansion,
    unresolved: Collection[str],
    run: Callable[[list[str]], Iterable[CellResult]],
    at_hand: Mapping[str, CellResult],
) -> list[CellResult]:
    """The inferred results. `run` gives the results of the named cells, and `at_hand` are current ones from before."""
    points = expansion.points()
    names = {point: name for name, point in points.items()}

    def measure(wanted: Sequence[Point]) -> dict[Point, CellResult]:
        return {points[result.name]: result for result in run([names[point] for point in wanted])}

    shape = [max(places) + 1 for places in zip(*names, strict=True)]
    holes = [points[name] for name in unresolved if name in points]
    known = {points[name]: result for name, result in at_hand.items() if name in points}
    sources = sweep(shape, holes, measure, known) if points else {}
    return [inferred_cell(source, names[point], expansion.versions(names[point])) for point, source in sources.items()]


def replay(expansion: Expansion, results: Iterable[CellResult]) -> list[CellResult]:
    """What a sweep infers from these results, of which the stale ones do not count."""
    current = {result.name: result for result in results if not result.stale}
    unresolved = [name for name, result in current.items() if not result.ran]
    return sweep_matrix(expansion, unresolved, lambda names: filter(None, map(current.get, names)), current)
