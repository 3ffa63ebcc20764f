"""Errors that point at one package, and what pinning that package lower came to."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version

from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult


def symptoms(result: CellResult, package: str) -> list[str]:
    """The deciding errors that name the package or were raised inside it."""
    module = package.replace("-", "_")
    return [
        error_signature(each.error)
        for each in result.results
        if each.decides and each.status == "error" and module in f"{each.error} {each.origin}".replace("-", "_")
    ]


@dataclass(frozen=True)
class OlderRelease:
    """Both cells are measured. That releases before `unaffected`'s or after `affected`'s do the same is inferred."""

    package: str
    unaffected: CellResult  # has the newest release tried that does not give the error
    affected: CellResult  # has the oldest release tried that does


def older_release(failed: CellResult, pinned: Iterable[CellResult], package: str) -> OlderRelease | None:
    """`pinned` are the cells that add a version of `package` to the failed cell's axes."""
    if not symptoms(failed, package):
        return None

    def version(result: CellResult) -> Version:
        return Version(result.versions[package])

    older = sorted((each for each in pinned if each.ran and version(each) < version(failed)), key=version)
    unaffected = next((each for each in reversed(older) if not symptoms(each, package)), None)
    if unaffected is None:
        return None
    return OlderRelease(
        package, unaffected, next((each for each in older if version(each) > version(unaffected)), failed)
    )
