"""Where cells run: here, on a Dask scheduler's workers, or as one shard of several."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.dask_pool import DaskPool
from crosspin.engine.pool import LocalPool, Pool
from crosspin.engine.runner import RunOptions
from crosspin.engine.shards import parse_shard, take_shard
from crosspin.locking.index import Index
from crosspin.results.bundle import Bundle, origins, write_bundle
from crosspin.results.model import CellResult
from crosspin.specs.model import Cell
from crosspin.utils.progress import Update
from crosspin.workflows.workspace import Workspace

_DEFAULT_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Machines:
    workers: int = 0  # cells at a time; 0 is one for each core
    shard: str | None = None  # such as "2/4"
    scheduler: str | None = None  # a Dask scheduler's address
    prune: bool = False  # keep no downloads

    def pool(self, options: RunOptions, index: Index) -> Pool:
        if self.scheduler:
            return DaskPool(options, self.scheduler)
        return LocalPool(options, index, self.workers or int(self.prune))

    def log_folder(self, workspace: Workspace | None) -> Path | None:
        """A scheduler's workers may not see this machine's disk."""
        return workspace.project.logs if workspace and not self.scheduler else None

    def own_share(self, workspace: Workspace, cells: list[Cell]) -> list[Cell]:
        if not self.shard:
            return cells
        return take_shard(cells, parse_shard(self.shard), functools.partial(_expected_seconds, workspace))

    def deliver(self, results: Sequence[CellResult], workspace: Workspace | None, matrices: Sequence[str]) -> Bundle:
        """Without a workspace, the results are not a matrix's own, and no shard's file is written."""
        bundle = Bundle(
            cells=results,
            shard=parse_shard(self.shard) if self.shard else None,
            matrices=origins(workspace.matrices.select(matrices)) if workspace else {},
        )
        if workspace and self.shard:
            path = write_bundle(workspace.project.shards, workspace.store.platform, bundle)
            workspace.progress(Update(f"Wrote {path.relative_to(workspace.project.root)}, for `crosspin merge`."))
        return bundle


def _expected_seconds(workspace: Workspace, cell: Cell) -> float:
    accepted = workspace.store.accepted(cell.matrix).get(cell.name) if cell.matrix else None
    return accepted.duration + 0.1 if accepted else _DEFAULT_SECONDS
