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


def accept(
    root: Path, cells: Sequence[str], matrices: Sequence[str], platform: str | None, progress: Progress
) -> Accepted:
    workspace = open_workspace(root, platform, progress)
    latest = workspace.latest_results(matrices, cells)
    if not latest:
        raise BadInput("there is no latest result to accept; run some cells first")
    real = [result for result in latest if result.is_settled]
    workspace.store.accept(real)
    return Accepted([result.name for result in real], [result.name for result in latest if not result.is_settled])
