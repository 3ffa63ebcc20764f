"""Leads from which packages are there at all: those to add, and those to remove."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from crosspin.engine.environments.damage import is_intact
from crosspin.engine.environments.planner import Planner
from crosspin.engine.judge.command import IMPORTED, MISSED
from crosspin.locking.popular import popular
from crosspin.search.protocol import Versions
from crosspin.workflows.fix.diagnosis.by_name import first_release
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.names import MissingName
from crosspin.workflows.fix.diagnosis.suspects import Suspect, raised_in
from crosspin.workflows.fix.imports import outside_imports
from crosspin.workflows.fix.leads import MISS, UNLIKELY, Direction, GroupLead, Lead, Rank
from crosspin.workflows.fix.providers import has_module, provider_of

_ADVICE = re.compile(r"\binstall\s+(?:-[\w-]+\s+)*[`'\"]?([A-Za-z][\w.-]*\w)(?:\[([\w,-]+)\])?")
_FALLBACKS = 2  # modules that were missed last. Code often tries another name before it gives up.


def additions(
    case: Case, missing: MissingName | None, declared: Collection[str], planner: Planner
) -> Iterator[Lead | GroupLead | None]:
    """Offer the package of a module that is missing, with all others that the user's code imports and lacks."""
    wanted = [name for name in (*declared, *_optional_needs(case)) if name not in case.owners.versions]
    find = functools.partial(provider_of, root=case.root, releases=case.timeline.releases, vouched=wanted)
    if missing and missing.is_module and not case.owners.of_module(module := _full_name(missing, case)):
        for name in dict.fromkeys([module, *case.modules(MISSED)[:_FALLBACKS]]):
            if lead := _addition(case, find(name), name):
                in_function = bool(missing.asker and missing.asker.is_users and missing.asker.function != "<module>")
                imported = outside_imports(case.root, case.own_files, in_functions=in_function)
                others = {find(other) for other in imported if not case.owners.of_module(other)}
                others = {
                    other for other in others if other and other != lead.package and other not in case.owners.versions
                }
                if others:
                    together = functools.partial(_all_at_once, lead, sorted(filter(None, others)), planner)
                    yield GroupLead(versions=together, rank=Rank.SHOWN, why="all that your code imports and lacks")
                yield replace(lead, rank=lead.rank + (MISS if others else 0))
                return
    yield from _named_by_the_error(case, wanted)


def removals(case: Case, found: Sequence[Suspect], declared: Collection[str]) -> Iterator[GroupLead]:
    """Offer to remove a package that is imported only because it is there, or that shares its files with another."""
    environment = case.owners.environment
    needed = {requirement.name for package in environment.packages.values() for requirement in package.requires}
    needed |= {*declared, *case.owners.imported_by(case.own_source), *raised_in(case)[-1:]}
    misfits = {package.name for package, _ in environment.broken_requirements()}
    imported = case.packages(IMPORTED)
    for suspect in (suspect for suspect in found if suspect.rank <= Rank.LOADED):
        package = suspect.package
        if rivals := case.owners.rivals(package) if suspect.rank <= Rank.USED else []:
            yield from _one_of([package, *rivals], case)
        elif package in imported and package in environment.packages and package not in needed:
            rank = max(suspect.rank - MISS, Rank.SHOWN) if package in misfits else suspect.rank + UNLIKELY
            yield GroupLead(versions=functools.partial(dict, {package: ""}), rank=rank, why="nothing requires it")


def _one_of(rivals: Sequence[str], case: Case) -> Iterator[GroupLead]:
    """Keep one, the overwritten first. It is installed again, as removing the others takes its files too."""
    packages = case.owners.environment.packages
    installed = [name for name in rivals if name in packages]
    for kept in sorted(installed, key=lambda name: is_intact(packages[name])) if len(installed) > 1 else ():
        versions = dict.fromkeys(installed, "") | {kept: case.owners.versions[kept]}
        why = f"{' and '.join(installed)} install the same files"
        yield GroupLead(versions=functools.partial(dict, versions), rank=Rank.SHOWN, why=why)


def _full_name(missing: MissingName, case: Case) -> str:
    """Python names only the first part that it lacks, and of a namespace that says too little."""
    code = missing.asker.code if missing.asker else ""
    written = re.search(rf"\b({re.escape(str(missing))}\b[\w.]*)(?:\s+import\s+\(?(\w+))?", code)
    return ".".join(filter(None, written.groups())) if written else str(missing)


def _addition(case: Case, package: str | None, module: str) -> Lead | None:
    timeline, forward = case.timeline, Direction.FORWARD
    if package is None:
        return None
    direction = Direction.BACK if package in timeline.versions else forward  # a new release may have dropped the module
    line = timeline.line(package, direction)
    newest = first_release(timeline, package, line[:1], lambda release: has_module(release, module))
    release = newest or first_release(timeline, package, line, lambda release: has_module(release, module))
    asker = next(iter(raised_in(case)), None)
    then = timeline.current_at(package, direction, timeline.date(asker)) if asker else None
    place = line.index(release) if release else 0
    lead = timeline.lead(package, direction, [place, then], Rank.SHOWN, f"{module.partition('.')[0]} is not installed")
    return lead and replace(lead, ruled_out=place)


def _all_at_once(lead: Lead, others: Sequence[str], planner: Planner) -> Versions | None:
    """Let the resolver choose the releases, so that they fit each other."""
    changes = planner.changes({}, [f"{lead.package}<={lead.releases[lead.guesses[0]]}", *others])
    return changes and {name: changes[name] for name in (lead.package, *others) if name in changes}


def _named_by_the_error(case: Case, wanted: Collection[str]) -> Iterator[Lead | None]:
    """Offer a package that the error names, if the run looked for it, or a library advises or can use it."""
    message, timeline = case.message, case.timeline
    missed = set(map(canonicalize_name, case.modules(MISSED)))
    advice = _ADVICE.findall(message)
    advised: list[str] = [
        canonicalize_name(name) for name, _ in advice if raised_in(case) or canonicalize_name(name) in popular()
    ]
    advised += [need for name, extra in advice if extra for need in _needs_of(case, canonicalize_name(name), extra)]
    named = [canonicalize_name(word) for word in re.findall(r"[A-Za-z][\w-]+", message)]
    known = [name for name in named if name in wanted or (name in popular() and (name in missed or name in advised))]
    for package in dict.fromkeys([*known, *(name for name in advised if name in wanted)]):
        if package not in timeline.versions:
            yield timeline.lead(package, Direction.FORWARD, [0], Rank.SHOWN, "the error asks for it")


def _optional_needs(case: Case) -> Iterator[str]:
    return (need for package in raised_in(case)[:3] for need in _needs_of(case, package))


def _needs_of(case: Case, package: str, extra: str = "") -> Iterator[str]:
    """Name what a package can use, with any extra or with this one."""
    installed = case.owners.environment.packages.get(package)
    for line in installed.optional if installed else ():
        if (name := re.match(r"[\w.-]+", line)) and (not extra or re.search(rf"""extra ?== ?["']{extra}["']""", line)):
            yield canonicalize_name(name[0])
