"""What `run` and `nightly` make of `options.add_machines`."""

import argparse
from collections.abc import Sequence

from crosspin.locking.index import Index
from crosspin.matrix.cells import Cell
from crosspin.project import Project
from crosspin.results.bundle import Bundle, origins, write_bundle
from crosspin.results.model import CellResult
from crosspin.running.campaign import expected_seconds
from crosspin.running.dask_pool import DaskPool
from crosspin.running.pool import LocalPool, Pool
from crosspin.running.runner import RunOptions
from crosspin.running.shards import parse_shard, take_shard
from crosspin.terminal import tell


def choose_pool(args: argparse.Namespace, options: RunOptions, index: Index, deadline: float = float("inf")) -> Pool:
    if args.scheduler:
        return DaskPool(options, args.scheduler, deadline)
    return LocalPool(options, index, args.workers or int(args.prune), deadline)


def own_share(args: argparse.Namespace, project: Project, cells: list[Cell]) -> list[Cell]:
    if not args.shard:
        return cells
    return take_shard(cells, parse_shard(args.shard), lambda cell: expected_seconds(project, cell))


def deliver_shard(args: argparse.Namespace, project: Project | None, results: Sequence[CellResult]) -> Bundle:
    """Without a project, the results are not a matrix's own, and no file is written."""
    bundle = Bundle(
        cells=results,
        shard=parse_shard(args.shard) if args.shard else None,
        matrices=origins(project.select(args.matrix)) if project else {},
    )
    if project and args.shard:
        path = write_bundle(project.shards_folder, project.platform, bundle)
        tell(f"Wrote {path.relative_to(project.root)}, for `crosspin merge`.")
    return bundle
