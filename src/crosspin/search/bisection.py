"""The one search along an ordered list of versions. Callers number the versions, and say on which side each lies."""

import itertools
from collections.abc import Sequence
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
        return (start + end) // 2

    def skipped_between(self) -> list[int]:
        return sorted(point for point in self.skipped if self.low < point < self.high)
