"""The search for a fix in one environment: run the command as it is, then what the evidence suggests, and confirm."""

import time
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from crosspin.engine.environments.damage import doubtful_packages
from crosspin.errors import BadInput, Unavailable
from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, outcome_key
from crosspin.search.driver import Driver
from crosspin.search.protocol import Candidate, Search, Versions
from crosspin.specs.model import Watch
from crosspin.utils.progress import if_slow
from crosspin.utils.text import listing
from crosspin.workflows.fix.diagnosis.leads import Diagnoser
from crosspin.workflows.fix.diagnosis.mistakes import proof_against_versions
from crosspin.workflows.fix.diagnosis.suspects import Suspect, suspects
from crosspin.workflows.fix.evidence import AS_IT_IS, Findings
from crosspin.workflows.fix.leads import PythonLead, Rank
from crosspin.workflows.fix.repair import Repair
from crosspin.workflows.fix.report import FixStatus
from crosspin.workflows.fix.runs import Runs, did_not_start, seconds_of, server_answer, trial_of
from crosspin.workflows.trials import Trials, describe_candidate

CHEAP_RUN_SECONDS, _SECONDS_FOR_OTHERS = 2, 8  # without --all, other fixes are looked for only within these
_MAX_UNKNOWN = 3  # runs that the machine spoilt, before the search gives up
_IN_VAIN, _IN_VAIN_BEFORE_PYTHON = 25, 8  # runs that get no further, before another Python has its turn
_SIGNS_OF_DAMAGE = ("SyntaxError", "IndentationError", "EOFError", "ModuleNotFoundError")
_FLAKY = "The command is flaky: run again on the same versions, it passed."


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    start: str = "your versions"  # what the environment is, for the progress
    original: CellResult | None = None  # the run that failed, if that was in another environment
    only_as_it_is: bool = False
    wants_all: bool = False
    has_other_pythons: bool = False  # so the search must leave some runs
    breaks: Callable[[Versions], list[str]] = lambda changes: []
    confirmed: Callable[[Candidate], None] = lambda fix: None  # is told of the first fix, if the search goes on


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: FixStatus
    reason: str
    first: CellResult | None = None  # the run of the environment as it is
    fixes: list[Candidate] = field(default_factory=list)  # the smallest first
    unconfirmed: list[Candidate] = field(default_factory=list)
    reinstall: Versions = field(default_factory=dict)  # what mends a damaged environment
    server: str = ""  # how it answered, if it passed as one
    pythons: list[PythonLead] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    is_final: bool = False  # what stands in the way looks like the user's own mistake
    interrupted: bool = False

    @property
    def error(self) -> str:
        return str(failure_of(self.first)) if self.first and self.first.status not in ("pass", "unknown") else ""


