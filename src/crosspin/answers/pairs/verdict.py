"""Judges one pair of an environment."""

from collections.abc import Iterator

from crosspin.answers.causes import plain_error
from crosspin.answers.judgement import Judgement, circumstances, no_basis, part_fails
from crosspin.answers.pairs.ranges import holding_range, outcomes
from crosspin.answers.pairs.table import PairTable
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.versions import fits, listing
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult
from crosspin.utils.text import shorten


def judge_pair(table: PairTable, environment: Environment, platform: str) -> Judgement:
    ranged = [each for each in table.packages if each in environment.ranges]
    if ranged and (
        partly := part_fails([run.cell for row in table.rows.values() for run in row if run.counts], environment)
    ):
        return partly
    versions = {package: newest_allowed(table, package, environment) for package in table.packages}
    for package, version in versions.items():
        if not version:
            return no_basis(f"The text gives no version of {package} that has been measured.")
        if not table.covers(package, version):
            return no_basis(f"{package} {version} lies outside the releases measured in {table.name}.")
    pair = " with ".join(f"{package} {version}" for package, version in versions.items())
    outcome = table.outcome(*versions.values())
    if outcome is None or (ranged and not outcome.cell.ran):  # an installer finds its own way around a clash
        return no_basis(f"The runs around {pair} do not settle it.")
    cell = outcome.cell
    if cell.works and (missing := missing_undeclared(table.library, environment)):
        return no_basis(f"{table.library} was measured with {missing[0]}, which it may import and does not declare.")
    untested = [f"{package}{environment.ranges[package]} (measured: {cell.axes[package]})" for package in ranged]
    if not outcome.measured and not ranged:
        untested.append(f"{pair} (measured: {listing(cell.axes.items())})")
    untested += circumstances(environment, cell, table.packages, platform)
    assumed = () if environment.names(PYTHON) else (f"{PYTHON} {cell.python}",)
    nearby = "" if outcome.measured or cell.ran else f", like {cell.name}"  # a clash names the versions of its run
    reason = "" if cell.works else f"{pair}{nearby}: {what_it_said(cell)}"
    return Judgement(cell.status, "inferred" if untested else "measured", reason, cell, tuple(untested), assumed)


def what_it_said(cell: CellResult) -> str:
    return (shorten(plain_error(cell.results[0]), 300) if cell.ran else "") or cell.reason


def newest_allowed(table: PairTable, package: str, environment: Environment) -> str:
    """The version itself or, as an installer would take it, the newest measured one in a range."""
    if package not in environment.ranges:
        return environment.versions.get(package, "")
    return next((each for each in reversed(table.versions[package]) if fits(each, environment.ranges[package])), "")


def missing_bound(table: PairTable, environment: Environment) -> Iterator[str]:
    """For a text that pins a library and is silent on its dependency: the bound that an installer would need."""
    if table.library in environment.versions and not environment.names(table.dependency):
        line = outcomes(table, table.library, environment.versions[table.library])
        ran = [cell for cell in line.values() if cell.ran]
        needs_one = ran and not ran[-1].works and table.declared
        if needs_one and (bound := holding_range(line, table.untestable(table.dependency))):
            yield f"{table.dependency}{bound}"


def missing_undeclared(library: str, environment: Environment) -> list[str]:
    """What a library imports without declaring it, if the environment is known to lack it."""
    undeclared = libraries().undeclared.get(library, ())
    return [package for package in undeclared if environment.is_whole and not environment.names(package)]
