"""Resolving as of an early day, without turning a newer toolchain into a false conflict."""

from collections.abc import Sequence

from msgspec.structs import replace

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import HARNESS, compile_requirements
from crosspin.utils.requirements import package_of


def as_of(request: Request, cutoff: str, toolchain: tuple[str, ...], index: Index) -> Request:
    """Move the request's cutoff. A toolchain that did not exist yet stays, with what it needs, at the old one."""
    moved = replace(request, cutoff=cutoff)
    if cutoff >= request.cutoff:
        return moved
    later: set[str] = set()
    for group in filter(None, (toolchain, HARNESS)):
        if _resolves(moved, group, index):
            continue
        # The others follow the early cutoff, unless they resolve only together with those that are too new.
        later |= _closure(request, [each for each in group if not _resolves(moved, [each], index)], index)
        if not _resolves(replace(moved, later_packages=tuple(later), toolchain_cutoff=request.cutoff), group, index):
            later |= _closure(request, group, index)
    # A range that the cell itself asks for follows the early cutoff, even if the toolchain needs that package.
    later -= {package_of(pin) for pin in request.pins}
    return replace(moved, later_packages=tuple(sorted(later)), toolchain_cutoff=request.cutoff) if later else moved


def _resolves(request: Request, requirements: Sequence[str], index: Index) -> bool:
    return isinstance(compile_requirements(request, requirements, index), Lock)


def _closure(request: Request, requirements: Sequence[str], index: Index) -> set[str]:
    if not requirements:
        return set()
    resolution = compile_requirements(request, requirements, index)
    if isinstance(resolution, Lock):
        return set(resolution.versions)
    if resolution.status == "unknown":
        raise Unavailable(resolution.reason)
    return set()
