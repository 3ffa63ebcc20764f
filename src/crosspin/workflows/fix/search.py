"""Drives the search: runs the command as it is, then what the evidence suggests, and confirms what passes."""

import functools
from collections.abc import Iterable

from packaging.version import Version

from crosspin.answers.diagnosis.by_date import other_way
from crosspin.answers.diagnosis.failure import read_failure
from crosspin.answers.diagnosis.leads import Diagnoser, Diagnosis
from crosspin.answers.diagnosis.timeline import Timeline
from crosspin.errors import Unavailable
from crosspin.running.command.environment import UserEnvironment
from crosspin.running.command.worker import CommandRun
from crosspin.running.skipped_tests import tests_run
from crosspin.search.leads import Candidate, GroupLead, Lead, Trial, Versions
from crosspin.search.repair import Repair
from crosspin.workflows.command.trials import Trials
from crosspin.workflows.fix.report import Fix, FixReport, FixStatus, describe_fix

_MAX_UNKNOWN = 3  # runs that the machine spoilt, before the search gives up


class FixSearch:
    """It is the `Evidence` that `Repair` asks."""

    def __init__(
        self,
        environment: UserEnvironment,
        diagnoser: Diagnoser,
        trials: Trials,
        max_runs: int,
        python: str | None,
        start: str = "your versions",
    ) -> None:
        """`start` says what the environment is, in the progress."""
        self._environment, self._diagnoser, self._trials = environment, diagnoser, trials
        self._max_runs, self._python = max_runs, python
        self._start = Candidate({}, {}, start)
        self._resolved = functools.cache(lambda asked: diagnoser.planner.changes(dict(asked)))
        self._diagnoses: dict[frozenset[tuple[str, str]], Diagnosis] = {}
        self._repair: Repair | None = None
        self._error = ""
        self._troubles: list[str] = []

    def run(self) -> FixReport:
        (first,) = self._trials.run([self._start])
        if first.passed:
            return self._report("passes", "The command passes as it is.")
        self._error = str(read_failure(first))
        if first.trouble:
            return self._report("unknown", first.trouble)
        failed = _trial(self._start, first)
        diagnosis = self._diagnose(failed)
        if diagnosis.may_be_flaky and self._runs_left > 0:
            (second,) = self._trials.run([Candidate({}, {}, "does it fail the same way each time?")], again=True)
            if second.passed:
                return self._report("not-versions", "The command is flaky: run again on the same versions, it passed.")
        if diagnosis.not_versions:
            return self._report("not-versions", diagnosis.not_versions)
        self._repair = Repair(failed, self)
        self._trials.fewest_tests = tests_run(first.output)
        self._search(self._repair)
        self._trials.fewest_tests = 0  # `bounds` goes on to releases for which a suite may well skip tests
        return self._conclude(self._repair, diagnosis)

    def so_far(self, reason: str, *, interrupted: bool = False) -> FixReport:
        passing = self._smallest(self._repair.passing) if self._repair else []
        return FixReport(
            status="unknown",
            runs=self._trials.runs,
            unconfirmed=[self._fix(each) for each in passing],
            error=self._error,
            reason=reason,
            interrupted=interrupted,
        )

    def resolve(self, asked: Versions) -> Versions | None:
        return self._resolved(tuple(asked.items()))

    def leads(self, failed: Trial) -> list[Lead | GroupLead]:
        """A package that has been moved one way is not moved back."""
        leads = self._diagnose(failed).leads
        return [each for each in leads if isinstance(each, GroupLead) or not self._undoes(each, failed.candidate)]

    def other_way(self, fix: Candidate) -> Lead | None:
        leads = [each for each in self._diagnoses[frozenset()].leads if isinstance(each, Lead)]
        return other_way(fix.asked, leads, Timeline(self._diagnoser.releases, self._environment.versions))

    def _undoes(self, lead: Lead, candidate: Candidate) -> bool:
        before, now = self._environment.versions.get(lead.package), candidate.asked.get(lead.package)
        return bool(before and now and (Version(before) < Version(now)) == (Version(lead.releases[0]) < Version(now)))

    def _diagnose(self, failed: Trial) -> Diagnosis:
        key = frozenset(failed.candidate.changes.items())
        if key not in self._diagnoses:
            (run,) = self._trials.run([failed.candidate])
            self._diagnoses[key] = self._diagnoser.diagnose(run, failed.candidate.changes)
        return self._diagnoses[key]

    @property
    def _runs_left(self) -> int:
        return self._max_runs - self._trials.runs

    def _search(self, repair: Repair) -> None:
        while True:
            to_confirm = max(len(self._smallest(repair.passing)), 1)
            candidates = repair.next_candidates(min(self._trials.width, self._runs_left - to_confirm))
            if not candidates:
                return
            runs = self._trials.run(candidates)
            self._troubles += [run.trouble for run in runs if run.trouble]
            repair.record([_trial(*pair) for pair in zip(candidates, runs, strict=True)])
            if len(self._troubles) >= _MAX_UNKNOWN and not repair.passing:
                raise Unavailable(self._troubles[-1])

    def _conclude(self, repair: Repair, diagnosis: Diagnosis) -> FixReport:
        best = self._smallest(repair.passing)[: max(self._runs_left, 0)]
        again = [Candidate(each.asked, each.changes, "confirming in a fresh environment") for each in best]
        runs = self._trials.run(again, again=True)
        if confirmed := [each for each, run in zip(best, runs, strict=True) if run.passed]:
            return self._report("fixed", diagnosis.cause or self._cause(confirmed[0]), confirmed)
        if trouble := next((run.trouble for run in runs if run.trouble), None):
            raise Unavailable(trouble)
        if best:
            return self._report("not-versions", "The command is flaky: other versions passed once, and then failed.")
        if self._troubles:
            raise Unavailable(self._troubles[-1])
        if later := next((each.not_versions for each in self._diagnoses.values() if each.not_versions), None):
            return self._report("not-found", f"Other versions get past this error, but not to the end. {later}")
        limit = " within --max-runs" if self._runs_left <= 1 else ""
        return self._report("not-found", f"{diagnosis.cause} No change that was tried{limit} makes it pass.".strip())

    def _smallest(self, passing: Iterable[Trial]) -> list[Candidate]:
        """The fewest packages and then the nearest releases; and the same again, in the other direction."""
        ranked = sorted(
            (each.candidate for each in passing), key=lambda each: (len(each.changes), self._distance(each))
        )
        by_direction: dict[bool, Candidate] = {}
        for candidate in ranked:
            is_superset = any(each.asked.keys() < candidate.asked.keys() for each in by_direction.values())
            if not is_superset:
                by_direction.setdefault(self._goes_back(candidate), candidate)
        return list(by_direction.values())

    def _goes_back(self, candidate: Candidate) -> bool:
        versions = self._environment.versions
        return any(Version(version) < Version(versions.get(name, "0")) for name, version in candidate.asked.items())

    def _distance(self, candidate: Candidate) -> int:
        """The releases between the installed ones and those asked for. A new package counts from its newest."""
        total = 0
        for name, version in candidate.asked.items():
            releases = self._diagnoser.releases.of(name)
            low, high = sorted(map(Version, (version, self._environment.versions.get(name, releases[-1]))))
            total += sum(low < Version(each) <= high for each in releases)
        return total

    def _cause(self, fix: Candidate) -> str:
        versions = self._environment.versions
        culprits = " with ".join(f"{name} {versions[name]}" for name in fix.asked if name in versions)
        if len(fix.asked) > 1 or not culprits:
            return f"The command needs other versions of {' and '.join(fix.asked)}."
        return (
            f"{culprits} is too {'new' if self._goes_back(fix) else 'old'} for the command or for your other packages."
        )

    def _fix(self, candidate: Candidate) -> Fix:
        changes = {name: version for name, version in candidate.asked.items() if name in candidate.changes}
        return describe_fix(changes | candidate.changes, self._environment, self._python)

    def _report(self, status: FixStatus, reason: str, fixes: Iterable[Candidate] = ()) -> FixReport:
        described = [self._fix(each) for each in fixes]
        return FixReport(status=status, runs=self._trials.runs, fixes=described, error=self._error, reason=reason)


def _trial(candidate: Candidate, run: CommandRun) -> Trial:
    if run.passed or run.trouble:
        return Trial(candidate=candidate, passed=run.passed, unknown=bool(run.trouble))
    failure = read_failure(run)
    return Trial(candidate=candidate, passed=False, signature=failure.signature, position=failure.position)
