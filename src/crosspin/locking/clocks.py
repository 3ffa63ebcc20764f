"""Resolving as of an early day, without turning a newer toolchain into a false conflict."""

from msgspec.structs import replace

from crosspin.errors import Unavailable
from crosspin.locking.model import Lock, Request
from crosspin.locking.resolver import HARNESS, compile_requirements
from crosspin.requirements import package_of


def as_of(request: Request, cutoff: str, *, toolchain: tuple[str, ...]) -> Request:
    """Move the request's cutoff. A toolchain that did not exist yet stays, with what it needs, at the old one."""
    moved = replace(request, cutoff=cutoff)
    if cutoff >= request.cutoff:
        return moved
    held: set[str] = set()
    for group in filter(None, (toolchain, HARNESS)):
        if isinstance(compile_requirements(moved, group), Lock):
            continue
        current = compile_requirements(request, group)
        if isinstance(current, Lock):
            held |= current.versions.keys()
        elif current.status == "unknown":
            raise Unavailable(current.reason)
    # A range that the cell itself asks for follows the early clock, even if the toolchain needs that package.
    held -= {package_of(pin) for pin in request.pins}
    return replace(moved, held=tuple(sorted(held)), toolchain_cutoff=request.cutoff) if held else moved
