"""Joins the results of shards into a project's latest results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.results.bundle import Bundle, origins, read_bundle
from crosspin.results.store import Store
from crosspin.specs.matrices import Matrices
from crosspin.utils.platforms import UV_TARGETS
from crosspin.workflows.workspace import open_workspace


@dataclass(frozen=True)
class Merged:
    files: int
    merged: list[str]
    missing: list[str]  # shards, such as 2/4


def merge(root: Path, paths: Sequence[Path]) -> Merged:
    """Stores every result or, if a file is refused, none."""
    workspace = open_workspace(root)
    paths = paths or [workspace.project.shards]
    files = [file for path in paths for file in (sorted(path.rglob("*-of-*.json")) if path.is_dir() else [path])]
    if not files:
        raise BadInput(f"{paths[0]} holds no shard; `crosspin run --shard I/N` writes one")
    bundles = {file: read_bundle(file) for file in files}
    arrived: dict[tuple[str, ...], dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for path, bundle in bundles.items():
        _check(workspace.matrices, path, bundle)
        if bundle.shard:
            arrived[tuple(sorted(bundle.matrices))][bundle.shard[1]].add(bundle.shard[0])
    results = [result for bundle in bundles.values() for result in bundle.cells]
    for result in results:
        Store(workspace.project.reports, result.platform).save(result)
    missing = [
        f"{number}/{total}"
        for splits in arrived.values()
        for total, numbers in splits.items()
        for number in range(1, total + 1)
        if number not in numbers
    ]
    return Merged(len(bundles), [result.name for result in results], missing)


def _check(matrices: Matrices, path: Path, bundle: Bundle) -> None:
    here = origins(matrices.select())
    if not bundle.matrices:
        raise BadInput(f"{path}: its cells did not run as a matrix declares them (--pin, --probe, --cutoff, ...)")
    for name, origin in bundle.matrices.items():
        if name not in here or origin.definition != here[name].definition:
            raise BadInput(f"{path}: comes from another matrix than this project's {name}.toml")
        if origin.cutoff != here[name].cutoff:
            raise BadInput(f"{path}: has the cutoff {origin.cutoff}, but {name}.toml has {here[name].cutoff}")
    if bundle.shard and not 1 <= bundle.shard[0] <= bundle.shard[1] <= 9999:
        raise BadInput(f"{path}: is damaged (there is no shard {bundle.shard[0]}/{bundle.shard[1]})")
    for result in bundle.cells:
        # The name and the platform become a path, and a shard has run other people's code.
        matrix, name = matrices.locate(result.name)
        if (matrix.name, name) != (result.matrix, result.name) or result.platform not in UV_TARGETS:
            raise BadInput(f"{path}: {result.name!r} on {result.platform!r} is no cell of {result.matrix}")
