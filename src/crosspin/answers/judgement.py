"""Judges an environment by the measured cells nearest to it. Where they disagree, it gives no verdict."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from packaging.specifiers import SpecifierSet

from crosspin.answers.evidence import Evidence
from crosspin.answers.nearest import fits
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.versions import listing, minor, ordered, parsed, same, version_in
from crosspin.errors import ExitStatus
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult, Status
from crosspin.utils.requirements import package_of, specifier_of
from crosspin.utils.text import count

MAX_STEPS = 2  # measured minors, over all axes together


@dataclass(frozen=True)
class Judgement:
    status: Status
    basis: Literal["measured", "inferred", "none"]
    reason: str
    cell: CellResult | None = None  # what the verdict rests on
    untested: tuple[str, ...] = ()  # how the environment differs from that cell
    assumed: tuple[str, ...] = ()  # what the cell had, where the text is silent
    failing_cells: tuple[str, ...] = ()  # within the text's ranges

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
    for axis in evidence.axes:
        measured = ordered(result.axes[axis] for result in evidence.results)
        if axis in environment.ranges:  # an installer takes the newest that it may
            versions.update((axis, each) for each in measured if fits(each, environment.ranges[axis]))
        if axis not in versions and axis != PYTHON:
            return no_basis(f"The text gives no version of {axis} that has been measured.")
        if axis in versions and not (measured and minor(measured[0]) <= minor(versions[axis]) <= minor(measured[-1])):
            return no_basis(f"{axis} {versions[axis]} lies outside the measured releases.")
    neighbours = _Neighbours(evidence, versions)
    nearest = neighbours.by_axes()
    if not nearest:
        return no_basis("No cell near these versions has been measured.")
    cell, votes = _vote(nearest)
    untested = tuple(_differences(evidence, environment, cell, platform))
    silent = [each for each in evidence.needed if each in cell.versions and not environment.names(each)]
    python = [] if environment.names(PYTHON) else [f"{PYTHON} {cell.python}"]
    assumed = (*(f"{each} {cell.versions[each]}" for each in silent), *python) if cell.ran else ()
    verdict = Judgement(cell.status, "inferred" if untested else "measured", cell.reason, cell, untested, assumed)
    if cell.status != "conflict" and (broken := _broken_bound(evidence, environment, cell)):
        return replace(verdict, status="conflict", basis="inferred", reason=broken, assumed=())
    if cell.ran and (beyond := next(_beyond_measured(evidence, environment), "")):
        return no_basis(f"{beyond} lies outside the releases measured in {cell.matrix}.")
    if votes < len(nearest) and (cell.works or votes <= len(nearest) / 2):
        return no_basis(f"The nearest measured cells disagree: {_listed(nearest)}.")
    if cell.status == "pass" and untested and (doubts := neighbours.failing_on_closer_toolchain(cell)):
        return no_basis(f"{cell.name} passes, but on a toolchain more like this one there is {_listed(doubts)}.")
    return verdict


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


def _beyond_measured(evidence: Evidence, environment: Environment) -> Iterator[str]:
    """The packages that matter and are newer or older than in any cell."""
    minor_parts = set(libraries().followers) - set(libraries().always_needed)
    for package in (each for each in evidence.needed if each in environment.versions and each not in minor_parts):
        measured = ordered(filter(None, (version_in(each, package) for each in evidence.results if each.ran)))
        if measured and not minor(measured[0]) <= minor(environment.versions[package]) <= minor(measured[-1]):
            yield f"{package} {environment.versions[package]}"


class _Neighbours:
    def __init__(self, evidence: Evidence, versions: dict[str, str]) -> None:
        self._evidence, self._versions = evidence, versions
        self._steps = functools.cache(evidence.suggester.steps)
        self._axes = [axis for axis in evidence.axes if axis in versions]
        self._others = [each for each in evidence.relevant if each in versions and each not in evidence.axes]
        # A cell that adds a package, such as peft, says little about an environment without it.
        extras = set(evidence.relevant) - set(evidence.needed) - versions.keys() - set(evidence.unjudged)
        extras &= set(libraries().companions)
        self._cells = [each for each in evidence.results if not extras.intersection(each.axes)]

    def by_axes(self) -> list[CellResult]:
        distances = [self._distance(each, self._axes) for each in self._cells]
        least = min(distances, default=MAX_STEPS + 1)
        near = [each for each, distance in zip(self._cells, distances, strict=True) if distance == least <= MAX_STEPS]
        # Another patch on the same toolchain is a better guide than this patch on another toolchain.
        if near and least < 1:
            near = [each for each, distance in zip(self._cells, distances, strict=True) if distance < 1]
        ranks = [self._rank(each) for each in near]
        best = min(ranks, default=None)
        return [each for each, rank in zip(near, ranks, strict=True) if rank == best]

    def _rank(self, cell: CellResult) -> tuple[float, ...]:
        is_exact_clash = not cell.ran and not self._distance(cell, self._axes)
        # Where the text is silent, the resolver's own choice and the main toolchain are the likeliest.
        chosen = len(cell.axes.keys() - self._versions.keys())
        return (
            not is_exact_clash,
            self._toolchain_gap(cell),
            chosen,
            self._distance(cell, self._axes),
            self._distance(cell, self._others),
            -self._matrix_sizes[cell.matrix],
        )

    def failing_on_closer_toolchain(self, cell: CellResult) -> list[CellResult]:
        gap = self._toolchain_gap(cell)
        closer = [each for each in self._cells if each.ran and self._toolchain_gap(each) < gap]
        best = sorted(closer, key=lambda each: (self._toolchain_gap(each), self._distance(each, self._axes)))[:1]
        return [each for each in best if each.status != "pass"]

    @functools.cached_property
    def _matrix_sizes(self) -> Counter[str]:
        return Counter(each.matrix for each in self._cells)

    def _distance(self, cell: CellResult, packages: Sequence[str]) -> float:
        return round(sum(self._steps(each, version_in(cell, each), self._versions[each]) for each in packages), 3)

    def _toolchain_gap(self, cell: CellResult) -> int:
        held = {each: version_in(cell, each) for each in self._others if each not in libraries().followers}
        return sum(not version or minor(version) != minor(self._versions[each]) for each, version in held.items())


def _vote(cells: Sequence[CellResult]) -> tuple[CellResult, int]:
    votes = Counter((each.status, each.works) for each in cells)
    cell = max(cells, key=lambda each: votes[each.status, each.works])
    return cell, votes[cell.status, cell.works]


def _listed(cells: Sequence[CellResult]) -> str:
    return ", ".join(f"{each.name} ({each.status})" for each in cells[:4])


def _differences(evidence: Evidence, environment: Environment, cell: CellResult, platform: str) -> Iterator[str]:
    # A clash between two pins stands whatever else is installed.
    packages = [each for each in (evidence.relevant if cell.ran else evidence.axes) if each != PYTHON or not cell.ran]
    for package in packages:
        yield from _difference(package, environment, cell, is_axis=package in evidence.axes)
    yield from circumstances(environment, cell, packages, platform)
    yield from (f"{axis}, which the text does not name" for axis in evidence.unjudged)


def _difference(package: str, environment: Environment, cell: CellResult, *, is_axis: bool) -> Iterator[str]:
    held, given = version_in(cell, package), environment.wanted.get(package)
    if isinstance(given, SpecifierSet) and (is_axis or not (held and fits(held, given))):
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
        yield from _difference(PYTHON, environment, cell, is_axis=False)
    if cell.ran and platform != cell.platform:
        yield other_platform(platform, cell)


def other_platform(platform: str, cell: CellResult) -> str:
    return f"{platform} (measured: {cell.platform})"


def _broken_bound(evidence: Evidence, environment: Environment, cell: CellResult) -> str:
    """Bounds are known for the releases that were installed in some cell; the nearest patch stands in for others."""
    versions = environment.versions
    for asker in (each for each in dict.fromkeys([*evidence.relevant, *cell.bounds]) if each in versions):
        series = [
            each
            for each in evidence.results
            if asker in each.bounds and minor(each.versions[asker]) == minor(versions[asker])
        ]
        source = min(series, key=lambda each: not same(each.versions[asker], versions[asker]), default=None)
        for bound in source.bounds[asker] if source else ():
            package = package_of(bound)
            if source and package in versions and not fits(versions[package], specifier_of(bound)):
                return f"{asker} {source.versions[asker]} needs {bound}, but this has {package} {versions[package]}."
    return ""
