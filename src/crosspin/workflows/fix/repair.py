"""The search for a change of versions that makes a command pass.

Each lead is followed by a generator, which yields the trial that it wants next. The lowest ranks go first.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from crosspin.search.protocol import Candidate, Versions
from crosspin.workflows.fix.leads import (
    LAST_RANK,
    MAX_DEPTH,
    MISS,
    UNLIKELY,
    AnyLead,
    Direction,
    Evidence,
    GroupLead,
    LaterLeads,
    Lead,
    Rank,
    Trial,
)
from crosspin.workflows.fix.shrinking import Proposal, Steps, candidate_of, is_unchanged, narrow, nearest, shrink

_RUNS_FOR_OTHER_FIXES = 6  # once there is one, apart from those that make it smaller
_NEIGHBOURS = 4  # releases to look at beside a guess that does not resolve


@dataclass(eq=False)
class _Thread:
    steps: Steps[None]
    rank: int
    order: tuple[int, ...] = ()
    offers_another: bool = False  # it has found a fix, or looks for one in the other direction
    proposal: Proposal | None = None  # None until it is started, since that takes a resolution


class Repair:
    """Call `next_candidates`, run them, and give the trials to `record`, until there are none."""

    def __init__(self, failed: Trial, evidence: Evidence) -> None:
        self.passing: list[Trial] = []
        self.wants_others = False  # fixes beside the smallest
        self.runs_in_vain = 0  # since the last that got further
        self._failed, self._evidence = failed, evidence
        self._threads: list[_Thread] = []
        self._waiting: list[_Thread] = []
        self._numbers = itertools.count()
        self._seen = {(failed.signature, failed.position)}
        self._furthest = failed.position
        self._best: tuple[Trial, _Thread] | None = None  # the fix with the fewest packages, and who found it
        self._has_turned = False
        self._runs_for_others = 0
        self._add(evidence.leads(failed), failed, 0, depth=0)

    def next_candidates(self, most: int) -> list[Candidate]:
        """Give more than one only if they have one rank, since a run that was not needed still costs time."""
        self._waiting = []
        while len(self._waiting) < most and (thread := self._likeliest() or self._turn()):
            if self._waiting and thread.rank > self._waiting[0].rank:
                break
            if thread.proposal is None:
                self._advance(thread, None)
            else:
                self._waiting.append(thread)
        return [thread.proposal.candidate for thread in self._waiting if thread.proposal]

    def record(self, trials: Sequence[Trial]) -> None:
        for thread, trial in zip(self._waiting, trials, strict=False):
            if self._best and thread is not self._best[1]:
                self._runs_for_others += 1
            self.runs_in_vain = 0 if trial.position > self._furthest else self.runs_in_vain + 1
            self._furthest = max(self._furthest, trial.position)
            if trial.passed:
                self.passing.append(trial)
                if not self._best or thread is self._best[1] or _size(trial) < _size(self._best[0]):
                    self._best = trial, thread
                thread.offers_another = True
            self._advance(thread, trial)

    def _likeliest(self) -> _Thread | None:
        """Of equal ranks, one whose candidate is known goes first, then one from a later error, then the first."""
        wanted = [thread for thread in self._threads if thread not in self._waiting and self._is_worthwhile(thread)]
        return min(wanted, key=lambda thread: (thread.rank, thread.proposal is None, thread.order), default=None)

    def _is_worthwhile(self, thread: _Thread) -> bool:
        """Once there is a fix: making it smaller, a likely one with fewer packages, or another if it is wanted."""
        if not self._best or thread is self._best[1]:
            return thread.rank <= LAST_RANK
        if self._runs_for_others >= _RUNS_FOR_OTHER_FIXES:
            return False
        size = len(thread.proposal.candidate.changes) if thread.proposal else 1
        if size < _size(self._best[0]) and thread.rank <= (Rank.USED if self.wants_others else Rank.SHOWN):
            return True
        return self.wants_others and thread.offers_another

    def _turn(self) -> _Thread | None:
        """The other direction comes last, since the finished fix shows where to look."""
        if self._waiting or self._has_turned or not (self._best and self.wants_others):
            return None
        self._has_turned, fix = True, self._best[0].candidate
        has_other = any(trial.candidate.asked.keys().isdisjoint(fix.asked) for trial in self.passing)
        if has_other or not (lead := self._evidence.other_way(fix)):
            return None
        self._threads.append(_Thread(self._along(lead, self._failed, MAX_DEPTH), lead.rank, offers_another=True))
        return self._likeliest()

    def _advance(self, thread: _Thread, trial: Trial | None) -> None:
        try:
            thread.proposal = thread.steps.send(trial) if trial else next(thread.steps)
            thread.rank = thread.proposal.rank
        except StopIteration:
            self._threads.remove(thread)

    def _add(
        self, leads: Iterable[AnyLead | None], failed: Trial, penalty: int, depth: int, order: tuple[int, ...] = ()
    ) -> None:
        """`order` is that of the lead whose place these take."""
        for lead in (replace(lead, rank=lead.rank + penalty) for lead in leads if lead):
            own = (*order, next(self._numbers))
            if isinstance(lead, LaterLeads):
                steps = self._later(lead, failed, penalty, depth, own)
            elif isinstance(lead, GroupLead):
                steps = self._together(lead, failed, depth)
            else:
                steps = self._along(lead, failed, depth)
            self._threads.append(_Thread(steps, lead.rank, own))

    def _later(self, later: LaterLeads, failed: Trial, penalty: int, depth: int, order: tuple[int, ...]) -> Steps[None]:
        self._add(later.leads(), failed, penalty, depth, order)
        yield from ()

    def _follow(self, trial: Trial, failed: Trial, rank: int, depth: int) -> None:
        """Take up the leads from a new error. One further on is the best sign there is; any other may be a detour."""
        if (trial.signature, trial.position) not in self._seen and depth < MAX_DEPTH:
            self._seen.add((trial.signature, trial.position))
            penalty = 0 if trial.position > failed.position else min(rank, MISS)
            penalty += UNLIKELY if trial.position < failed.position else 0
            self.runs_in_vain = 0 if rank <= Rank.NAMED and penalty <= MISS else self.runs_in_vain
            later = LaterLeads(Rank.SHOWN, lambda: self._evidence.leads(trial))
            self._add([later], trial, penalty, depth + 1, order=(-depth - 1,))

    def _candidate(self, asked: Versions, why: str) -> Candidate | None:
        """None too if it only makes the resolver move the packages of a fix that is known."""
        candidate = candidate_of(self._evidence, asked, why)
        others = (trial.candidate for trial in self.passing if trial.candidate.asked.keys().isdisjoint(asked))
        return None if candidate and any(fix.changes.keys() < candidate.changes.keys() for fix in others) else candidate

    def _at(self, lead: Lead, base: Versions, why: str, release: str, *, dated: bool = False) -> Candidate | None:
        asked = base | {lead.package: release}
        return self._candidate(self._evidence.of_its_time(asked, lead.package) if dated else asked, why)

    def _along(self, lead: Lead, failed: Trial, depth: int) -> Steps[None]:
        """Go out along a package's releases until the error changes, and then back to the nearest that changes it."""
        base, low, rank, dated = failed.candidate.asked, lead.ruled_out - 1, lead.rank, False
        for guess in lead.guesses:
            around = sorted(range(low + 1, len(lead.releases)), key=lambda point: abs(point - guess))[:_NEIGHBOURS]
            at = functools.partial(self._at, lead, base, lead.why, dated=dated)
            options = ((point, at(lead.releases[point])) for point in around if guess > low)
            point, candidate = next(((point, option) for point, option in options if option), (guess, None))
            if candidate is None:
                continue
            trial = yield Proposal(candidate, rank + self._evidence.penalty(candidate, failed.candidate))
            # An old release often takes a module for granted, such as pkg_resources. The next guesses will too.
            is_in_the_way = (
                trial.lacks_a_module and trial.position <= failed.position and not is_unchanged(trial, failed)
            )
            more = self._evidence.addition(trial) if is_in_the_way else {}
            if more and (again := self._at(lead, base | more, "with what it lacks", lead.releases[point], dated=dated)):
                base, trial = base | more, (yield Proposal(again, rank))
            if not dated and (again := self._with_its_dependencies(lead, trial, failed)):
                dated, trial = True, (yield Proposal(again, rank))
            rank += MISS
            if trial.unknown or is_unchanged(trial, failed):
                low = low if trial.unknown else point
                continue
            if not trial.passed and trial.position >= failed.position:
                self._follow(trial, failed, lead.rank, depth)
            rank += 0 if trial.passed else MISS  # a release between may still work
            at = functools.partial(self._at, lead, base, "is there a nearer release that does the same?", dated=dated)
            point, trial = yield from nearest(lead, (low, point), trial, at, failed, rank)
            if trial.passed:
                yield from self._finish(trial, lead, base, dated=dated)
                return
            self._follow(trial, failed, lead.rank, depth)
            low = max(point, guess)

    def _with_its_dependencies(self, lead: Lead, trial: Trial, failed: Trial) -> Candidate | None:
        """An old release that now fails at its import may only be at odds with today's releases of what it needs."""
        is_new_error = not (trial.passed or trial.unknown or is_unchanged(trial, failed))
        is_older = lead.direction is Direction.BACK
        if not (is_older and is_new_error and trial.in_import and trial.position <= failed.position):
            return None
        asked = self._evidence.of_its_time(trial.candidate.asked, lead.package)
        candidate = self._candidate(asked, "with its dependencies as they were then")
        return candidate if candidate and candidate.changes != trial.candidate.changes else None

    def _finish(self, best: Trial, lead: Lead, base: Versions, *, dated: bool) -> Steps[None]:
        if dated:
            alone = self._at(lead, base, "does it need them?", best.candidate.asked[lead.package])
            if alone and (trial := (yield Proposal(alone))).passed:
                best = trial
            elif alone and not trial.unknown:
                best = yield from narrow(self._evidence, best, trial)
        yield from self._shrink(best, lead.package)

    def _shrink(self, best: Trial, settled: str = "") -> Steps[None]:
        """A change that was built on a whole group's has too many packages to leave out one by one."""
        if len(best.candidate.asked) > MAX_DEPTH:
            best = yield from narrow(self._evidence, best, self._failed)
        yield from shrink(self._evidence, best, settled)

    def _together(self, lead: GroupLead, failed: Trial, depth: int) -> Steps[None]:
        versions = lead.versions()
        candidate = self._candidate(failed.candidate.asked | versions, lead.why) if versions else None
        if candidate is None:
            return
        trial = yield Proposal(candidate, lead.rank)
        if trial.passed:
            best = (yield from narrow(self._evidence, trial, failed)) if lead.has_needless else trial
            yield from self._shrink(best) if failed.candidate.asked else shrink(self._evidence, best)
        elif not trial.unknown:
            self._follow(trial, failed, lead.rank, depth)


def _size(trial: Trial) -> int:
    return len(trial.candidate.changes)
