"""Resolving as of an early day, without turning a newer toolchain into a false conflict."""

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
        if isinstance(compile_requirements(moved, group, index), Lock):
            continue
        current = compile_requirements(request, group, index)
        if isinstance(current, Lock):
            later |= current.versions.keys()
        elif current.status == "unknown":
            raise Unavailable(current.reason)
    # A range that the cell itself asks for follows the early cutoff, even if the toolchain needs that package.
    later -= {package_of(pin) for pin in request.pins}
    return replace(moved, later_packages=tuple(sorted(later)), toolchain_cutoff=request.cutoff) if later else moved
