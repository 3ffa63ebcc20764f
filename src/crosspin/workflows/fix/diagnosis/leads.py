"""Joins all the evidence on a failure into leads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.environments.planner import Planner
from crosspin.results.failure import SITE
from crosspin.results.model import CellResult
from crosspin.results.verdict import deciding_result, failure_of
from crosspin.search.protocol import Candidate
from crosspin.workflows.fix.diagnosis.by_date import as_they_were, leads_by_date
from crosspin.workflows.fix.diagnosis.by_name import NameLookup
from crosspin.workflows.fix.diagnosis.by_presence import additions, removals
from crosspin.workflows.fix.diagnosis.by_requirement import (
    leads_by_pickle,
    leads_by_project,
    leads_by_requirement,
    leads_by_text,
)
from crosspin.workflows.fix.diagnosis.by_table import leads_by_table
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.mistakes import proof_against_versions, python_leads
from crosspin.workflows.fix.diagnosis.names import missing_name
from crosspin.workflows.fix.diagnosis.owners import Owners
from crosspin.workflows.fix.diagnosis.suspects import Suspect, raised_in, suspects
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import MAX_DEPTH, AnyLead, GroupLead, LaterLeads, Lead, PythonLead, Rank

_NOT_RUN = (
    "The index has a package of that name, which was not run, as anyone can publish one. "
    "If it is the right one, install it or add it to your requirements."
)


@dataclass
class Diagnosis:
    leads: list[AnyLead] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    pythons: list[PythonLead] = field(default_factory=list)
    lookup: NameLookup | None = None
    additions: list[Lead | GroupLead] = field(default_factory=list)
    not_versions: str = ""  # why no version can help, if that is certain
    remark: str = ""  # for when nothing is found
    is_final: bool = False  # it lies in the user's own code, whatever the other versions are


@dataclass(frozen=True, kw_only=True)
class Diagnoser:
    environment: UserEnvironment
    planner: Planner
    root: Path
    command: Sequence[str]
    uses: Sequence[str] = ()  # installed packages that are known to matter, whatever the command imports
    declared: Sequence[Requirement] = ()  # by the project
    last_commit: str = ""  # when the project was last worked on
    may_remove: bool = False

    def case(self, result: CellResult, candidate: Candidate) -> Case:
        releases = self.planner.releases
        owners = Owners(self.environment, candidate.changes, releases.contents)
        probe, timeline = deciding_result(result.results), Timeline(releases, owners.versions)
        return Case(failure_of(result), probe, owners, timeline, self.root, self.command)

    def diagnose(self, case: Case, candidate: Candidate) -> Diagnosis:
        """Find the leads from a candidate's failed run."""
        if why := proof_against_versions(case):
            return Diagnosis(not_versions=why, is_final=True)
        found, raised = suspects(case, self.uses), missing_name(case.failure)
        missing = raised or (missing_name(case.handled) if case.handled else None)
        diagnosis = Diagnosis(suspects=found, pythons=list(python_leads(case, missing)))
        declared = [requirement.name for requirement in self.declared]
        added = list(filter(None, additions(case, missing, declared, self.planner)))
        diagnosis.additions = added
        leads: list[AnyLead | PythonLead | None] = [*added, *leads_by_project(case, found, self.declared)]
        leads += leads_by_requirement(case, found, self.planner)
        leads += removals(case, found, declared) if self.may_remove else ()
        if missing:
            diagnosis.lookup = lookup = NameLookup(missing, found, case)
            by_name = [*lookup.leads(), lookup.python]
            leads += by_name
            if lookup.provider:
                provider = Suspect(lookup.provider, Rank.NAMED, f"it lacks {missing}")
                found[:] = [provider, *(suspect for suspect in found if suspect.package != provider.package)]
            diagnosis.remark = "" if added or any(by_name) or not raised else self._remark(lookup)
            if diagnosis.remark and not lookup.provider and missing.asker and missing.asker.is_users:
                diagnosis.is_final = True
                return diagnosis
        leads += [*leads_by_text(case, found), *leads_by_pickle(case)]
        leads += self._guesses(case, found, candidate)
        diagnosis.pythons += [lead for lead in leads if isinstance(lead, PythonLead)]
        diagnosis.leads = [lead for lead in leads if lead and not isinstance(lead, PythonLead)]
        return diagnosis

    def _guesses(self, case: Case, found: Sequence[Suspect], candidate: Candidate) -> Iterator[AnyLead]:
        timeline = case.timeline
        if self.last_commit and len(candidate.asked) <= MAX_DEPTH:  # or it is that group already
            yield GroupLead(
                versions=lambda: as_they_were(
                    timeline.versions, self.last_commit, timeline, self.planner, candidate.asked
                ),
                rank=Rank.NAMED,
                why=f"the releases of {self.last_commit[:10]}, the day of the last commit",
                has_needless=True,
            )
        yield LaterLeads(Rank.NAMED, lambda: leads_by_table(_as_printed(case), timeline))
        if found:
            called = raised_in(case)[-1:] or case.owners.imported_by(case.own_source)
            likeliest = sorted(found, key=lambda suspect: (suspect.rank, suspect.package not in called))[0]
            blamed = (raised_in(case) or [likeliest.package])[0]
            yield from leads_by_date(found, blamed, timeline, self.planner, () if case.failure.in_import else called)

    def _remark(self, lookup: NameLookup) -> str:
        missing = lookup.missing
        if lookup.was_not_found:
            return f"No release of {lookup.provider} that was looked into has {missing}, so it may be misspelt."
        if missing.is_module and not missing.module:
            is_listed = self.planner.releases.of(missing.name.lower().replace("_", "-"))
            remark = f"No package that is popular, or that your project or its libraries ask for, has {missing}."
            return f"{remark} {_NOT_RUN}" if is_listed else remark
        return ""


def _as_printed(case: Case) -> str:
    """Write a failure out again, with the frames and the root cause that the tail of the output may lack."""
    frames = (f'File "{frame.file.replace(SITE, "site-packages")}"' for frame in case.failure.frames)
    return "\n".join([*frames, case.failure.text, case.output])
