"""The search for the smallest change of versions that makes a command pass.

Each lead is followed by a generator, which yields the trial that it wants next. The likeliest proposals go first.
"""

import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from crosspin.search.bisection import Bisection
from crosspin.search.protocol import Candidate, Versions
from crosspin.workflows.fix.leads import Evidence, GroupLead, Lead, Trial

MAX_DEPTH = 4  # errors in a row, each met after getting past the one before
_LATER_GUESS = 0.4  # each guess on a lead that leaves the error as it was makes the next this much less likely
_SETBACK = 0.3  # the same, for a new error that comes earlier than the old one
_SIDE_BY_SIDE = 0.8  # a proposal runs beside the likeliest if it is at least this share as likely
_RUNS_FOR_OTHER_FIXES = 5  # once there is one, apart from those that make it smaller
_LEAST_FOR_FEWER_PACKAGES = 0.15
_NEIGHBOURS = 6  # releases to look at beside a guess that does not resolve
_LOOK_AHEAD = 25  # releases to look at, beyond a fix, for one that moves fewer packages


@dataclass(frozen=True)
class _Proposal:
    candidate: Candidate
    priority: float


_Steps = Generator[_Proposal, Trial, None]


@dataclass(eq=False)
class _Thread:
    steps: _Steps
    weight: float
    offers_another: bool = False  # it has found a fix, or looks for one in the other direction
    proposal: _Proposal | None = None  # None until it is started, since that takes a resolution

    @property
    def priority(self) -> float:
        return self.proposal.priority if self.proposal else self.weight


