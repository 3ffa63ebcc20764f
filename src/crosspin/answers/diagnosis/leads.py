"""Joins all the evidence on a failure into leads, and tells when versions are not its cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crosspin.answers.diagnosis.by_date import leads_by_date
from crosspin.answers.diagnosis.by_name import NameLookup
from crosspin.answers.diagnosis.by_table import leads_by_table
from crosspin.answers.diagnosis.failure import Failure, read_failure
from crosspin.answers.diagnosis.names import missing_name
from crosspin.answers.diagnosis.suspects import Owners, Suspect, raised_in, suspects
from crosspin.answers.diagnosis.timeline import Timeline
from crosspin.answers.result_sets import ResultSet
from crosspin.running.command.planner import Planner
from crosspin.running.command.releases import InstallableReleases
from crosspin.running.command.worker import SITE, CommandRun
from crosspin.running.evidence import USAGE_ERROR, refused_arguments
from crosspin.search.leads import Direction, GroupLead, Lead

_OWN_MISTAKES = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError", "ZeroDivisionError")
_MISSING_FILE = ("FileNotFoundError", "NotADirectoryError", "IsADirectoryError", "PermissionError")
_SURE, _BESIDE_SURE = 0.9, 0.2  # a lead of this weight explains the error, and makes guesses by date less likely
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

    def diagnose(self, run: CommandRun, changes: Mapping[str, str]) -> Diagnosis:
        """`changes` are those that the run had."""
        failure = read_failure(run)
        if why := _plainly_not_versions(failure, run):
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
        measured = list(leads_by_table(run.output.replace(SITE, "site-packages"), self.tables, timeline))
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


def _plainly_not_versions(failure: Failure, run: CommandRun) -> str:
    last = failure.frames[-1] if failure.frames else None
    if failure.kind in _OWN_MISTAKES and last and last.is_users:
        return f"The mistake is in {Path(last.file).name}, line {last.line}."
    if failure.kind in _MISSING_FILE and SITE not in failure.message:
        return "A file of yours is missing or cannot be opened."
    if (
        not failure.frames
        and run.returncode == _BAD_CALL
        and ("can't open file" in run.output or "usage:" in run.output)
    ):
        return "The command was not called correctly."
    if run.returncode == USAGE_ERROR and (refused := refused_arguments(run.output)):
        return f"pytest does not know {refused}. If that belongs to a plugin, the plugin is not installed."
    return ""


def _missing_name_cause(name: str, lookup: NameLookup, versions: Mapping[str, str]) -> str:
    asker = f"{lookup.asker} {versions[lookup.asker]}" if lookup.asker else "Your code"
    if lookup.provider is None or lookup.provider == lookup.asker:
        return ""
    if lookup.provider not in versions:
        return f"{asker} needs {lookup.provider}, which is not installed."
    return f"{asker} uses {name}, which {lookup.provider} {versions[lookup.provider]} does not have."
