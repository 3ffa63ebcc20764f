"""Leads from crosspin's own tables: where a measured cell has the same error, the nearest cell that passes."""

import itertools
from collections.abc import Iterator

from crosspin.answers.evidence import narrowed
from crosspin.answers.matching import find_matches
from crosspin.answers.nearest import Suggester
from crosspin.answers.result_sets import result_sets
from crosspin.answers.versions import grid_axes
from crosspin.results.model import CellResult
from crosspin.utils.platforms import current_platform
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, Lead, Rank


def leads_by_table(output: str, timeline: Timeline) -> Iterator[Lead | None]:
    known = next(result_sets(None, current_platform()))
    results = [result for each in known.matrices.values() for result in each]
    for match in find_matches(output, results)[:1]:
        for probe in [each.probe for each in match.probes if not each.advisory][:1]:
            judged = (narrowed(each, [probe], keep_clash=False) for each in known.matrices[match.cells[0].matrix])
            yield from _towards_a_pass([each for each in judged if each], timeline)


def _towards_a_pass(results: list[CellResult], timeline: Timeline) -> Iterator[Lead | None]:
    """The nearest passing cell shows which packages to move. Each gets a lead in both directions."""
    wanted = {axis: timeline.versions[axis] for axis in grid_axes(results) if axis in timeline.versions}
    nearest = Suggester(results).nearest(wanted, unpatched=True)
    moved = [package for package in wanted if nearest and nearest.axes[package] != wanted[package]]
    for package, direction in itertools.product(moved, Direction):
        line = timeline.line(package, direction)
        on_that_side = [each for each in results if each.axes.get(package) in line]
        if cell := Suggester(on_that_side).nearest(wanted, unpatched=True):
            why = f"crosspin's table has this error, and {cell.name} passes"
            yield timeline.lead(package, direction, [line.index(cell.axes[package])], Rank.SHOWN, why)
