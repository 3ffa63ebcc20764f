"""Tells a pin that matches no release from an index that is down."""

from collections.abc import Iterable

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Request, Resolution, Unresolved
from crosspin.locking.resolver import TORCH_PACKAGES
from crosspin.utils.requirements import package_of, specifier_of


class NoSuchRelease(BadInput):
    pass


def nearest(wanted: Version, versions: Iterable[str]) -> list[str]:
    """The releases on either side of one that does not exist."""
    ordered = sorted(versions, key=Version)
    below = [version for version in ordered if Version(version) < wanted]
    return [*below[-1:], *ordered[len(below) :][:1]]


def judge_missing_release(name: str, request: Request, resolution: Resolution, index: Index) -> Resolution:
    """Tell why a release was lacking: a wrong pin, an outage, or a dependency that came out after its dependent."""
    if not isinstance(resolution, Unresolved) or resolution.status != "unknown":
        return resolution
    refuse_missing_release(name, request, index)
    try:
        index.refuse_outage(resolution.packages, [package_of(each) for each in (*request.pins, *request.toolchain)])
        is_listed = bool(resolution.packages) and all(map(index.uploads, resolution.packages))
    except Unavailable:
        return resolution
    return replace(resolution, status="untestable") if is_listed else resolution


def refuse_missing_release(name: str, request: Request, index: Index) -> None:
    """An index that lists other releases of a package is working, so a pin that matches none is a mistake."""
    for pin in (*request.pins, *request.toolchain):
        package, specifier = package_of(pin), specifier_of(pin)
        if not specifier or (package in TORCH_PACKAGES and request.torch_backend):
            continue
        try:
            uploads = [each for each in index.uploads(package) if specifier.contains(each.version, prereleases=True)]
        except Unavailable:
            return
        cutoff = request.toolchain_cutoff if package in request.later_packages else request.cutoff
        first = min((each.time for each in uploads), default=None)
        if first and first <= cutoff:
            continue
        try:
            index.refuse_outage([package], [package_of(each) for each in (*request.pins, *request.toolchain)])
        except Unavailable:
            return
        if first:
            raise NoSuchRelease(f"{name}: {pin} came out on {first[:10]}, after the cutoff {cutoff}")
        try:
            wanted = Version(next(iter(specifier)).version.removesuffix(".*"))
        except InvalidVersion:  # `===` takes any text
            raise NoSuchRelease(f"{name}: no release matches {pin}") from None
        near = [f"{package}=={version}" for version in nearest(wanted, index.releases(package, cutoff))]
        raise NoSuchRelease(f"{name}: no release matches {pin}; the nearest: {', '.join(near) or 'none'}")
