"""Judges an environment by the facts of one table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from packaging.specifiers import SpecifierSet

from crosspin.answers.evidence import Evidence
from crosspin.answers.facts import look_up
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.versions import fits, listing, minor, parsed, same, version_in
from crosspin.errors import ExitStatus
from crosspin.matrix.model import PYTHON
from crosspin.results.model import CellResult, Status
from crosspin.utils.text import count


@dataclass(frozen=True)
class Judgement:
    status: Status
    basis: Literal["measured", "inferred", "none"]
    reason: str
    cell: CellResult | None = None  # what the verdict rests on
    untested: tuple[str, ...] = ()  # how the environment differs from that cell
    assumed: tuple[str, ...] = ()  # what the cell had, where the text is silent
    failing_cells: tuple[str, ...] = ()  # within the text's ranges
    near: CellResult | None = None  # where no cell gives a verdict, the one to start a fix from

    @property
    def start(self) -> CellResult | None:
        return self.cell or self.near

    @property
    def fails(self) -> bool:
        return self.exit_status == ExitStatus.FAILED

    @property
    def exit_status(self) -> ExitStatus:
        if self.basis == "none" or self.status in ("unknown", "untestable"):
            return ExitStatus.UNKNOWN
        if self.status != "pass":
            return ExitStatus.FAILED
        return ExitStatus.OK if self.basis == "measured" else ExitStatus.UNKNOWN


def no_basis(reason: str) -> Judgement:
    return Judgement("unknown", "none", reason)


def judge_environment(evidence: Evidence, environment: Environment, platform: str) -> Judgement:
    if partly := part_fails(evidence.results, environment):
        return partly
    versions = {package: each for package, each in environment.wanted.items() if isinstance(each, str)}
    for axis, measured in evidence.releases.items():
        if axis in environment.ranges:  # an installer takes the newest that it may
            versions.update((axis, each) for each in measured if fits(each, environment.ranges[axis]))
        if axis not in versions:
            return no_basis(f"The text gives no version of {axis} that has been measured.")
        if not (measured and minor(measured[0]) <= minor(versions[axis]) <= minor(measured[-1])):
            return no_basis(f"{axis} {versions[axis]} lies outside the measured releases.")
    fact = look_up(evidence.facts(), versions)
    if fact is None:
        return no_basis("No cell near these versions has been measured.")
    cell = fact.cell
    if fact.doubt:
        return replace(no_basis(fact.doubt), near=cell)
    untested = tuple(_differences(evidence, environment, cell, platform))
    silent = [each for each in evidence.needed if each in cell.versions and not environment.names(each)]
    python = [] if environment.names(PYTHON) else [f"{PYTHON} {cell.python}"]
    assumed = (*(f"{each} {cell.versions[each]}" for each in silent), *python) if cell.ran else ()
    return Judgement(cell.status, "inferred" if untested else "measured", cell.reason, cell, untested, assumed)


def part_fails(results: Sequence[CellResult], environment: Environment) -> Judgement | None:
    """The verdict on ranges that hold a failing cell. A clash does not count, as an installer avoids it."""
    wanted = environment.wanted
    ranged = (each for each in results if each.ran and environment.ranges.keys() & each.axes.keys() - {PYTHON})
    inside = [
        cell for cell in ranged if all(each in wanted and fits(cell.axes[each], wanted[each]) for each in cell.axes)
    ]
    failing = [cell for cell in inside if cell.status not in ("pass", "unknown", "untestable")]
    if not failing:
        return None
    cell = max(failing, key=lambda each: [*map(parsed, each.axes.values())])
    share = f"{len(failing):,} of the {count(len(inside), 'measured cell')} within the ranges"
    reason = (
        f"{share} {'fails' if len(failing) == 1 else 'fail'}. The newest is {listing(cell.axes.items())}: {cell.reason}"
    )
    return Judgement(cell.status, "inferred", reason, cell, failing_cells=tuple(each.name for each in failing))


def _differences(evidence: Evidence, environment: Environment, cell: CellResult, platform: str) -> Iterator[str]:
    # A clash between two pins stands whatever else is installed.
    packages = [each for each in (evidence.relevant if cell.ran else evidence.axes) if each != PYTHON or not cell.ran]
    for package in packages:
        yield from _difference(package, environment, cell, decides=package in (*evidence.axes, *evidence.toolchain))
    yield from circumstances(environment, cell, packages, platform)
    yield from (f"{axis}, which the text does not name" for axis in evidence.unjudged)


def _difference(package: str, environment: Environment, cell: CellResult, *, decides: bool) -> Iterator[str]:
    held, given = version_in(cell, package), environment.wanted.get(package)
    if isinstance(given, SpecifierSet) and (decides or not (held and fits(held, given))):
        yield f"{package}{given} (measured: {held or 'without it'})"
    elif isinstance(given, str) and not (held and same(held, given)):
        patch = held and minor(held) == minor(given) and not parsed(given).is_prerelease
        yield f"{package} {given} (measured: {'the patch release ' if patch else ''}{held or 'without it'})"


def circumstances(environment: Environment, cell: CellResult, packages: Iterable[str], platform: str) -> Iterator[str]:
    """How the environment differs from a cell, other than in the versions of its packages."""
    for package in packages:
        if package in environment.unversioned | environment.elsewhere:
            yield f"{package} from a URL or a folder"
        if package in environment.stand_ins:
            yield f"{environment.stand_ins[package]} (measured: {package})"
    if cell.ran:
        yield from _difference(PYTHON, environment, cell, decides=False)
    if cell.ran and platform != cell.platform:
        yield other_platform(platform, cell)


def other_platform(platform: str, cell: CellResult) -> str:
    return f"{platform} (measured: {cell.platform})"
