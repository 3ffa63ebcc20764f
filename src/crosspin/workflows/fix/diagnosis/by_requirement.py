"""Leads from versions that are written down: in a violated requirement, in the error's text, or in a pickle."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from crosspin.engine.environments.planner import Planner
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.suspects import Suspect
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, LaterLeads, Lead, PythonLead, Rank

_RANGE = r"((?:\s*,?\s*(?:[<>]=?|[=~!]=)\s*\d[\w.*]*(?<!\.))+)"
_VERSION = re.compile(r"(?<![\w.])v?(\d+\.\d+(?:\.\d+)?)(?:\.x)?(?!\.?\w)")
_SAVED_WITH = re.compile(rb"_([a-z]{3,20})_version.{1,12}?(\d+\.\d+\.\d+)", re.DOTALL)  # a key, and its value
_PICKLE_BYTES = 20_000_000  # from each end of one


def leads_by_requirement(case: Case, found: Sequence[Suspect], planner: Planner) -> Iterator[LaterLeads]:
    """Meet each requirement that the environment violates, or move the package that has it."""
    ranks = {suspect.package: suspect.rank for suspect in found}
    timeline = case.timeline
    for package, requirement in case.owners.environment.broken_requirements():
        name, has = requirement.name, timeline.versions.get(requirement.name)
        is_met = has and requirement.specifier.contains(has, prereleases=True)
        if is_met or timeline.versions.get(package.name) != package.version or package.name not in ranks:
            continue
        rank = Rank.SHOWN if ranks[package.name] <= Rank.USED else ranks[package.name]
        why = f"{package.name} {package.version} needs {requirement}, but {name} is {has or 'not installed'}"

        def leads(
            user: str = package.name,
            name: str = name,
            allowed: SpecifierSet = requirement.specifier,
            rank: int = rank,
            why: str = why,
        ) -> Iterator[Lead | None]:
            yield from _into_range(timeline, name, allowed, rank, why)
            moved = (
                planner.changes_today({name: timeline.versions[name]}, [user]) if name in timeline.versions else None
            )
            if isinstance(moved, dict) and (lead := timeline.lead_to(user, moved.get(user, ""), rank, why)):
                yield replace(lead, exact=True)

        yield LaterLeads(rank, leads)


def leads_by_project(case: Case, found: Sequence[Suspect], declared: Sequence[Requirement]) -> Iterator[Lead]:
    """Bring a suspect into the range that the project asks for."""
    ranks = {suspect.package: suspect.rank for suspect in found}
    for requirement in (requirement for requirement in declared if requirement.name in ranks):
        rank = Rank.SHOWN if ranks[requirement.name] <= Rank.USED else ranks[requirement.name]
        why = f"your project asks for {requirement.name}{requirement.specifier}"
        yield from _into_range(case.timeline, requirement.name, requirement.specifier, rank, why)


def leads_by_text(case: Case, found: Sequence[Suspect]) -> Iterator[Lead | None]:
    """Follow a range that the error gives for a package, or else a number in it that is one of its releases."""
    message, timeline = case.message, case.timeline
    numbers = _VERSION.findall(message)
    for package in (suspect.package for suspect in found if suspect.rank <= Rank.NAMED and numbers):
        name = re.escape(package).replace(r"\-", "[-_]")
        if written := re.search(rf"(?i)\b{name}[`'\"]?(?: version)?{_RANGE}", message):
            with contextlib.suppress(InvalidSpecifier):
                allowed = SpecifierSet(",".join(re.findall(r"[<>=~!]=?\s*[\w.*]+", written[1])))
                yield from _into_range(timeline, package, allowed, Rank.SHOWN, f"the error asks for {package}{allowed}")
                continue
        for number in numbers:
            if Version(number).release != Version(timeline.versions[package]).release[: number.count(".") + 1]:
                series = SpecifierSet(f"=={number}.*")
                leads = _into_range(timeline, package, series, Rank.NAMED, f"the error mentions {number}")
                yield from (replace(lead, ruled_out=0) for lead in leads)


def leads_by_pickle(case: Case) -> Iterator[Lead | PythonLead | None]:
    """Go to the release that saved a pickle which the run read, or as near to it as this Python allows."""
    timeline = case.timeline
    for path in case.inputs:
        for module, saved in dict.fromkeys(_SAVED_WITH.findall(_pickle_in(path))):
            package, version = case.owners.of_module(module.decode()), saved.decode()
            if not package or timeline.versions[package] == version:
                continue
            why = f"{path.name} was saved with {package} {version}"
            direction = Direction.BACK if Version(version) < Version(timeline.versions[package]) else Direction.FORWARD
            if lead := timeline.lead_to(package, version, Rank.SHOWN, why):
                yield lead
            else:
                yield timeline.lead(package, direction, [len(timeline.line(package, direction)) - 1], Rank.SHOWN, why)
                yield PythonLead(why=why, versions={package: version})


def _into_range(timeline: Timeline, package: str, allowed: SpecifierSet, rank: int, why: str) -> Iterator[Lead]:
    if package in timeline.versions and allowed.contains(timeline.versions[package], prereleases=True):
        return
    for direction in Direction if package in timeline.versions else [Direction.FORWARD]:
        place = next((at for at, release in enumerate(timeline.line(package, direction)) if release in allowed), None)
        if (lead := timeline.lead(package, direction, [place], rank, why)) and place is not None:
            yield replace(lead, ruled_out=place)


def _pickle_in(path: Path) -> bytes:
    """Read a file's two ends, if it starts as a pickle does. It is never loaded."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        if file.read(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
            start = file.read(_PICKLE_BYTES)
            file.seek(max(file.tell(), path.stat().st_size - _PICKLE_BYTES))
            return start + file.read()
    return b""
