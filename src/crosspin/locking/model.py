"""What is asked of the resolver, and what it answers."""

from typing import Literal

import msgspec

from crosspin.utils.files import digest

Releases = dict[str, str]  # version to the instant of its first upload, oldest version first


class Request(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    python: str
    platform: str
    cutoff: str
    pins: tuple[str, ...]  # what the cell is about
    toolchain: tuple[str, ...] = ()  # what is held still, or added because a probe needs it
    declared: tuple[str, ...] = ()  # the dependencies of the user's own project
    constraints: tuple[str, ...] = ()  # bounds on packages that only others bring in
    overrides: tuple[str, ...] = ()  # forced versions
    from_source: tuple[str, ...] = ()
    torch_backend: str = ""
    glibc: str = ""  # where a probe needs a later one than the platform's
    # Under an early cutoff, the packages that follow `toolchain_cutoff` instead.
    toolchain_cutoff: str = ""
    later_packages: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Stands for all but the cutoff, so that moving that alone does not rewrite each line of a lock file."""
        return digest(msgspec.structs.replace(self, cutoff=""))


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    versions: dict[str, str]
    hashes: dict[str, tuple[str, ...]]


class Demand(msgspec.Struct, frozen=True, kw_only=True):
    """One side of a clash."""

    asker: str  # a package, or "" for the cell itself
    allowed: tuple[str, ...]  # version specifiers, any one of which will do


class Clash(msgspec.Struct, frozen=True, kw_only=True):
    package: str
    sides: tuple[Demand, Demand]


class Unresolved(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    status: Literal["conflict", "untestable", "unknown"]
    reason: str
    chain: tuple[str, ...] = ()  # "A needs B", for each requirement that the resolver's proof uses
    clash: Clash | None = None
    packages: tuple[str, ...] = ()  # all that the proof names


Resolution = Lock | Unresolved


class Changes(msgspec.Struct, frozen=True, kw_only=True):
    """Stands in for a lock where the user's own environment is used: it, with some releases put in."""

    changed: dict[str, str]  # a package with no version is taken out
    versions: dict[str, str]  # of every package, once that is done


class Listing(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the index had of a package as of a cutoff."""

    files: str  # a digest
    yanked: tuple[str, ...] = ()  # versions


def lock_hash(request: Request, resolution: Resolution | Changes) -> str:
    return digest([request.python, request.platform, resolution])
