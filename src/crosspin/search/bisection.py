"""The one search along an ordered list of versions. Callers number the versions, and say on which side each lies."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


@dataclass
class Bisection:
    """The change lies between the points `low` and `high`. Either may be just outside the list, and is then assumed.

    Try `next_point()`, then move `low` or `high` to it, or add it to `skipped`.
    """

    low: int
    high: int
    guesses: Sequence[int] = ()  # tried first, in this order
    skipped: list[int] = field(default_factory=list)
    weights: Sequence[float] = ()  # for each point, how likely the change is to lie just before it; by default alike

    def next_point(self) -> int | None:
        """The middle of an untried stretch. Those at either end come first, as broken releases come in runs."""
        for guess in self.guesses:
            if self.low < guess < self.high and guess not in self.skipped:
                return guess
        tried = [self.low, *self.skipped_between(), self.high]
        gaps = [(start, end) for start, end in itertools.pairwise(tried) if end - start > 1]
        if not gaps:
            return None
        start, end = max(gaps, key=lambda gap: (gap[0] == self.low or gap[1] == self.high, gap[1] - gap[0]))
        if not self.weights:
            return (start + end) // 2
        half = sum(self.weights[start + 1 : end + 1]) / 2
        return min(range(start + 1, end), key=lambda point: abs(sum(self.weights[start + 1 : point + 1]) - half))

    def skipped_between(self) -> list[int]:
        return sorted(point for point in self.skipped if self.low < point < self.high)


def first_where(versions: Sequence[str], holds: Callable[[str], bool]) -> int | None:
    """The first place at which a cheap test holds, looking at ever wider steps and then bisecting the last one."""
    steps = [2**power - 1 for power in range(len(versions).bit_length())]
    low = -1
    for high in dict.fromkeys([*steps, len(versions) - 1]) if versions else ():
        if holds(versions[high]):
            search = Bisection(low, high)
            while (point := search.next_point()) is not None:
                if holds(versions[point]):
                    search.high = point
                else:
                    search.low = point
            return search.high
        low = high
    return None
