"""What a result is compared with."""

from pathlib import Path

from crosspin.results.model import CellResult
from crosspin.results.store import Store
from crosspin.utils.platforms import BASELINE


class Baselines:
    """The accepted results. A platform that has none for a cell is compared with Linux."""

    def __init__(self, store: Store, reports: Path) -> None:
        self._stores = [store] if store.platform == BASELINE else [store, Store(reports, BASELINE)]

    def get(self, matrix: str, name: str) -> CellResult | None:
        found = (store.accepted(matrix).get(name) for store in self._stores if matrix)
        return next(filter(None, found), None)
