"""The way out of a failing environment: measured pins that work, or the command that finds out."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from crosspin.answers.evidence import Evidence
from crosspin.answers.nearest import fits
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import pins_of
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


def suggest(evidence: Evidence, environment: Environment, keep: Collection[str]) -> list[Suggestion]:
    """The nearest working cell and, if that needs a workaround, the nearest that needs none."""
    may_move = set(libraries().companions) - set(libraries().kept_companions)
    matters = [*evidence.needed, *(each for each in evidence.relevant if each not in may_move), *keep]
    wanted = {package: version for package, version in environment.wanted.items() if package in matters}
    nearest = evidence.suggester.nearest(wanted, keep)
    plain = evidence.suggester.nearest(wanted, keep, unpatched=True) if nearest and nearest.rescued_by else None
    return [_suggestion(cell, evidence, environment, keep) for cell in (nearest, plain) if cell]


def _suggestion(cell: CellResult, evidence: Evidence, environment: Environment, keep: Collection[str]) -> Suggestion:
    extra_axes = [axis for axis in cell.axes if environment.names(axis)]
    pins = pins_of(cell, [*evidence.needed, *extra_axes, *keep])
    return Suggestion(
        pins=pins,
        workarounds=_workarounds(cell),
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
    return Suggestion(pins_of(cell), _workarounds(cell), [], cell.name, cell.python, cell.platform, [])


def _workarounds(cell: CellResult) -> list[str]:
    """The later of two workarounds is the more general one."""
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
