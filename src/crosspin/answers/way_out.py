"""One set of pins that mends all of an environment's failing jobs together."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from crosspin.answers.jobs import Inquiry, Part
from crosspin.answers.pairs.fixes import FixFinder, Versions
from crosspin.answers.pairs.table import IMPORT, Outcome, PairTable
from crosspin.answers.pairs.verdict import missing_bound, missing_undeclared, newest_allowed
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.suggestion import Suggestion, changes_to, suggest
from crosspin.answers.versions import has_wheels
from crosspin.matrix.model import PYTHON


def ways_out(
    inquiry: Inquiry, parts: Sequence[Part], environment: Environment, keep: Collection[str]
) -> list[Suggestion]:
    """The best first. A conversion's measured cell goes before the pairs, which are then fitted around it."""
    tables = [part for part in parts if part.evidence]
    unsure = sorted((each for each in tables if each.judgement.exit_status), key=lambda each: not each.judgement.fails)
    fails_by_pair = any(part.judgement.fails for part in parts if not part.evidence)
    if unsure and (unsure[0].judgement.fails or not fails_by_pair):
        evidence = next(part.evidence for part in tables if part.job == unsure[0].job and part.evidence)
        found = [_fitted(inquiry, environment, keep, each) for each in suggest(evidence, environment, keep)]
    elif fails_by_pair:
        converting = [each for part in tables if part.judgement.status == "pass" for each in part.packages]
        found = [_fitted(inquiry, environment, [*keep, *converting]) or _fitted(inquiry, environment, keep)]
    else:
        found = []
    return [_for_this_environment(each, environment) for each in found if each]


def _fitted(
    inquiry: Inquiry, environment: Environment, keep: Collection[str], base: Suggestion | None = None
) -> Suggestion | None:
    held = base.pins if base else {}
    given = _given(inquiry, environment, held)
    tables = [each for each in inquiry.shipped.pairs if each.job == IMPORT or each in inquiry.pairs]
    # The measured cell has run the pairs among its own pins.
    tables = [each for each in tables if set(each.packages) <= given.keys() and not set(each.packages) <= held.keys()]
    if not tables:
        return base
    python = environment.wanted.get(PYTHON, "")
    mender = FixFinder(tables, inquiry.declared, given, python if isinstance(python, str) else "")
    mended = mender.mend(given | held, {*keep, *held})
    if mended is None:
        return None
    pins = held | {package: mended[package] for table in tables for package in table.packages}
    if base:
        basis = base.basis if pins == held else "inferred"
        return replace(base, pins=pins, changes=changes_to(pins, environment), basis=basis)
    outcomes = [(table, table.outcome(*(pins[each] for each in table.packages))) for table in tables]
    moved = [each for table, each in outcomes if each and any(pins[name] != given[name] for name in table.packages)]
    # With no pair moved, installing the same pins puts back the dependencies that broke their bounds.
    cells = [each.cell for each in moved] or [each.cell for _, each in outcomes if each]
    if not cells:
        return None
    pins |= _undeclared(environment, [each for _, each in outcomes if each])
    basis = "measured" if pins.items() <= cells[0].versions.items() else "inferred"
    broken = {each.package for each in inquiry.declared.breaches(environment.versions | pins) if each.asker in pins}
    follow = [f"{each} {environment.versions[each]} -> what these need" for each in sorted(broken - pins.keys())]
    changes = [*changes_to(pins, environment), *follow]
    return Suggestion(pins, [], changes, cells[0].name, cells[0].python, cells[0].platform, [], basis)


def _undeclared(environment: Environment, outcomes: Sequence[Outcome]) -> Versions:
    """At the versions that the cells ran with."""
    return {
        package: cell.versions[package]
        for cell, _ in outcomes
        for library in cell.axes
        for package in missing_undeclared(library, environment)
        if package in cell.versions
    }


def _given(inquiry: Inquiry, environment: Environment, held: Versions) -> Versions:
    """Each package of a pair at the version that it has, or that an installer would give it."""
    given: Versions = dict(held)
    for table in inquiry.shipped.pairs:
        for package in table.packages:
            if version := newest_allowed(table, package, environment):
                given[package] = version
    for table in inquiry.shipped.pairs:
        if table.job == IMPORT and not environment.is_whole and table.library in given and _requires(table, given):
            given.setdefault(table.dependency, table.versions[table.dependency][-1])
    return given


def _requires(table: PairTable, given: Versions) -> bool:
    """Whether installing the library brings in a dependency that it may need a bound on."""
    return any(missing_bound(table, Environment({table.library: given[table.library]})))


def _for_this_environment(suggestion: Suggestion, environment: Environment) -> Suggestion:
    """With the user's own names for the packages, and the change of Python that older releases call for."""
    python, changes = environment.wanted.get(PYTHON), suggestion.changes
    new = {name: each for name, each in suggestion.pins.items() if environment.versions.get(name) != each}
    if isinstance(python, str) and not all(has_wheels(name, version, python) for name, version in new.items()):
        changes = [*changes, f"{PYTHON} {python} -> {suggestion.python}"]
    pins = {environment.stand_ins.get(package, package): version for package, version in suggestion.pins.items()}
    return replace(suggestion, pins=pins, changes=changes)
