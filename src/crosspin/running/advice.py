"""What to tell the user when their pins, or crosspin's defaults, are the trouble."""

import re
from collections.abc import Iterable

from packaging.version import Version

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import Request
from crosspin.matrix.cells import Cell
from crosspin.matrix.expansion import NoSuchRelease, nearest
from crosspin.requirements import package_of, specifier_of


def refuse_missing_release(name: str, request: Request, index: Index) -> None:
    """An index that lists other releases of a package is working, so a pin that matches none is a mistake."""
    for pin in (*request.pins, *request.toolchain):
        package, specifier = package_of(pin), specifier_of(pin)
        if not specifier or (package == "torch" and request.torch_backend):
            continue
        try:
            uploads = [each for each in index.uploads(package) if specifier.contains(each.version, prereleases=True)]
        except Unavailable:
            return
        cutoff = request.toolchain_cutoff if package in request.held else request.cutoff
        if not uploads:
            wanted = Version(re.sub(r"\.\*$", "", next(iter(specifier)).version))
            near = [f"{package}=={version}" for version in nearest(wanted, index.releases(package, cutoff))]
            raise NoSuchRelease(f"{name}: no release matches {pin}; the nearest: {', '.join(near) or 'none'}")
        if (first := min(each.time for each in uploads)) > cutoff:
            raise NoSuchRelease(f"{name}: {pin} came out on {first[:10]}, after the cutoff {cutoff}")


def blame_defaults(cell: Cell, evidence: Iterable[str]) -> str:
    """A sentence on the defaults that the evidence names, or nothing."""
    words = set(re.findall(r"[a-z0-9-]+", " ".join(evidence).lower().replace("_", "-")))
    named = [pin for pin in cell.defaults if package_of(pin) in words]
    if not named:
        return ""
    options = " ".join(f"--pin {package_of(pin)}==VERSION" for pin in named)
    return f" crosspin chose {' and '.join(named)} by default, which may be the cause; to choose, add {options}."
