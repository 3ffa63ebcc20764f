"""Compares the latest results with the accepted ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import ExitStatus
from crosspin.results.compare import Change, compare, exit_status
from crosspin.utils.progress import Progress
from crosspin.workflows.workspace import open_workspace


@dataclass(frozen=True)
class Diff:
    platform: str
    compared: int
    borrowed_baselines: list[str]  # the platforms that stood in, where this one has no accepted result
    changes: list[Change]
    stale: list[str]  # not compared
    exit_status: ExitStatus


def diff(root: Path, cells: Sequence[str], matrices: Sequence[str], platform: str | None, progress: Progress) -> Diff:
    workspace = open_workspace(root, platform, progress)
    platform = workspace.store.platform
    latest = list(workspace.staleness.mark(workspace.latest_results(matrices, cells)))
    stale = [result.name for result in latest if result.stale and not result.has_unknown]
    pairs = [(workspace.baseline(result), result) for result in latest if not result.stale or result.has_unknown]
    changes = [change for pair in pairs if (change := compare(*pair))]
    borrowed = {accepted.platform for accepted, _ in pairs if accepted} - {platform}
    status = exit_status(pairs)
    if stale and status == ExitStatus.OK:
        status = ExitStatus.UNKNOWN
    return Diff(platform, len(pairs), sorted(borrowed), changes, stale, status)