class FixSearch:
    def __init__(self, trials: Trials, diagnoser: Diagnoser, driver: Driver, options: SearchOptions) -> None:
        self._trials, self._diagnoser, self._driver, self._options = trials, diagnoser, driver, options
        self.findings = Findings(trials, diagnoser, options.breaks)
        self._first: CellResult | None = None
        self._passing: list[Candidate] = []
        self._confirmed: list[Candidate] = []
        self._checked: set[str] = set()  # for damage
        self._troubles: list[str] = []

    def search(self) -> Search[Candidate, Outcome]:
        start, original = replace(AS_IT_IS, why=self._options.start), self._options.original
        root = self._trials.bench.root
        (first,) = yield from Runs(original, root).run([start]) if original else _alone(start)
        self._first = first
        self.findings.add(start, first)
        if first.status == "pass":
            return (yield from self._passes(start))
        if first.has_unknown or not (first.ran or first.status == "conflict"):
            return self._outcome("unknown", failure_of(first).text)
        if self._options.only_as_it_is:
            return self._outcome("not-found", "")
        self._runs = Runs(first, root)
        if ended := (yield from self._look_closer(first)):
            return ended
        with self._choosing():
            repair = Repair(trial_of(start, first), self.findings)
        yield from self._follow(repair, self._may_go_on)
        if self._runs.set_aside and not self._passing and not self._runs.is_patient:
            self._runs.is_patient = True
            yield from self._try([self._runs.again(self._runs.set_aside[0], "with all the time that it needs")])
        if not self._passing:
            return (yield from self._damage(self._suspected(Rank.LOADED))) or self._nothing_found()
        return (yield from self._conclude(repair))

    def so_far(self, reason: str, *, interrupted: bool = False) -> Outcome:
        """Say what is known, of a search that was cut short."""
        if self._confirmed:
            return replace(self._fixed(), interrupted=interrupted)
        return replace(
            self._outcome("unknown", reason), unconfirmed=self._smallest(self._passing), interrupted=interrupted
        )

    def _passes(self, start: Candidate) -> Search[Candidate, Outcome]:
        """Here the environment itself may be the fix, and then it must pass again."""
        if self._options.original:
            self._runs = Runs(self._options.original, self._trials.bench.root)
            if doubt := (yield from self._confirm(start, with_original=False)):
                return doubt
        return replace(
            self._outcome("passes", "The command passes as it is."),
            server=server_answer(self.findings.result_of(start)),
        )

    def _look_closer(self, first: CellResult) -> Search[Candidate, Outcome | None]:
        """End the search here if the environment is damaged, the command is flaky, or the mistake is the user's."""
        failure = failure_of(first)
        may_be_damaged = did_not_start(first) or failure.kind in _SIGNS_OF_DAMAGE or "marshal" in failure.message
        if may_be_damaged and (damage := (yield from self._damage(self._suspected(Rank.USED)))):
            return damage
        if did_not_start(first):
            raise BadInput(str(failure))
        if why := proof_against_versions(self.findings.case(AS_IT_IS)):
            return self._outcome("not-versions", why)
        if self._runs.may_be_flaky and first.status != "timeout" and self._driver.runs_left > 0:
            why = "does it fail the same way, and what does it call?"
            (second,) = yield [replace(AS_IT_IS, why=why, afresh=True, attempt=1, watch=Watch(calls=True))]
            if second.status == "pass":
                return self._outcome("not-versions", _FLAKY)
            if outcome_key(second) == outcome_key(first):
                self.findings.add(AS_IT_IS, second)
        return None

    def _may_go_on(self, repair: Repair) -> bool:
        if not self._passing and self._is_at_a_dead_end():
            return False
        if self._passing or not self._options.has_other_pythons:
            return True
        needs_python = any(each.pythons and not each.additions for each in self.findings.diagnoses.values())
        return repair.runs_in_vain < (_IN_VAIN_BEFORE_PYTHON if needs_python else _IN_VAIN)

    def _is_at_a_dead_end(self) -> bool:
        """Tell whether some change got to a later error for which there is nothing to try."""
        _, *later = self.findings.diagnoses.values()
        return any(diagnosis.is_final for diagnosis in later)

    def _follow(self, repair: Repair, may_go_on: Callable[[Repair], bool]) -> Search[Candidate, None]:
        while may_go_on(repair):
            to_confirm = min(2 * self._runs.rounds, max(self._driver.max_runs // 3, 2))
            width = 1 if self._driver.is_crowded else self._trials.width
            with self._choosing():
                candidates = repair.next_candidates(int(min(width, self._driver.runs_left - to_confirm)))
            if not candidates:
                return
            results = yield from self._try(candidates)
            with self._choosing():
                repair.record(list(map(trial_of, candidates, results)))
            if len(self._troubles) >= _MAX_UNKNOWN and not self._passing:
                raise Unavailable(self._troubles[-1])

    def _choosing(self) -> AbstractContextManager[None]:
        return if_slow(self._trials.bench.progress, "Reading the index, to choose the next change")

    def _try(self, candidates: list[Candidate]) -> Search[Candidate, list[CellResult]]:
        results = yield from self._runs.run(candidates)
        for candidate, result in zip(candidates, results, strict=True):
            self.findings.add(candidate, result)
            self._passing += [candidate] if result.status == "pass" else []
            self._troubles += [failure_of(result).text] if result.has_unknown else []
        return results

    def _conclude(self, repair: Repair) -> Search[Candidate, Outcome]:
        best = min(self._passing, key=self.findings.size)
        if damage := (yield from self._damage([*best.asked, *self._suspected(Rank.NAMED)])):
            return damage
        if doubt := (yield from self._confirm(best, with_original=True)):
            return doubt
        self._confirmed.append(best)
        is_cheap = seconds_of(self.findings.result_of(best)) < CHEAP_RUN_SECONDS
        if self._options.wants_all or is_cheap:
            self._options.confirmed(best)
            repair.wants_others, end = True, time.monotonic() + _SECONDS_FOR_OTHERS
            yield from self._follow(repair, lambda _: self._options.wants_all or time.monotonic() < end)
            for other in (fix for fix in self._smallest(self._passing) if fix.changes != best.changes):
                if not (yield from self._confirm(other, with_original=False)):
                    self._confirmed.append(other)
        return self._fixed()

    def _confirm(self, fix: Candidate, *, with_original: bool) -> Search[Candidate, Outcome | None]:
        """Run a fix again, beside the versions that fail. Give the outcome that follows if either changes its mind."""
        each = 1 + with_original
        rounds = int(min(self._runs.rounds, self._driver.runs_left // each))
        doubt = replace(
            self._outcome("not-found", "A change passed once, but no run was left to confirm it."), unconfirmed=[fix]
        )
        for _ in range(rounds):
            pair = [self._runs.again(fix, "confirming it"), self._runs.again(AS_IT_IS, "does it still fail?")]
            passed, *original = results = yield from self._runs.run(pair[:each])
            for result in (result for result in results if result.has_unknown):
                raise Unavailable(failure_of(result).text)
            if any(result.status == "pass" for result in original):
                return self._outcome("not-versions", _FLAKY)
            if passed.status != "pass":
                return replace(doubt, reason="The command is flaky: on other versions it passed, and then it failed.")
        return None if rounds else doubt

    def _suspected(self, rank: Rank) -> list[str]:
        """Name the packages that the failure points at, and those that brought the command's program."""
        found, words = suspects(self.findings.case(AS_IT_IS), self._diagnoser.uses), self._diagnoser.command
        program = self._trials.environment.owners_of_program(words[0].rpartition("/")[2]) if words else []
        return [*program, *(suspect.package for suspect in found if suspect.rank <= rank)]

    def _damage(self, packages: Collection[str]) -> Search[Candidate, Outcome | None]:
        """Report damage, if the check passes once the doubtful ones of these packages are installed again."""
        environment, case = self._trials.environment, self.findings.case(AS_IT_IS)
        new = [name for name in dict.fromkeys(packages) if name not in self._checked]
        self._checked.update(new)
        doubtful = (name for name in doubtful_packages(environment, case.failure, new) if not case.owners.rivals(name))
        versions = environment.versions
        same = {
            name: versions[name]
            for name in doubtful
            if self._diagnoser.planner.releases.has_wheel(name, versions[name])
        }
        if not same or not self._diagnoser.command or self._driver.runs_left < 1:
            return None
        (result,) = yield from self._runs.run([Candidate(same, same, "the same release, installed again")])
        reason = "The environment is damaged: with the same versions installed again, the command passes."
        return replace(self._outcome("not-versions", reason), reinstall=same) if result.status == "pass" else None

    def _smallest(self, passing: Iterable[Candidate]) -> list[Candidate]:
        """Choose the smallest fix; and the same again, in the other direction."""
        by_direction: dict[bool, Candidate] = {}
        for candidate in sorted(passing, key=self.findings.size):
            if not any(chosen.asked.keys() < candidate.asked.keys() for chosen in by_direction.values()):
                by_direction.setdefault(self.findings.goes_back(candidate), candidate)
        return list(by_direction.values())

    def _fixed(self) -> Outcome:
        fixes = self._smallest(self._confirmed)
        server = server_answer(self.findings.result_of(fixes[0]))
        return replace(self._outcome("fixed", self.findings.cause(fixes[0])), fixes=fixes, server=server)

    def _nothing_found(self) -> Outcome:
        if self._troubles:
            raise Unavailable(self._troubles[-1])
        diagnoses = list(self.findings.diagnoses.values())
        varied = list(dict.fromkeys(name for fix in self.findings.tried if len(fix.asked) == 1 for name in fix.asked))
        left = [suspect.package for suspect in diagnoses[0].suspects if suspect.package not in varied]
        later = next((each.not_versions or each.remark for each in diagnoses[1:] if each.is_final), "")
        sentences = [
            f"Other versions get past this error, but not to the end. {later}" if later else diagnoses[0].remark,
            "" if later else self._furthest(),
            f"No change of {listing(varied)} that was tried makes it pass." if varied else "",
            f"Not tried one by one: other releases of {listing(left)}." if left else "",
            "The search stopped at --max-runs." if self._driver.runs_left <= 2 * self._runs.rounds else "",
        ]
        outcome = self._outcome("not-found", " ".join(filter(None, sentences)))
        pythons = [lead for diagnosis in diagnoses for lead in diagnosis.pythons]
        return replace(
            outcome, pythons=pythons, suspects=diagnoses[0].suspects, is_final=bool(later or diagnoses[0].remark)
        )

    def _furthest(self) -> str:
        """Say where the user's code fails next, if some change got it further."""
        failures = {describe_candidate(fix): failure_of(self.findings.result_of(fix)) for fix in self.findings.tried}
        name = max(failures, key=lambda name: failures[name].position)
        return "" if name == next(iter(failures)) else f"With {name} it gets further, to: {failures[name]}."

    def _outcome(self, status: FixStatus, reason: str) -> Outcome:
        return Outcome(status=status, reason=reason, first=self._first)


def _alone(candidate: Candidate) -> Search[Candidate, list[CellResult]]:
    return list((yield [candidate]))
