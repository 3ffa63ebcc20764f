"""Joins all the evidence on a failure into leads, and tells when versions are not its cause."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crosspin.answers.result_sets import ResultSet
from crosspin.engine.environments.planner import Planner
from crosspin.engine.environments.releases import InstallableReleases
from crosspin.engine.judge.command import EXIT_STATUS
from crosspin.engine.judge.evidence import USAGE_ERROR, refused_arguments
from crosspin.results.failure import SITE, Failure
from crosspin.results.model import CellResult
from crosspin.results.verdict import deciding_result, failure_of
from crosspin.workflows.fix.diagnosis.by_date import leads_by_date
from crosspin.workflows.fix.diagnosis.by_name import NameLookup
from crosspin.workflows.fix.diagnosis.by_table import leads_by_table
from crosspin.workflows.fix.diagnosis.names import missing_name
from crosspin.workflows.fix.diagnosis.suspects import Owners, Suspect, raised_in, suspects
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import Direction, GroupLead, Lead

_OWN_MISTAKES = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError", "ZeroDivisionError")
_MISSING_FILE = ("FileNotFoundError", "NotADirectoryError", "IsADirectoryError", "PermissionError")
_SURE, _BESIDE_SURE = 0.9, 0.2  # a lead of this weight explains the error, and makes guesses by date less likely
_DIRECT = 0.2  # the weight of a suspect that a file in the traceback imports
_BAD_CALL = 2  # Python's for a script that is not there, and argparse's


@dataclass(frozen=True)
class Diagnosis:
    leads: list[Lead | GroupLead]
    cause: str = ""  # a sentence, if the evidence gives one
    not_versions: str = ""  # why no version can help, if that is so
    may_be_flaky: bool = False


@dataclass(frozen=True)
class Diagnoser:
    owners: Owners
    planner: Planner
    tables: ResultSet
    root: Path
    command: Sequence[str]
    uses: Sequence[str] = ()  # installed packages that are known to matter, whatever the command imports

    @property
    def releases(self) -> InstallableReleases:
        return self.planner.releases

    def involved(self, result: CellResult) -> list[str]:
        """Name the packages that a failure directly points at, and those that brought the command's program."""
        found = suspects(failure_of(result), self.owners, self.root, self.command, self.uses)
        program = self.owners.environment.owners_of_program(Path(self.command[0]).name) if self.command else []
        return [*program, *(suspect.package for suspect in found if suspect.weight >= _DIRECT)]

    def diagnose(self, result: CellResult, changes: Mapping[str, str]) -> Diagnosis:
        """Find the leads from a failed run, which had these changes."""
        failure, probe = failure_of(result), deciding_result(result.results)
        output, exit_status = (probe.output, probe.facts.get(EXIT_STATUS)) if probe else ("", None)
        if why := _plainly_not_versions(failure, output, exit_status, self.owners):
            return Diagnosis([], not_versions=why)
        found = suspects(failure, self.owners, self.root, self.command, self.uses)
        self.releases.prefetch(each.package for each in found)
        timeline = Timeline(self.releases, {**self.owners.environment.versions, **changes})
        leads: list[Lead | GroupLead | None] = []
        cause = ""
        if missing := missing_name(failure):
            lookup = NameLookup(missing, found, self.owners, timeline)
            leads += lookup.leads()
            if not any(leads) and lookup.is_misspelt():
                return Diagnosis([], not_versions=f"No release that was looked at has {missing}; it may be misspelt.")
            cause = _missing_name_cause(str(missing), lookup, timeline.versions)
        if not changes:
            broken = list(self._broken_requirements(found, timeline))
            leads += broken
            cause = cause or next((f"{each.why}." for each in broken if each and each.weight > 0.5), "")
        measured = list(leads_by_table(_as_printed(failure, output), self.tables, timeline))
        is_explained = any(measured) or any(each and each.weight >= _SURE for each in leads)
        leads += measured
        if dated := [each for each in found if timeline.date(each.package)]:
            raisers = [each for each in raised_in(failure, self.owners) if timeline.date(each)]
            guessed = filter(None, leads_by_date(dated, (raisers or [dated[0].package])[0], timeline))
            leads += (replace(each, weight=each.weight * (_BESIDE_SURE if is_explained else 1)) for each in guessed)
        if not found and not any(leads):
            return Diagnosis([], not_versions="The failure involves no installed package.")
        return Diagnosis(self._usable(leads), cause, may_be_flaky=not (is_explained or failure.in_import))

    def _broken_requirements(self, found: Sequence[Suspect], timeline: Timeline) -> Iterator[Lead | None]:
        weights = {each.package: each.weight for each in found}
        for package, requirement in self.owners.environment.broken_requirements():
            name, has = requirement.name, timeline.versions.get(requirement.name)
            weight = min(2 * weights.get(package.name, 0.03), 0.95)
            why = f"{package.name} {package.version} needs {requirement}, but {name} is {has or 'not installed'}"
            for direction in Direction:
                line = timeline.line(name, direction)
                place = next((at for at, each in enumerate(line) if each in requirement.specifier), None)
                if (lead := timeline.lead(name, direction, [place], weight, why)) and place is not None:
                    yield replace(lead, ruled_out=place)
            moved = self.planner.changes_today({name: has}, [package.name]) if has and package.name in weights else None
            for direction in Direction:
                line = timeline.line(package.name, direction)
                if isinstance(moved, dict) and moved.get(package.name) in line:
                    lead = timeline.lead(package.name, direction, [line.index(moved[package.name])], weight, why)
                    yield replace(lead, exact=True) if lead else None

    def _usable(self, leads: Sequence[Lead | GroupLead | None]) -> list[Lead | GroupLead]:
        """One lead for each package and direction, and none for a package that has to stay."""
        single: dict[tuple[str, Direction], Lead] = {}
        groups = []
        for lead in sorted(filter(None, leads), key=lambda each: -each.weight):
            if isinstance(lead, GroupLead):
                free = {name: version for name, version in lead.versions.items() if name not in self.planner.kept}
                groups += [replace(lead, versions=free)] if len(free) > 1 else []
            elif lead.package not in self.planner.kept:
                best = single.setdefault((lead.package, lead.direction), lead)
                guesses = tuple(dict.fromkeys([*best.guesses, *lead.guesses]))
                single[lead.package, lead.direction] = replace(best, guesses=guesses)
        return [*single.values(), *groups]


