"""Splits cells between machines by expected cost, keeping together those that share work."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crosspin.engine.pool import affinity
from crosspin.errors import BadInput
from crosspin.specs.model import Cell


class Shard(NamedTuple):
    number: int
    total: int


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--shard: {text!r} is not I/N with I from 1 to N, such as 2/4")
    return Shard(int(match[1]), int(match[2]))


def take_shard(cells: Sequence[Cell], shard: Shard, cost: Callable[[Cell], float]) -> list[Cell]:
    """`cost` must use only committed files, so that every machine makes the same split."""
    costs: dict[tuple[str, ...], float] = {}
    for cell in cells:
        costs[affinity(cell)] = costs.get(affinity(cell), 0) + cost(cell)
    loads, mine = [0.0] * shard.total, set()
    for group in sorted(costs, key=lambda group: (-costs[group], group)):
        lightest = loads.index(min(loads))
        loads[lightest] += costs[group]
        if lightest == shard.number - 1:
            mine.add(group)
    return [cell for cell in cells if affinity(cell) in mine]
