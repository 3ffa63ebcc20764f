"""Joins the results of shards into a project's latest results."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.platforms import UV_TARGETS
from crosspin.project import Project
from crosspin.results.bundle import Bundle, origins
from crosspin.results.store import Store


def merge(project: Project, bundles: Mapping[Path, Bundle]) -> list[str]:
    """Stores every result or, if a bundle is refused, none. Returns the missing shards."""
    arrived: dict[tuple[str, ...], dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for path, bundle in bundles.items():
        _check(project, path, bundle)
        if bundle.shard:
            arrived[tuple(sorted(bundle.matrices))][bundle.shard[1]].add(bundle.shard[0])
    for bundle in bundles.values():
        for result in bundle.cells:
            Store(project.root / "reports", result.platform).save(result)
    return [
        f"{number}/{total}"
        for splits in arrived.values()
        for total, numbers in splits.items()
        for number in range(1, total + 1)
        if number not in numbers
    ]


def _check(project: Project, path: Path, bundle: Bundle) -> None:
    here = origins(project.matrices.values())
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
        matrix, name = project.locate(result.name)
        if (matrix.name, name) != (result.matrix, result.name) or result.platform not in UV_TARGETS:
            raise BadInput(f"{path}: {result.name!r} on {result.platform!r} is no cell of {result.matrix}")
