"""Whether a stored result still speaks for its cell, and whether its matrix still has that cell."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.model import Resolution, lock_hash
from crosspin.matrix.model import PYTHON, Axis, Matrix
from crosspin.matrix.names import Choice
from crosspin.results.model import CellResult, ProbeResult
from crosspin.specs.matrices import Matrices
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.sources import Sources


class Staleness:
    """It remembers what it has hashed, so it must not outlive a command. It needs no index if the locks are there."""

    def __init__(self, matrices: Matrices) -> None:
        self._matrices = matrices
        self._sources = functools.cache(Sources)

    def mark(self, results: Iterable[CellResult]) -> Iterator[CellResult]:
        """Sets `stale`, and leaves out the results whose cells the matrices no longer have."""
        for result in filter(self.has_cell, results):
            cell = self._matrices.cell_of(result)
            is_current = self.is_current(result, cell, self._matrices.stored_lock(cell))
            yield result if is_current else replace(result, stale=True)

    def is_current(self, result: CellResult, cell: Cell, lock: Resolution | None) -> bool:
        """Tell whether a result is still true. One with an earlier cutoff is, as of that cutoff."""
        runs = [result.results, *(forced.results for forced in result.forced_runs)]
        if not all(self._same_probes(results, cell) for results in runs if results):
            return False
        if result.request == cell.request.key and result.cutoff < cell.request.cutoff:
            return True
        if lock:
            return result.lock == lock_hash(cell.request, lock)
        return (result.request, result.cutoff) == (cell.request.key, cell.request.cutoff)

    def still_true(self, result: CellResult, cell: Cell) -> CellResult | None:
        """Narrow a result to its unchanged exports, if some of the cell's probes have changed.

        Each export has a process to itself, so no other probe bears on it.
        """
        if result.flaky or self._same_probes(result.results, cell):
            return None
        specs = {spec.id: spec for spec in cell.probes if spec.id.export and not spec.model}
        same = (each for each in result.results if each.id in specs and self._same_probe(each, specs[each.id], cell))
        return replace(result, results=tuple(same))

    def has_cell(self, result: CellResult) -> bool:
        matrix = self._matrices.by_name.get(result.matrix)
        if matrix is None or not self._fits(result, matrix):
            return False
        with contextlib.suppress(Unavailable):  # with no lock and no index, the axes must do
            if self._matrices.expansion(matrix).lists(result.name):
                return True
            if result.listed and not matrix.is_pair:
                return False
        was_searched = any(axis.search and axis.package in result.axes for axis in matrix.file.axes)
        if result.listed is False and not was_searched:  # it was asked for by name
            return True
        return all(_allows(axis, result.axes[axis.package]) for axis in matrix.grid_axes)

    def _fits(self, result: CellResult, matrix: Matrix) -> bool:
        packages = {axis.package for axis in matrix.file.axes}
        if not {axis.package for axis in matrix.grid_axes} <= result.axes.keys() <= packages:
            return False
        try:
            return self._matrices.expansion(matrix).spelling(result.name) == result.name
        except ValueError:
            return False

    def _same_probes(self, results: Sequence[ProbeResult], cell: Cell) -> bool:
        ran = {each.id for each in results}
        specs = [spec for spec in cell.probes if spec.id in ran or not spec.on_demand]
        if [each.id for each in results] != [spec.id for spec in specs]:
            return False
        return all(self._same_probe(each, spec, cell) for each, spec in zip(results, specs, strict=True))

    def _same_probe(self, result: ProbeResult, spec: ProbeSpec, cell: Cell) -> bool:
        source = self._sources(cell.root).hash(spec.source, result.inputs, result.readers)
        return (result.decides, result.source) == (spec.decides, source)


def _allows(axis: Axis, version: str) -> bool:
    has_range = axis.range is not None or not axis.versions
    if has_range and SpecifierSet(axis.range or "").contains(version, prereleases=True):
        return True
    if axis.package == PYTHON:
        return version in axis.versions
    forms = {Choice.minor_of(Version(version)), Choice(Version(version), exact=True)}
    return any(Choice.from_text(each) in forms for each in axis.versions)
