"""What the resolver said of the shipped cells for a platform on which they were not run."""

from collections.abc import Sequence
from dataclasses import dataclass

from crosspin.answers import result_sets
from crosspin.locking.model import Unresolved
from crosspin.locking.store import LockStore
from crosspin.results.model import CellResult


@dataclass(frozen=True)
class Resolved:
    """Resolved, not run."""

    platform: str
    status: str  # "resolves", with wheels; "conflict"; "untestable", for lack of a wheel; or "unknown"
    reason: str = ""


def resolved_for(platform: str, cells: Sequence[CellResult]) -> Resolved:
    """The worst answer among these cells."""
    root = result_sets.SHIPPED.parent  # a wheel and a checkout both have matrix/locks beside the reports
    store, unknown = LockStore(root / "matrix" / "locks", platform), []
    for cell in cells:
        answer = store.read(cell.matrix).answer(cell.name)
        if isinstance(answer, Unresolved):
            return Resolved(platform, answer.status, f"{cell.name}: {answer.reason}")
        if answer is None or any(answer.versions.get(name, each) != each for name, each in cell.axes.items()):
            unknown.append(cell.name)
    if unknown:
        return Resolved(platform, "unknown", f"{unknown[0]} has not been resolved for it.")
    return Resolved(platform, "resolves")
