"""The search for a fix: run the command as it is, then what the evidence suggests, and confirm what passes."""

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from crosspin.engine.environments.damage import doubtful_packages
from crosspin.engine.judge.command import NOT_STARTED
from crosspin.errors import BadInput, Unavailable
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, held_to
from crosspin.search.driver import Driver
from crosspin.search.protocol import Candidate, Search, Versions
from crosspin.workflows.fix.diagnosis.by_date import other_way
from crosspin.workflows.fix.diagnosis.leads import Diagnoser, Diagnosis
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.leads import GroupLead, Lead, Trial
from crosspin.workflows.fix.repair import Repair
from crosspin.workflows.fix.report import Fix, FixReport, FixStatus, describe_fix, reinstall_command
from crosspin.workflows.trials import Trials

_MAX_UNKNOWN = 3  # runs that the machine spoilt, before the search gives up


class FixSearch:
    """Searches for the smallest changes with which a check passes. `Repair` asks it for the evidence."""

    def __init__(
        self, trials: Trials, diagnoser: Diagnoser, driver: Driver, python: str | None, start: str = "your versions"
    ) -> None:
        """`python` is the user's `--python`, and `start` says what the environment is, in the progress."""
        self._environment, self._diagnoser, self._driver = trials.environment, diagnoser, driver
        self._width, self._python, self._start = trials.width, python, Candidate({}, {}, start)
        self._resolved = functools.cache(lambda asked: diagnoser.planner.changes(dict(asked)))
        self._results: dict[frozenset[tuple[str, str]], CellResult] = {}
        self._diagnoses: dict[frozenset[tuple[str, str]], Diagnosis] = {}
        self._repair: Repair | None = None
        self._checked: set[str] = set()  # for damage
        self._error = ""
        self._troubles: list[str] = []

    def search(self) -> Search[Candidate, FixReport]:
        (first,) = yield [self._start]
        self._results[frozenset()] = first
        if first.status == "pass":
            return self._report("passes", "The command passes as it is.")
        if first.has_unknown or not (first.ran or first.status == "conflict"):
            return self._report("unknown", str(failure_of(first).text))
        self._error = str(failure_of(first))
        failed = _trial(self._start, first)
        if damage := (yield from self._damage(self._diagnoser.involved(first))):
            return damage
        if _did_not_start(first):
            raise BadInput(self._error)
        diagnosis = self._diagnose(failed)
        if diagnosis.may_be_flaky and self._driver.runs_left > 0:
            (second,) = yield [Candidate({}, {}, "does it fail the same way each time?", afresh=True)]
            if second.status == "pass":
                return self._report("not-versions", "The command is flaky: run again on the same versions, it passed.")
        if diagnosis.not_versions:
            return self._report("not-versions", diagnosis.not_versions)
        self._repair = Repair(failed, self)
        yield from self._follow(self._repair)
        return (yield from self._conclude(self._repair, diagnosis))

    def so_far(self, reason: str, *, interrupted: bool = False) -> FixReport:
        passing = self._smallest(self._repair.passing) if self._repair else []
        unconfirmed = [self._fix(candidate) for candidate in passing]
        return replace(self._report("unknown", reason), unconfirmed=unconfirmed, interrupted=interrupted)

    def result_with(self, changes: Versions) -> CellResult:
        return self._results[frozenset(changes.items())]

    def resolve(self, asked: Versions) -> Versions | None:
        return self._resolved(tuple(asked.items()))

    def leads(self, failed: Trial) -> list[Lead | GroupLead]:
        """List the leads from a failure. A package that has been moved one way is not moved back."""
        leads = self._diagnose(failed).leads
        return [lead for lead in leads if isinstance(lead, GroupLead) or not self._undoes(lead, failed.candidate)]

    def other_way(self, fix: Candidate) -> Lead | None:
        leads = [lead for lead in self._diagnoses[frozenset()].leads if isinstance(lead, Lead)]
        return other_way(fix.asked, leads, Timeline(self._diagnoser.releases, self._environment.versions))

    def _undoes(self, lead: Lead, candidate: Candidate) -> bool:
        before, now = self._environment.versions.get(lead.package), candidate.asked.get(lead.package)
        return bool(before and now and (Version(before) < Version(now)) == (Version(lead.releases[0]) < Version(now)))

    def _diagnose(self, failed: Trial) -> Diagnosis:
        key = frozenset(failed.candidate.changes.items())
        if key not in self._diagnoses:
            self._diagnoses[key] = self._diagnoser.diagnose(self._results[key], failed.candidate.changes)
        return self._diagnoses[key]

    def _try(self, candidates: Sequence[Candidate]) -> Search[Candidate, list[CellResult]]:
        """Run candidates. One that skips a test which ran on the user's own versions does not pass."""
        return [held_to(self.result_with({}), result) for result in (yield candidates)]

    def _damage(self, packages: Collection[str]) -> Search[Candidate, FixReport | None]:
        """Report damage, if the check passes once the doubtful ones of these packages are installed again."""
        new, versions = [name for name in packages if name not in self._checked], self._environment.versions
        self._checked.update(new)
        doubtful = doubtful_packages(self._environment, failure_of(self.result_with({})), new)
        same = {name: versions[name] for name in doubtful if versions[name] in self._diagnoser.releases.of(name)}
        if not same or not self._diagnoser.command or self._driver.runs_left < 1:
            return None
        (result,) = yield from self._try([Candidate(same, same, "the same release, installed again")])
        if result.status != "pass":
            return None
        command = reinstall_command(same, self._environment, self._python)
        reason = (
            f"The environment is damaged: with the same versions installed again, the command passes. Run: {command}"
        )
        return self._report("not-versions", reason)

    def _follow(self, repair: Repair) -> Search[Candidate, None]:
        while True:
            to_confirm = max(len(self._smallest(repair.passing)), 1)
            width = 1 if self._driver.is_crowded else self._width
            candidates = repair.next_candidates(int(min(width, self._driver.runs_left - to_confirm)))
            if not candidates:
                return
            tried = list(zip(candidates, (yield from self._try(candidates)), strict=True))
            self._results |= {frozenset(candidate.changes.items()): result for candidate, result in tried}
            self._troubles += [failure_of(result).text for _, result in tried if result.has_unknown]
            repair.record([_trial(candidate, result) for candidate, result in tried])
            if len(self._troubles) >= _MAX_UNKNOWN and not repair.passing:
                raise Unavailable(self._troubles[-1])

    def _conclude(self, repair: Repair, diagnosis: Diagnosis) -> Search[Candidate, FixReport]:
        best = self._smallest(repair.passing)[: int(max(self._driver.runs_left, 0))]
        results = yield from self._try([replace(fix, why="confirming it", afresh=True) for fix in best])
        if confirmed := [fix for fix, result in zip(best, results, strict=True) if result.status == "pass"]:
            damage = yield from self._damage(confirmed[0].changes)
            return damage or self._report("fixed", diagnosis.cause or self._cause(confirmed[0]), confirmed)
        if trouble := next((failure_of(result).text for result in results if result.has_unknown), None):
            raise Unavailable(trouble)
        if best:
            return self._report("not-versions", "The command is flaky: other versions passed once, and then failed.")
        if self._troubles:
            raise Unavailable(self._troubles[-1])
        if later := next((found.not_versions for found in self._diagnoses.values() if found.not_versions), None):
            return self._report("not-found", f"Other versions get past this error, but not to the end. {later}")
        limit = " within --max-runs" if self._driver.runs_left <= 1 else ""
        return self._report("not-found", f"{diagnosis.cause} No change that was tried{limit} makes it pass.".strip())

    def _smallest(self, passing: Iterable[Trial]) -> list[Candidate]:
        """Choose the fewest packages and then the nearest releases; and the same again, in the other direction."""
        ranked = sorted((trial.candidate for trial in passing), key=lambda fix: (len(fix.changes), self._distance(fix)))
        by_direction: dict[bool, Candidate] = {}
        for candidate in ranked:
            if not any(chosen.asked.keys() < candidate.asked.keys() for chosen in by_direction.values()):
                by_direction.setdefault(self._goes_back(candidate), candidate)
        return list(by_direction.values())

    def _goes_back(self, candidate: Candidate) -> bool:
        versions = self._environment.versions
        return any(Version(version) < Version(versions.get(name, "0")) for name, version in candidate.asked.items())

    def _distance(self, candidate: Candidate) -> int:
        """Count the releases between the installed ones and those asked for. A new package counts from its newest."""
        total = 0
        for name, version in candidate.asked.items():
            releases = self._diagnoser.releases.of(name)
            low, high = sorted(map(Version, (version, self._environment.versions.get(name, releases[-1]))))
            total += sum(low < Version(release) <= high for release in releases)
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
        described = [self._fix(candidate) for candidate in fixes]
        return FixReport(status=status, runs=self._driver.runs, fixes=described, error=self._error, reason=reason)


def _did_not_start(result: CellResult) -> bool:
    return any(NOT_STARTED in probe.facts for probe in result.results)


def _trial(candidate: Candidate, result: CellResult) -> Trial:
    """Describe a result for `Repair`. A candidate that could not be installed or started is passed over."""
    is_skipped = result.has_unknown or _did_not_start(result) or (not result.ran and result.status != "conflict")
    if result.status == "pass" or is_skipped:
        return Trial(candidate=candidate, passed=not is_skipped, unknown=is_skipped)
    failure = failure_of(result)
    return Trial(candidate=candidate, passed=False, signature=error_signature(failure.text), position=failure.position)
