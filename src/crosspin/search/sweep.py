"""Finds where outcomes change in a grid of versions by running some of its cells, and infers the others.

Outcomes mostly change at one package's release. So where two cells of a box disagree, the line between them is
bisected, and the whole box is cut there. That goes on until all that is known in each box agrees, its corners included.
"""

import itertools
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

from crosspin.results.model import CellResult
from crosspin.results.verdict import outcome_key
from crosspin.search.protocol import Search

Point = tuple[int, ...]  # a place along each axis
_Box = tuple[range, ...]
_Step = tuple[set[Point], list[_Box]]  # the points to run, and the boxes to look at after that


def sweep(
    shape: Sequence[int], holes: Collection[Point], at_hand: Mapping[Point, CellResult]
) -> Search[Point, dict[Point, CellResult]]:
    """Find, for each point without a result, a measured result whose outcome it is taken to share.

    `holes` cannot be run, as they do not resolve. Nothing is inferred from an `unknown`.
    Results `at_hand` steer nothing unless they contradict an inference, so a replay asks for the same points.
    """
    grid = _Grid(holes, at_hand)
    boxes = [tuple(map(range, shape))]
    while boxes:
        steps = [grid.step(box) for box in boxes]
        if wanted := sorted(point for points, _ in steps for point in points):
            grid.record(dict(zip(wanted, (yield wanted), strict=True)))
        boxes = [box for _, following in steps for box in following]
    return grid.inferred


def inferred_cell(source: CellResult, name: str, axes: dict[str, str]) -> CellResult:
    """Make a result with the verdict of `source` and none of its probes, since nothing ran."""
    return CellResult(
        name=name,
        status=source.status,
        reason=source.reason,
        rescued_by=source.rescued_by,
        stage=source.stage,
        matrix=source.matrix,
        axes=axes,
        platform=source.platform,
        python=axes.get("python", source.python),
        cutoff=source.cutoff,
        basis="inferred",
        inferred_from=source.name,
    )


class _Grid:
    def __init__(self, holes: Collection[Point], at_hand: Mapping[Point, CellResult]) -> None:
        self.inferred: dict[Point, CellResult] = {}
        self._at_hand = at_hand
        self._results: dict[Point, CellResult] = {}
        self._outcomes: dict[Point, Hashable] = dict.fromkeys(holes)

    def record(self, results: Mapping[Point, CellResult]) -> None:
        learnt = {point: result for point, result in results.items() if result.is_settled and result.ran}
        self._results |= learnt
        # Where nothing was learnt, the outcome agrees with no other.
        self._outcomes |= {point: outcome_key(learnt[point]) if point in learnt else object() for point in results}

    def step(self, box: _Box) -> _Step:
        points = list(itertools.product(*box))
        known = [point for point in points if point in self._outcomes]
        if len(known) == len(points):
            return set(), []
        if change := min(self._changes(known), key=_length, default=None):
            return _bisect_or_cut(box, *change)
        if corners := set(itertools.product(*((side[0], side[-1]) for side in box))).difference(known):
            return corners, [box]
        if len({self._outcomes[point] for point in known}) > 1 or known[0] not in self._results:
            axis = max(range(len(box)), key=lambda each: len(box[each]))
            return set(), _cut(box, axis, box[axis][len(box[axis]) // 2])
        if self._results[known[0]].works and (witnesses := _witnesses(points, known)):
            return witnesses, [box]
        rest = [point for point in points if point not in self._outcomes]
        if unseen := [point for point in rest if point in self._at_hand]:
            self.record({point: self._at_hand[point] for point in unseen})
            return set(), [box]
        self.inferred |= {point: self._results[_nearest_corner(point, box)] for point in rest}
        return set(), []

    def _changes(self, known: Sequence[Point]) -> Iterator[tuple[int, Point, Point]]:
        """Each two neighbours on a line along one axis whose outcomes differ. `known` is in order."""
        for axis in range(len(known[0]) if known else 0):
            lines: dict[Point, Point] = {}
            for point in known:
                line = _moved(point, axis, 0)
                before, lines[line] = lines.get(line, point), point
                if self._outcomes[before] != self._outcomes[point]:
                    yield axis, before, point


def _length(change: tuple[int, Point, Point]) -> int:
    axis, before, after = change
    return after[axis] - before[axis]


def _bisect_or_cut(box: _Box, axis: int, before: Point, after: Point) -> _Step:
    if after[axis] - before[axis] > 1:
        return {_moved(before, axis, (before[axis] + after[axis]) // 2)}, [box]
    return set(), _cut(box, axis, after[axis])


def _cut(box: _Box, axis: int, at: int) -> list[_Box]:
    parts = range(box[axis].start, at), range(at, box[axis].stop)
    return [(*box[:axis], part, *box[axis + 1 :]) for part in parts]


def _witnesses(points: Sequence[Point], known: Sequence[Point]) -> set[Point]:
    """One bad release between good ones is common, so a box works only once each of its releases has worked in it."""
    seen = {release for point in known for release in enumerate(point)}
    chosen = set()
    for least in range(len(points[0]), 0, -1):  # a cell that shows more new releases saves runs
        for point in points:
            if len(set(enumerate(point)) - seen) >= least:
                chosen.add(point)
                seen.update(enumerate(point))
    return chosen


def _nearest_corner(point: Point, box: _Box) -> Point:
    return tuple(side[0] if at - side[0] <= side[-1] - at else side[-1] for at, side in zip(point, box, strict=True))


def _moved(point: Point, axis: int, to: int) -> Point:
    return (*point[:axis], to, *point[axis + 1 :])