def _as_printed(failure: Failure, output: str) -> str:
    """Write a failure out again, with the frames and the root cause that the tail of the output may lack."""
    frames = (f'File "{frame.file.replace(SITE, "site-packages")}"' for frame in failure.frames)
    return "\n".join([*frames, failure.text, output])


def _plainly_not_versions(failure: Failure, output: str, exit_status: object, owners: Owners) -> str:
    last = failure.frames[-1] if failure.frames else None
    if failure.kind in _OWN_MISTAKES and last and last.is_users:
        return f"The mistake is in {Path(last.file).name}, line {last.line}."
    if failure.kind in _MISSING_FILE and not any(map(owners.of_file, re.findall(r"'([^']+/[^']+)'", failure.message))):
        return "A file of yours is missing or cannot be opened."
    if not failure.frames and exit_status == _BAD_CALL and ("can't open file" in output or "usage:" in output):
        return "The command was not called correctly."
    if exit_status == USAGE_ERROR and (refused := refused_arguments(output)):
        return f"pytest does not know {refused}. If that belongs to a plugin, the plugin is not installed."
    return ""


def _missing_name_cause(name: str, lookup: NameLookup, versions: Mapping[str, str]) -> str:
    asker = f"{lookup.asker} {versions[lookup.asker]}" if lookup.asker else "Your code"
    if lookup.provider is None or lookup.provider == lookup.asker:
        return ""
    if lookup.provider not in versions:
        return f"{asker} needs {lookup.provider}, which is not installed."
    return f"{asker} uses {name}, which {lookup.provider} {versions[lookup.provider]} does not have."
