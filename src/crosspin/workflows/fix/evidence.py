"""Answers what `Repair` asks, from the runs so far, the resolver and the index."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from packaging.version import Version

from crosspin.engine.environments.planner import SOON_AFTER
from crosspin.engine.judge.command import IMPORTED
from crosspin.results.model import CellResult
from crosspin.search.protocol import Candidate, Versions
from crosspin.utils.cutoffs import instant
from crosspin.utils.progress import Update
from crosspin.utils.text import count, listing
from crosspin.workflows.fix.diagnosis.by_date import as_they_were, other_way
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.leads import Diagnoser, Diagnosis
from crosspin.workflows.fix.diagnosis.suspects import suspects
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import MISS, UNLIKELY, AnyLead, Direction, GroupLead, LaterLeads, Lead, Trial
from crosspin.workflows.trials import Trials, describe_candidate

AS_IT_IS = Candidate({}, {})
_MANY = 4  # packages that move with one change
_Key = frozenset[tuple[str, str]]


class Findings:
    def __init__(self, trials: Trials, diagnoser: Diagnoser, breaks: Callable[[Versions], list[str]]) -> None:
        """`breaks` lists the declared requirements that some changes violate."""
        self._trials, self._diagnoser, self._breaks = trials, diagnoser, breaks
        self._planner, self._versions = diagnoser.planner, trials.environment.versions
        self._timeline = Timeline(self._planner.releases, self._versions)
        self._resolved = functools.cache(self._plan)
        self._results: dict[_Key, CellResult] = {}
        self._too_slow: set[frozenset[tuple[str, ...]]] = set()
        self._cases: dict[_Key, Case] = {}
        self.diagnoses: dict[_Key, Diagnosis] = {}
        self.tried: list[Candidate] = []

    def add(self, candidate: Candidate, result: CellResult) -> None:
        key = _key(candidate)
        self._results[key] = result
        self._cases.pop(key, None)
        self.tried.append(candidate)

    def result_of(self, candidate: Candidate) -> CellResult:
        return self._results[_key(candidate)]

    def case(self, candidate: Candidate) -> Case:
        if (key := _key(candidate)) not in self._cases:
            self._cases[key] = self._diagnoser.case(self._results[key], candidate)
        return self._cases[key]

    def diagnosis(self, candidate: Candidate) -> Diagnosis:
        if (key := _key(candidate)) not in self.diagnoses:
            self.diagnoses[key] = self._diagnoser.diagnose(self.case(candidate), candidate)
        return self.diagnoses[key]

    def resolve(self, asked: Versions) -> Versions | None:
        return self._resolved(frozenset(asked.items()))

    def penalty(self, candidate: Candidate, before: Candidate) -> int:
        new = dict(candidate.changes.items() - before.changes.items())
        is_large = self._trials.is_large(new)
        return MISS * (len(new) > _MANY) + MISS * bool(self._breaks(new)) + UNLIKELY * is_large

    def leads(self, failed: Trial) -> list[AnyLead]:
        return list(self._usable(self.diagnosis(failed.candidate).leads, failed.candidate))

    def suspects(self, failed: Trial) -> list[str]:
        return [suspect.package for suspect in suspects(self.case(failed.candidate), self._diagnoser.uses)]

    def addition(self, failed: Trial) -> Versions:
        leads = self._usable(self.diagnosis(failed.candidate).additions, failed.candidate)
        return next(({lead.package: lead.releases[lead.guesses[0]]} for lead in leads if isinstance(lead, Lead)), {})

    def of_its_time(self, asked: Versions, package: str) -> Versions:
        packages, date = self._trials.environment.packages, self._planner.releases.date(package, asked[package])
        needed = [package] if package in packages and date else []
        for name in needed:
            needed += (
                each.name for each in packages[name].requires if each.name in packages and each.name not in needed
            )
        imported = self.case(AS_IT_IS).packages(IMPORTED)
        free = [name for name in needed if name not in asked and (name in imported or not imported)]
        moment = instant(datetime.fromisoformat(date) + SOON_AFTER) if free else ""
        return asked | as_they_were(free, moment, self._timeline, self._planner, asked)

    def line_to(self, package: str, version: str) -> Lead | None:
        return self._timeline.lead_to(package, version)

    def other_way(self, fix: Candidate) -> Lead | None:
        diagnosis = self.diagnosis(AS_IT_IS)
        free = [suspect for suspect in diagnosis.suspects if suspect.package not in self._planner.kept]
        shown = [lead for lead in self._usable(diagnosis.leads, AS_IT_IS) if isinstance(lead, Lead)]
        return other_way(fix.asked, free, shown, self._timeline)

    def size(self, fix: Candidate) -> tuple[bool, int, int, int]:
        """Say what makes a fix small: it breaks no requirement, leaves few unmet, and moves few packages, not far."""
        lines = filter(None, (self.line_to(package, version) for package, version in fix.asked.items()))
        unmet = self._breaks(self._versions | fix.changes)
        return bool(self._breaks(fix.changes)), len(unmet), len(fix.changes), sum(line.guesses[0] for line in lines)

    def goes_back(self, fix: Candidate) -> bool:
        return any(
            Version(version or "0") < Version(self._versions.get(name, "0")) for name, version in fix.asked.items()
        )

    def cause(self, fix: Candidate) -> str:
        """Say what the runs and the releases' files show of why this fix works, and no more."""
        versions, lookup = self._versions, self.diagnosis(AS_IT_IS).lookup
        if lookup and len(fix.asked) == 1:
            asker = f"{lookup.asker} {versions[lookup.asker]}" if lookup.asker else "Your code"
            (package,), missing, provider = fix.asked, lookup.missing, lookup.provider
            if missing.is_module and package not in versions:
                return f"{asker} needs {package}, which is not installed."
            if provider and provider != lookup.asker and package in (provider, lookup.asker):
                return f"{asker} uses {missing}, which {provider} {versions[provider]} does not have."
        named = listing([f"{name} {version}" if version else f"no {name}" for name, version in fix.asked.items()])
        if (others := len(fix.changes.keys() - fix.asked.keys())) > 0:
            return f"It passes with {named}, and with the {count(others, 'package')} that must move too."
        return f"It passes with {named}{self._nearest_failure(fix)}."

    def _nearest_failure(self, fix: Candidate) -> str:
        """Name the release next to the fix's that fails, of the same package and with nothing else changed."""
        (package, version), *more = fix.changes.items()
        line = None if more else self.line_to(package, version)
        if line is None or not line.installed:
            return ""
        nearer = reversed(line.releases[: line.guesses[0]])
        ran = ((release, self._results.get(frozenset({(package, release)}))) for release in nearer)
        failing = (
            release for release, result in ran if result and result.ran and result.is_settled and not result.works
        )
        return f", and fails with {next(failing, line.installed)}"

    def _plan(self, asked: _Key) -> Versions | None:
        """Resolve a change. Where that ran out of time, it would again for the other releases of that minor."""
        versions, progress = dict(sorted(asked)), self._trials.bench.progress
        minors = frozenset((package, *version.split(".")[:2]) for package, version in asked)
        if minors in self._too_slow or not self._planner.kept.isdisjoint(versions):
            return None
        name = describe_candidate(Candidate(versions, versions))
        changes = self._planner.changes(versions)
        if changes is None:
            self._too_slow.update([minors] if self._planner.is_slow else [])
            why = "takes too long to resolve" if self._planner.is_slow else "does not resolve"
            progress(Update(f"[skipped] {name}: {why}"))
        return changes

    def _usable(self, leads: Iterable[AnyLead | None], failed: Candidate) -> Iterator[AnyLead]:
        """Leave out the leads for a package that has to stay, or that has been moved the other way."""
        for lead in filter(None, leads):
            if isinstance(lead, LaterLeads):
                yield replace(lead, leads=functools.partial(self._usable_later, lead, failed))
            elif isinstance(lead, GroupLead):
                yield lead
            elif not (lead.package in self._planner.kept or self._undoes(lead, failed)):
                yield replace(lead, rank=lead.rank + MISS * self._drags_others_back(lead, failed))

    def _drags_others_back(self, lead: Lead, failed: Candidate) -> bool:
        """Tell whether an installed package forbids a lead's older release. Resolving that can take minutes."""
        users = (user for user in self._trials.environment.packages.values() if user.name not in failed.changes)
        bounds = (needed.specifier for user in users for needed in user.requires if needed.name == lead.package)
        release, installed = lead.releases[lead.guesses[0]], lead.installed or "0"
        return lead.direction is Direction.BACK and any(installed in bound and release not in bound for bound in bounds)

    def _usable_later(self, later: LaterLeads, failed: Candidate) -> Sequence[AnyLead]:
        return list(self._usable(later.leads(), failed))

    def _undoes(self, lead: Lead, candidate: Candidate) -> bool:
        before, now = self._versions.get(lead.package), candidate.asked.get(lead.package)
        if not (before and now):
            return now == ""
        return (Version(before) < Version(now)) == (Version(lead.releases[0]) < Version(now))


def _key(candidate: Candidate) -> _Key:
    return frozenset(candidate.changes.items())
