"""One set of pins that mends all of an environment's failing jobs together."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from crosspin.answers.jobs import Inquiry, Part
from crosspin.answers.pairs.fixes import FixFinder, Versions
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.pairs.verdict import missing_bound, missing_undeclared, newest_allowed
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.suggestion import Suggestion, changes_to, suggest
from crosspin.answers.versions import has_wheels
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries


def ways_out(inquiry: Inquiry, parts: Sequence[Part], keep: Collection[str] = ()) -> list[Suggestion]:
    """List the fixes, the best first. A conversion's measured cell goes first, and the pairs are fitted around it."""
    fails_by_pair = any(part.judgement.fails for part in parts if not part.evidence)
    tables = [part for part in parts if part.evidence and not (part.is_assumed and fails_by_pair)]
    unsure = sorted((part for part in tables if part.judgement.exit_status), key=lambda part: not part.judgement.fails)
    if unsure and (unsure[0].judgement.fails or not fails_by_pair):
        of_job = [part for part in tables if part.job == unsure[0].job]
        return _by_cell(inquiry, next((part for part in of_job if part.judgement.start), of_job[0]), keep)
    if not fails_by_pair:
        return []
    converting = [package for part in tables if part.judgement.status == "pass" for package in part.packages]
    tied = [package for package, built in libraries().built_for.items() if any(map(inquiry.environment.names, built))]
    found = _by_pairs(inquiry, keep, [*converting, *tied]) or _by_pairs(inquiry, keep, [])
    if found:
        return [way for part in _leads_astray(inquiry, found[0]) for way in _by_cell(inquiry, part, keep)] or found
    failing = {package for part in parts if part.judgement.fails and not part.evidence for package in part.packages}
    covering = [part for part in parts if part.evidence and failing <= set(part.packages)]
    return [way for part in covering[:1] for way in _by_cell(inquiry, part, keep)]


def _leads_astray(inquiry: Inquiry, way: Suggestion) -> list[Part]:
    """Find the table, if any, onto whose failing cell a fix moves an axis. A pair's table only imports."""
    moved = {name for name, version in way.pins.items() if inquiry.environment.versions.get(name) != version}
    parts = (part for part in inquiry.about(way.pins).parts() if part.is_assumed and part.judgement.fails)
    broken = (part for part in parts if part.judgement.cell and not part.judgement.cell.works)
    return [part for part in broken if part.evidence and moved.intersection(part.evidence.axes)][:1]


def _by_cell(inquiry: Inquiry, part: Part, keep: Collection[str]) -> list[Suggestion]:
    assert part.evidence
    environment, found = inquiry.environment, list[Suggestion]()
    unused = [name for name in part.evidence.needed if part.is_assumed and name not in libraries().followers]
    for base in suggest(part.evidence, part.judgement.start, environment, keep):
        held = {name: version for name, version in base.pins.items() if environment.names(name) or name not in unused}
        cell = next(cell for cell in part.evidence.results if cell.name == base.cell)
        python = changes_to({PYTHON: cell.python}, environment) if PYTHON in part.evidence.axes else []
        for way in fitted(inquiry, replace(base, pins=held), keep):
            basis = "measured" if way.pins.items() <= cell.versions.items() else way.basis
            found.append(replace(way, basis=basis, changes=list(dict.fromkeys([*way.changes, *python]))))
    return found


def fitted(inquiry: Inquiry, base: Suggestion, keep: Collection[str] = ()) -> list[Suggestion]:
    """Add to a fix what the environment's other packages then need. The list is empty if they cannot be fitted."""
    fixes = _mended(inquiry, base.pins, keep, [])[1][:1]
    ways = (base if pins == base.pins else replace(base, pins=pins, basis="inferred") for pins in fixes)
    return [_for_this_environment(way, inquiry) for way in ways]


def _by_pairs(inquiry: Inquiry, keep: Collection[str], still: Collection[str]) -> list[Suggestion]:
    """List the best fix, and the best that moves none of the same packages."""
    tables, fixes = _mended(inquiry, {}, keep, still)
    given = _given(inquiry)
    moved = [{package for package in pins if pins[package] != given.get(package)} for pins in fixes]
    others = [pins for pins, packages in zip(fixes, moved, strict=True) if packages.isdisjoint(moved[0]) and packages]
    found = []
    for pins in (*fixes[:1], *others[:1]):
        outcomes = {table: table.outcome(*(pins[package] for package in table.packages)) for table in tables}
        # With no pair moved, installing the same pins puts back the dependencies that broke their bounds.
        by_change = sorted(tables, key=lambda table: all(pins[name] == given[name] for name in table.packages))
        for cell in [outcome.cell for table in by_change if (outcome := outcomes[table])][:1]:
            basis = "measured" if pins.items() <= cell.versions.items() else "inferred"
            suggestion = Suggestion(pins, [], [], cell.name, cell.python, cell.platform, [], basis)
            found.append(_for_this_environment(suggestion, inquiry))
    return found


