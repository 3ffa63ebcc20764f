"""The way out of a failing environment: measured pins that work, or the command that finds out."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from crosspin.answers.evidence import Evidence
from crosspin.answers.nearest import Wanted, deciding_versions
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.versions import fits
from crosspin.matrix.model import PYTHON
from crosspin.probes.ids import split_workarounds
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult
from crosspin.utils.requirements import package_of


@dataclass(frozen=True)
class Suggestion:
    pins: dict[str, str]
    workarounds: list[str]
    changes: list[str]
    cell: str
    python: str
    platform: str
    absent: list[str]  # installed here, and not in the measured cell
    basis: str = "measured"  # or "inferred", from the runs of each pair
    following: Sequence[str] = ()  # they do not fit the pins, so the command names them for the installer to move

    @property
    def command(self) -> str:
        return " ".join([pip_command(self.pins), *self.following])


def working_cells(evidence: Evidence, wanted: Wanted, keep: Collection[str] = ()) -> list[CellResult]:
    """List the nearest working cell and, if that needs a workaround, the nearest that needs none."""
    nearest = evidence.suggester.nearest(wanted, keep)
    plain = evidence.suggester.nearest(wanted, keep, unpatched=True) if nearest and nearest.rescued_by else None
    return [cell for cell in (nearest, plain) if cell]


def pins_for(cell: CellResult, evidence: Evidence) -> dict[str, str]:
    """Give what a cell's pass rests on. The user's program may need other helpers than a probe that they named."""
    added = [axis for axis in cell.axes if axis not in evidence.unjudged]
    helpers = set(libraries().always_needed if evidence.is_asked else libraries().followers)
    return pins_of(cell, [*(package for package in evidence.needed if package not in helpers), *added])


def suggest(
    evidence: Evidence, start: CellResult | None, environment: Environment, keep: Collection[str]
) -> list[Suggestion]:
    """Search from the cell that speaks for the environment or, where none does, from its own versions."""
    given = environment.wanted
    wanted: Wanted = (
        deciding_versions(start) if start else {name: given[name] for name in evidence.needed if name in given}
    )
    cells = working_cells(evidence, {**wanted, **{package: given[package] for package in keep}}, keep)
    return [_suggestion(cell, pins_for(cell, evidence) | pins_of(cell, keep), environment) for cell in cells]


def _suggestion(cell: CellResult, pins: dict[str, str], environment: Environment) -> Suggestion:
    return Suggestion(
        pins=pins,
        workarounds=workarounds_of(cell),
        changes=changes_to(pins, environment),
        cell=cell.name,
        python=cell.python,
        platform=cell.platform,
        absent=[each for each in libraries().companions if environment.names(each) and each not in cell.versions],
    )


def changes_to(pins: Mapping[str, str], environment: Environment) -> list[str]:
    wanted = environment.wanted
    moved = (package for package in pins if package in wanted and not fits(pins[package], wanted[package]))
    return [f"{package} {wanted[package]} -> {pins[package]}" for package in moved]


def as_it_is(cell: CellResult) -> Suggestion:
    """For a cell of the user's own versions that a workaround rescues."""
    return Suggestion(pins_of(cell), workarounds_of(cell), [], cell.name, cell.python, cell.platform, [])


def workarounds_of(cell: CellResult) -> list[str]:
    """Name the workarounds that a cell needs. Of two ways, the later is the more general."""
    return split_workarounds(cell.rescued_by[-1]) if cell.rescued_by else []


def pins_to_try(environment: Environment, relevant: Collection[str]) -> list[str]:
    wanted = environment.wanted
    return [
        f"{package}{'==' if isinstance(wanted[package], str) else ''}{wanted[package]}"
        for package in dict.fromkeys([*relevant, PYTHON])
        if package in wanted
    ]


def run_command(pins: Sequence[str], probes: Sequence[str]) -> str:
    """Nothing without pins, as a bare `crosspin run` is the whole table."""
    if all(package_of(each) == PYTHON for each in pins):
        return ""
    words = [
        word for option, values in (("--pin", pins), ("--probe", probes)) for each in values for word in (option, each)
    ]
    return shlex.join(["crosspin", "run", *words])
