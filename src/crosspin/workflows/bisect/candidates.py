"""What a bisection moves along: a package's releases, or the instants at which releases came out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.missing_release import nearest, refuse_missing_release
from crosspin.locking.model import Lock
from crosspin.locking.resolver import resolve
from crosspin.results.compare import moved_packages
from crosspin.specs.model import Cell
from crosspin.specs.variations import with_cutoff
from crosspin.utils.cutoffs import instant, parse_cutoff


@dataclass(frozen=True)
class Candidates:
    points: list[str]
    cell_at: Callable[[str], Cell]
    published: dict[str, list[str]] = field(default_factory=dict)  # by instant, the releases that it lets in


def along_releases(
    package: str, ends: Sequence[str], cutoff: str, make_cell: Callable[[list[str]], Cell], index: Index
) -> Candidates:
    def cell_at(version: str) -> Cell:
        return replace(make_cell([f"{package}=={version}"]), name=f"{package} {version}")

    return Candidates(releases_between(package, ends, cutoff, index), cell_at)


def releases_between(package: str, ends: Sequence[str], cutoff: str, index: Index) -> list[str]:
    """Yanked releases and pre-releases take part only as an end."""
    try:
        first, last = sorted(Version(end) for end in ends)
    except InvalidVersion as error:
        raise BadInput(f"--from and --to take releases of {package}, such as 4.34.1 ({error})") from None
    releases = index.releases(package, cutoff)
    existing = {upload.version: str(upload.version) for upload in index.uploads(package) if upload.time <= cutoff}
    for end in (first, last):
        if end not in existing:
            raise BadInput(f"{package} has no release {end}; the nearest: {', '.join(nearest(end, releases))}")
    if first == last:
        raise BadInput("--from and --to are the same release")
    return [existing[first], *(each for each in releases if first < Version(each) < last), existing[last]]


def along_cutoffs(cell: Cell, ends: Sequence[str], index: Index) -> Candidates:
    """Only uploads of packages that differ between the two ends' locks can change the lock in between."""
    try:
        first, last = sorted(map(parse_cutoff, ends))
    except ValueError as error:
        raise BadInput(f"--from and --to: {error}") from None
    if first == last:
        raise BadInput("--from and --to are the same instant")
    # A toolchain that is too new for the first day is kept throughout, so that it is never what changes.
    early = with_cutoff(cell, first, index)
    refuse_missing_release(cell.name, early.request, index)

    def cell_at(cutoff: str) -> Cell:
        return replace(early, name=f"cutoff {cutoff}", request=replace(early.request, cutoff=cutoff))

    published: dict[str, list[str]] = {}
    for package in moved_packages(_versions(cell_at(first), index), _versions(cell_at(last), index)):
        for upload in index.uploads(package):
            # An upload's time is cut to the second, so only the next second is sure to let it in.
            let_in = instant(datetime.fromisoformat(upload.time) + timedelta(seconds=1))
            if first < let_in <= last:
                published.setdefault(let_in, []).append(f"{package} {upload.version}")
    return Candidates(sorted({first, *published, last}), cell_at, published)


def _versions(cell: Cell, index: Index) -> dict[str, str]:
    resolution = resolve(cell.request, index)
    if isinstance(resolution, Lock):
        return resolution.versions
    if resolution.status == "unknown":
        raise Unavailable(f"{cell.name}: {resolution.reason}")
    return dict.fromkeys(resolution.packages, "")
