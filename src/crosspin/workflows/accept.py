"""Makes the latest results the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.utils.progress import Progress
from crosspin.workflows.workspace import open_workspace


@dataclass(frozen=True)
class Accepted:
    accepted: list[str]
    unknown: list[str]  # left out, as unknown or flaky
    stale: list[str]  # left out too
    dropped: list[str]  # removed from the baseline, as their matrices no longer have them


def accept(
    root: Path, cells: Sequence[str], matrices: Sequence[str], platform: str | None, progress: Progress
) -> Accepted:
    workspace = open_workspace(root, platform, progress)
    stored = workspace.latest_results(matrices, cells)
    latest = list(workspace.staleness.mark(stored))
    real = [result for result in latest if result.is_settled and not result.stale]
    dropped = workspace.accept(real, matrices)
    if not stored and not dropped:
        raise BadInput("there is no latest result to accept; run some cells first")
    return Accepted(
        accepted=[result.name for result in real],
        unknown=[result.name for result in latest if not result.is_settled],
        stale=[result.name for result in latest if result.is_settled and result.stale],
        dropped=dropped,
    )
