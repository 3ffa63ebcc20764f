"""Finds the matrix that a cell's name belongs to."""

import difflib
from collections.abc import Sequence

from crosspin.errors import BadInput
from crosspin.matrix.model import Matrix
from crosspin.matrix.names import split_factors
from crosspin.specs.expansion import Expansion


def locate(name: str, expansions: Sequence[Expansion]) -> tuple[Matrix, str]:
    """The matrix, and the cell's name as that matrix spells it."""
    found, complaints = [], {}
    for expansion in expansions:
        try:
            found.append((expansion.matrix, expansion.spelling(name)))
        except ValueError as error:
            complaints[expansion] = str(error)
    if len(found) > 1:
        both = " and ".join(matrix.path.name for matrix, _ in found)
        raise BadInput(f"{name} fits {both}; give one of them a `factor`")
    if found:
        return found[0]
    homes = {cell: expansion for expansion in expansions for cell in expansion.names()}
    factors = set(split_factors(name))
    completions = [cell for cell in homes if factors <= set(split_factors(cell))]
    close = completions[-3:] or difflib.get_close_matches(name.lower(), homes, n=3)
    if not close:
        raise BadInput(f"there is no cell {name!r}; `crosspin list` shows them")
    raise BadInput(f"{complaints[homes[close[0]]]}; did you mean {' or '.join(close)}?")
