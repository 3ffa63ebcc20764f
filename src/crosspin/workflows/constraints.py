"""Constraints files: the newest working cell that fits some pins, or the bounds that keep those pins working."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from crosspin.answers.nearest import Suggester
from crosspin.answers.pairs.ranges import bounds_for
from crosspin.answers.result_sets import result_sets
from crosspin.errors import BadInput, CrosspinError
from crosspin.locking.resolver import OWN_DEPENDENCIES, OWN_PACKAGES
from crosspin.matrix.model import PYTHON
from crosspin.project import find_project
from crosspin.results.model import CellResult
from crosspin.utils.files import write_atomically
from crosspin.utils.platforms import current_platform
from crosspin.utils.requirements import checked_requirements, package_of, specifier_of


@dataclass(frozen=True)
class Constraints:
    cell: CellResult

    @property
    def pins(self) -> dict[str, str]:
        ours = OWN_PACKAGES | OWN_DEPENDENCIES
        return {package: version for package, version in self.cell.versions.items() if package not in ours}

    @property
    def basis(self) -> str:
        cell = self.cell
        rescue = f", with the workaround {' or '.join(cell.rescued_by)}" if cell.rescued_by else ""
        return " ".join(f"{cell.name} passed on {cell.platform} with Python {cell.python}{rescue}.".split())

    @property
    def text(self) -> str:
        return "\n".join([f"# {self.basis}", *(f"{package}=={version}" for package, version in self.pins.items())])


def constraints(
    root: Path, pins: Sequence[str], matrices: Sequence[str], out: Path | None, *, unpatched: bool
) -> Constraints:
    found = Constraints(_newest_working(root, checked_requirements(pins, "--pin"), matrices, unpatched=unpatched))
    if out:
        write_atomically(out, f"{found.text}\n".encode())
    return found


@dataclass(frozen=True)
class SafeRanges:
    ranges: dict[str, str]  # by package
    reasons: list[str]

    @property
    def text(self) -> str:
        comments = self.reasons or ["No measured breakage bears on these pins."]
        return "\n".join(
            [*(f"# {each}" for each in comments), *(f"{name}{each}" for name, each in self.ranges.items())]
        )


def safe_ranges(root: Path, pins: Sequence[str], out: Path | None) -> SafeRanges:
    if not pins:
        raise BadInput("--ranges needs at least one --pin")
    wanted = _wanted(checked_requirements(pins, "--pin"))
    tables = [table for known in result_sets(find_project(root), current_platform()) for table in known.pairs]
    ranges: dict[str, SpecifierSet] = {}
    reasons = []
    for each in bounds_for(tables, wanted):
        if each.bound is None:
            reasons.append(f"No measured {each.package} works with all of {each.pin}, so it has no bound here.")
        else:
            reasons.append(f"{each.pin} works only with {each.package}{each.bound}.")
            ranges[each.package] = ranges.get(each.package, SpecifierSet()) & each.bound
    found = SafeRanges({package: str(ranges[package]) for package in sorted(ranges)}, list(dict.fromkeys(reasons)))
    if out:
        write_atomically(out, f"{found.text}\n".encode())
    return found


def _wanted(pins: Sequence[str]) -> dict[str, SpecifierSet]:
    wanted: dict[str, SpecifierSet] = {}
    for pin in pins:
        wanted[package_of(pin)] = wanted.get(package_of(pin), SpecifierSet()) & specifier_of(pin)
    return wanted


def _newest_working(root: Path, pins: Sequence[str], matrices: Sequence[str], *, unpatched: bool) -> CellResult:
    """From the largest matrix that has one."""
    wanted = _wanted(pins)
    for known in result_sets(find_project(root), current_platform()):
        chosen = [results for name, results in known.matrices.items() if name in matrices or not matrices]
        for results in sorted(chosen, key=len, reverse=True):
            holding = [each for each in results if wanted.keys() <= {PYTHON, *each.versions}]
            if cell := Suggester(holding).nearest(wanted, wanted, unpatched=unpatched):
                return cell
    raise CrosspinError(f"no measured cell works with {' '.join(pins) or 'these options'}; `crosspin run` can try them")