class Repair:
    """Call `next_candidates`, run them, and give the trials to `record`, until there are none."""

    def __init__(self, failed: Trial, evidence: Evidence) -> None:
        self.passing: list[Trial] = []
        self._failed, self._evidence = failed, evidence
        self._threads: list[_Thread] = []
        self._waiting: list[_Thread] = []
        self._seen = {failed.signature}
        self._best: tuple[Trial, _Thread] | None = None  # the fix with the fewest packages, and who found it
        self._has_turned = False
        self._runs_for_others = 0
        self._follow(failed, 1, depth=0)

    def next_candidates(self, most: int) -> list[Candidate]:
        """More than one only if the others are nearly as likely, since a run that was not needed still costs time."""
        self._waiting = []
        while len(self._waiting) < most and (thread := self._likeliest() or self._turn()):
            if self._waiting and thread.priority < self._waiting[0].priority * _SIDE_BY_SIDE:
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
            if trial.passed:
                self.passing.append(trial)
                if not self._best or thread is self._best[1] or _size(trial) < _size(self._best[0]):
                    self._best = trial, thread
                thread.offers_another = True
            self._advance(thread, trial)

    def _likeliest(self) -> _Thread | None:
        wanted = [each for each in self._threads if each not in self._waiting and self._is_worthwhile(each)]
        return max(wanted, key=lambda thread: thread.priority, default=None)

    def _is_worthwhile(self, thread: _Thread) -> bool:
        """Once there is a fix: making it smaller, one that moves fewer packages, or one in the other direction."""
        if not self._best or thread is self._best[1]:
            return True
        if self._runs_for_others >= _RUNS_FOR_OTHER_FIXES:
            return False
        size = len(thread.proposal.candidate.changes) if thread.proposal else 1
        return thread.offers_another or (size < _size(self._best[0]) and thread.priority >= _LEAST_FOR_FEWER_PACKAGES)

    def _turn(self) -> _Thread | None:
        """The other direction comes last, since the finished fix shows where to look."""
        if self._waiting or self._has_turned or not self._best:
            return None
        self._has_turned, fix = True, self._best[0].candidate
        has_other = any(each.candidate.asked.keys().isdisjoint(fix.asked) for each in self.passing)
        if has_other or not (lead := self._evidence.other_way(fix)):
            return None
        self._threads.append(_Thread(self._along(lead, self._failed, MAX_DEPTH), lead.weight, offers_another=True))
        return self._likeliest()

    def _advance(self, thread: _Thread, trial: Trial | None) -> None:
        try:
            thread.proposal = thread.steps.send(trial) if trial else next(thread.steps)
        except StopIteration:
            self._threads.remove(thread)

    def _follow(self, failed: Trial, weight: float, depth: int) -> None:
        for lead in self._evidence.leads(failed):
            if isinstance(lead, GroupLead):
                steps = self._together(replace(lead, weight=lead.weight * weight), failed)
            else:
                steps = self._along(replace(lead, weight=lead.weight * weight), failed, depth)
            self._threads.append(_Thread(steps, lead.weight * weight))

    def _candidate(self, asked: Versions, why: str) -> Candidate | None:
        """None too if it only makes the resolver move the packages of a fix that is known."""
        changes = self._evidence.resolve(asked)
        others = (each.candidate for each in self.passing if each.candidate.asked.keys().isdisjoint(asked))
        if not changes or any(each.changes.keys() < changes.keys() for each in others):
            return None
        return Candidate(asked, changes, why)

    def _at(self, lead: Lead, point: int, base: Versions, why: str) -> Candidate | None:
        return self._candidate(base | {lead.package: lead.releases[point]}, why)

    def _along(self, lead: Lead, failed: Trial, depth: int) -> _Steps:
        """Go out along a package's releases until the error changes, and then back to the nearest that changes it."""
        base, low, weight = failed.candidate.asked, lead.ruled_out - 1, lead.weight
        for guess in lead.guesses:
            around = sorted(range(low + 1, len(lead.releases)), key=lambda point: abs(point - guess))[:_NEIGHBOURS]
            options = ((point, self._at(lead, point, base, lead.why)) for point in around if guess > low)
            point, candidate = next(((point, each) for point, each in options if each), (guess, None))
            if candidate is None:
                continue
            moved = max(len(candidate.changes) - len(failed.candidate.changes), 1)
            trial = yield _Proposal(candidate, weight / moved**0.5)
            if trial.unknown or _is_unchanged(trial, failed):
                low, weight = low if trial.unknown else point, weight * _LATER_GUESS
                continue
            point, trial = yield from self._nearest(lead, failed, (low, point), trial)
            if trial.passed:
                yield from self._with_fewer_packages(lead, point, trial, base)
                yield from self._without_each(trial, base)
                return
            if trial.signature not in self._seen and depth < MAX_DEPTH:
                self._seen.add(trial.signature)
                self._follow(trial, _progress(trial, failed) * max(lead.weight, _LATER_GUESS), depth + 1)
            low, weight = max(point, guess), weight * _LATER_GUESS

    def _nearest(
        self, lead: Lead, failed: Trial, ends: tuple[int, int], best: Trial
    ) -> Generator[_Proposal, Trial, tuple[int, Trial]]:
        """The nearest release that passes or, while none has, that gets past the error."""
        guesses = [ends[1] - 1] if lead.exact else []
        search = Bisection(*ends, guesses, weights=_weights(lead))
        why = "is there a nearer release that does the same?"
        while (point := search.next_point()) is not None:
            candidate = self._at(lead, point, failed.candidate.asked, why)
            if candidate is None:
                search.skipped.append(point)
                continue
            priority = 1 if best.passed else lead.weight * _progress(best, failed)
            trial = yield _Proposal(candidate, priority)
            if trial.unknown:
                search.skipped.append(point)
            elif trial.passed or not (best.passed or _is_unchanged(trial, failed)):
                search.high, best = point, trial
            else:
                search.low = point
        return search.high, best

    def _with_fewer_packages(self, lead: Lead, point: int, best: Trial, base: Versions) -> _Steps:
        """The nearest release may pass only by forcing another package to move, where a later one needs no help."""
        forced = len(best.candidate.changes) - len(best.candidate.asked)
        beyond = range(point + 1, min(point + 1 + _LOOK_AHEAD, len(lead.releases))) if forced else ()
        options = (self._at(lead, each, base, "this release needs fewer packages moved") for each in beyond)
        smaller = (each for each in options if each and len(each.changes) < len(best.candidate.changes))
        for candidate in itertools.islice(smaller, 3):
            if (yield _Proposal(candidate, 1)).passed:
                return

    def _without_each(self, best: Trial, earlier: Versions) -> _Steps:
        """A later change may have made an earlier one needless."""
        for package in earlier:
            rest = {name: version for name, version in best.candidate.asked.items() if name != package}
            candidate = self._candidate(rest, f"is the change of {package} needed?") if rest else None
            if candidate and len(candidate.changes) < len(best.candidate.changes):
                trial = yield _Proposal(candidate, 1)
                best = trial if trial.passed else best

    def _together(self, lead: GroupLead, failed: Trial) -> _Steps:
        """Move all at once. If that passes, bisect the list for the packages that matter, one after the other."""
        base, rest = failed.candidate.asked, list(lead.versions.items())
        candidate = self._candidate(base | lead.versions, lead.why)
        if candidate is None or not (best := (yield _Proposal(candidate, lead.weight))).passed:
            return
        needed: Versions = {}
        while rest:
            # A point is how many of the rest to move. With none needed so far, moving none is known to fail.
            search = Bisection(-1 if needed else 0, len(rest), guesses=[0])
            while (point := search.next_point()) is not None:
                candidate = self._candidate(base | needed | dict(rest[:point]), "which of these packages matter?")
                trial = (yield _Proposal(candidate, 1)) if candidate else None
                if trial and trial.passed:
                    search.high, best = point, trial
                else:
                    search.low = point
            needed |= dict(rest[: search.high][-1:])
            rest = rest[: max(search.high - 1, 0)]
        for package, version in needed.items():
            others = {name: each for name, each in best.candidate.asked.items() if name != package}
            line, held = lead.leads[package], replace(failed, candidate=Candidate(others, {}, ""))
            _, best = yield from self._nearest(line, held, (-1, line.releases.index(version)), best)


def _size(trial: Trial) -> int:
    return len(trial.candidate.changes)


def _is_unchanged(trial: Trial, failed: Trial) -> bool:
    return not trial.passed and (trial.signature, trial.position) == (failed.signature, failed.position)


def _progress(trial: Trial, failed: Trial) -> float:
    return 1 if trial.position >= failed.position else _SETBACK


def _weights(lead: Lead) -> list[float]:
    """How likely each release is to behave differently from the one before it: a new major most, a patch least."""
    versions = [Version(each) for each in (lead.installed or lead.releases[0], *lead.releases)]
    return [_step_weight(one, other) for one, other in itertools.pairwise(versions)]


def _step_weight(one: Version, other: Version) -> float:
    if one.major != other.major:
        return 30
    return 6 if one.minor != other.minor else 1