def _mended(
    inquiry: Inquiry, held: Versions, keep: Collection[str], still: Collection[str]
) -> tuple[list[PairTable], list[Versions]]:
    """Give the tables that bear on the environment with `held` in it, and the pins with which all of them work.

    Neither `keep` nor `still` moves. No requirement on a package in `keep` may break, or an installer would move it.
    """
    kept = {package: version for package, version in inquiry.environment.versions.items() if package in keep}
    given = held | _given(inquiry) | kept
    usable = [table for table in inquiry.shipped.pairs if table.job == IMPORT or table in inquiry.pairs]
    # The measured cell has run the pairs among its own pins.
    tables = [table for table in usable if set(table.packages) <= given.keys() and set(table.packages) - held.keys()]
    choices = {package: _choices(inquiry, package) for table in tables for package in table.packages}
    choices |= {package: [] for package in kept}
    fixes = FixFinder(tables, inquiry.declared, given, choices).mend(given | held, {*keep, *still, *held})
    return tables, [_completed(inquiry, held | {package: fix[package] for package in choices}) for fix in fixes]


def _given(inquiry: Inquiry) -> Versions:
    """Give each package of a pair at the version that it has, or that an installer would give it."""
    pairs = ((table, package) for table in inquiry.shipped.pairs for package in table.packages)
    return {name: version for table, name in pairs if (version := newest_allowed(table, name, inquiry.environment))}


def _choices(inquiry: Inquiry, package: str) -> list[str]:
    python = inquiry.environment.wanted.get(PYTHON)
    releases = inquiry.shipped.working(package)
    return [release for release in releases if has_wheels(package, release, python if isinstance(python, str) else "")]


def _completed(inquiry: Inquiry, pins: Versions) -> Versions:
    """Add what the environment lacks, where an installer would leave it out or take a release that fails."""
    environment, imports = inquiry.environment, [table for table in inquiry.shipped.pairs if table.job == IMPORT]
    for package in [package for library in pins for package in missing_undeclared(library, environment)]:
        pins = pins | _newest(package, inquiry.shipped.working(package))
    for table in imports if not environment.is_whole else ():
        if not environment.names(table.dependency) and any(missing_bound(table, Environment(pins))):
            users = [other for other in imports if other.dependency == table.dependency and other.library in pins]
            fitting = [
                release
                for release in _choices(inquiry, table.dependency)
                if all((found := user.outcome(pins[user.library], release)) and found.cell.works for user in users)
            ]
            pins = pins | _newest(table.dependency, fitting)
    return pins


def _newest(package: str, releases: Sequence[str]) -> Versions:
    return {package: releases[-1]} if releases else {}


def _for_this_environment(suggestion: Suggestion, inquiry: Inquiry) -> Suggestion:
    """Say what moves with the pins, and use the user's own names for the packages."""
    environment, pins = inquiry.environment, suggestion.pins
    new = {name: version for name, version in pins.items() if environment.versions.get(name) != version}
    following = [name for package in new for name in libraries().built_for.get(package, ()) if environment.names(name)]
    breaches = list(inquiry.declared.breaches(environment.versions | pins))
    following += (breach.asker for breach in breaches)  # named in the command, each gets a release that fits
    following = [name for name in dict.fromkeys(following) if name not in pins]
    broken = sorted({breach.package for breach in breaches if breach.asker in pins} - pins.keys())
    moving = (name for name in dict.fromkeys([*broken, *following]) if name in environment.versions)
    changes = changes_to(pins, environment)
    changes += (f"{name} {environment.versions[name]} -> what these need" for name in moving)
    # A few pins may leave out the toolchain, and it is then taken to be as in the cell.
    lacking = (
        name for name in new if not environment.names(name) and (environment.is_whole or name in libraries().followers)
    )
    changes += (f"{name} to {pins[name]}" for name in lacking)
    python = environment.wanted.get(PYTHON)
    if isinstance(python, str) and not all(has_wheels(name, version, python) for name, version in new.items()):
        changes.append(f"{PYTHON} {python} -> {suggestion.python or 'an older one'}")
    pins = {environment.stand_ins.get(package, package): version for package, version in pins.items()}
    return replace(suggestion, pins=pins, changes=changes, following=following)
