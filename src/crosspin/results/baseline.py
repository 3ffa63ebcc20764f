"""What a result is compared with."""

from pathlib import Path

from crosspin.results.model import CellResult
from crosspin.results.store import Store
from crosspin.utils.platforms import BASELINE, UV_TARGETS


def platforms_to_ask(platform: str) -> list[str]:
    """Its own first, then Linux, which most CI runs on, then the others."""
    return list(dict.fromkeys([platform, BASELINE, *UV_TARGETS]))


class Baselines:
    """The accepted results. A platform that has none for a cell is compared with another."""

    def __init__(self, store: Store, reports: Path) -> None:
        self._own = store
        self._others = [Store(reports, platform) for platform in platforms_to_ask(store.platform)[1:]]

    def get(self, matrix: str, name: str) -> CellResult | None:
        if not matrix:
            return None
        borrowed = (store.accepted(matrix).get(name) for store in self._others)
        tried = (result for result in borrowed if result and result.status != "untestable")
        return self._own.accepted(matrix).get(name) or next(tried, None)
