"""Looks along a searched axis, such as the hub, for the newest release without a cell's error."""

import functools
from collections.abc import Sequence

from packaging.version import Version

from crosspin.matrix import names
from crosspin.matrix.model import Matrix
from crosspin.results.model import CellResult
from crosspin.results.symptoms import symptoms
from crosspin.search.bisection import Bisection
from crosspin.search.protocol import Search, together
from crosspin.specs.matrices import Matrices
from crosspin.specs.model import Cell
from crosspin.utils.requirements import package_of, specifier_of


def find_older_releases(matrices: Matrices, results: Sequence[CellResult]) -> Search[Cell, None]:
    """Bisect one cell for each symptom. Its boundary is the first guess for the others that have that symptom."""
    for matrix in matrices.select():
        for package in (axis.package for axis in matrix.file.axes if axis.search):
            groups: dict[str, list[CellResult]] = {}
            for result in results:
                if result.matrix == matrix.name and _is_grid_cell(result, matrix):
                    for symptom in symptoms(result, package)[:1]:
                        groups.setdefault(symptom, []).append(result)
            axis = _SearchedAxis(matrices, matrix, package, set(groups))
            for group in groups.values():  # the cell that can go furthest back is the likeliest to see the boundary
                group.sort(key=axis.oldest_allowed)
            guesses = yield from together(axis.search(group[0], None) for group in groups.values())
            yield from together(
                axis.search(result, guess)
                for group, guess in zip(groups.values(), guesses, strict=True)
                for result in group[1:]
            )


def _is_grid_cell(result: CellResult, matrix: Matrix) -> bool:
    return result.axes.keys() == {axis.package for axis in matrix.grid_axes}


class _SearchedAxis:
    def __init__(self, matrices: Matrices, matrix: Matrix, package: str, too_new: set[str]) -> None:
        """`too_new` holds the symptoms that the resolver's own choice gave. Any other error is not for this search."""
        self._matrices, self._matrix, self._package, self._too_new = matrices, matrix, package, too_new
        self._allowed = functools.cache(self._allowed_minors)

    def _candidates(self, failed: CellResult) -> list[names.Choice]:
        """The older minors that the cell's pins allow, then the locked one."""
        locked = names.Choice.minor_of(Version(failed.versions[self._package]))
        declared = (bound for pin in failed.axes for bound in failed.bounds.get(pin, ()))
        allowed = self._allowed(frozenset(each for each in declared if package_of(each) == self._package))
        return [*(each for each in allowed if each.version < locked.version), locked]

    def _allowed_minors(self, requirements: frozenset[str]) -> list[names.Choice]:
        bounds = [specifier_of(each) for each in requirements]
        minors = self._matrices.expansion(self._matrix).minors(self._package)
        return [each for each, last_patch in minors.items() if all(last_patch in bound for bound in bounds)]

    def oldest_allowed(self, failed: CellResult) -> Version:
        return self._candidates(failed)[0].version

    def search(self, failed: CellResult, guess: names.Choice | None) -> Search[Cell, names.Choice]:
        """Find the oldest minor that is known to be too new."""
        candidates = self._candidates(failed)
        if guess and candidates[0].version >= guess.version:
            return guess
        guessed = [candidates.index(guess) - 1, candidates.index(guess)] if guess in candidates else []
        search = Bisection(-1, len(candidates) - 1, guessed)  # up to `low` none is too new; from `high` on all are
        while (point := search.next_point()) is not None:
            (result,) = yield [self._cell(failed, candidates[point])]
            if result.has_unknown or (result.status == "conflict" and point in guessed[:1]):
                break  # in the second case, a dependency allows nothing below the known boundary
            if self._too_new.intersection(symptoms(result, self._package)):
                search.high = point
            else:
                search.low = point
        return candidates[search.high]

    def _cell(self, failed: CellResult, choice: names.Choice) -> Cell:
        choices = names.parse_name(failed.name, self._matrix) | {self._package: choice}
        return self._matrices.cell(names.format_name(choices, self._matrix))
