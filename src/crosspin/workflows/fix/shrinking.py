"""Makes a change that passes smaller: fewer packages, and then nearer releases."""

import itertools
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import TypeVar

from packaging.version import Version

from crosspin.search.bisection import Bisection
from crosspin.search.protocol import Candidate, Versions
from crosspin.workflows.fix.leads import Evidence, Lead, Rank, Trial

_LOOK_AHEAD = 12  # releases to look at, beyond a fix, for one that moves fewer packages
_MAX_SPARED = 3  # where more packages move with it, they do with any release near it
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Proposal:
    candidate: Candidate
    rank: int = Rank.SHOWN


Steps = Generator[Proposal, Trial, _Found]


def is_unchanged(trial: Trial, failed: Trial) -> bool:
    return not trial.passed and (trial.signature, trial.position) == (failed.signature, failed.position)


def candidate_of(evidence: Evidence, asked: Versions, why: str) -> Candidate | None:
    changes = evidence.resolve(asked)
    return Candidate(asked, changes, why) if changes else None


def nearest(
    lead: Lead, ends: tuple[int, int], best: Trial, at: Callable[[str], Candidate | None], failed: Trial, rank: int
) -> Steps[tuple[int, Trial]]:
    """Bisect for the nearest release that passes or, while none has, that gets past the error of `failed`."""
    search = Bisection(*ends, [ends[1] - 1] if lead.exact else [], weights=_chances(lead))
    while (point := search.next_point()) is not None:
        candidate = at(lead.releases[point])
        trial = (yield Proposal(candidate, Rank.SHOWN if best.passed else rank)) if candidate else None
        if trial is None or trial.unknown:
            search.skipped.append(point)
        elif trial.passed or not (best.passed or is_unchanged(trial, failed)):
            search.high, best = point, trial
        else:
            search.low = point
    return search.high, best


def narrow(evidence: Evidence, best: Trial, failed: Trial) -> Steps[Trial]:
    """Find the packages that matter in a group that passes: each error's likeliest ones that change it, in turn."""
    needed = dict(failed.candidate.asked)
    rest = {name: version for name, version in best.candidate.asked.items() if needed.get(name) != version}
    while rest:
        order = list(dict.fromkeys([*(name for name in evidence.suspects(failed) if name in rest), *rest]))
        search, changed = Bisection(0, len(order), guesses=[1, 3, 7, 15]), best
        while (point := search.next_point()) is not None:
            trial = yield from _ask(evidence, needed | {name: rest[name] for name in order[:point]})
            if trial and not is_unchanged(trial, failed):
                search.high, changed = point, trial
            else:
                search.low = point
        package = order[search.high - 1]
        needed[package] = rest.pop(package)
        alone = changed if changed.candidate.asked == needed else (yield from _ask(evidence, needed))
        if alone and alone.passed:
            return alone
        failed = alone or failed
    return best


def shrink(evidence: Evidence, best: Trial, settled: str = "") -> Steps[None]:
    """Leave out each change that a later one made needless, and bring the others nearer. `settled` needs neither."""
    for package, version in best.candidate.asked.items():
        line = evidence.line_to(package, version)
        others = {name: other for name, other in best.candidate.asked.items() if name != package}
        if line is None or package == settled:
            continue
        if line.installed and others and (without := (yield from _ask(evidence, others))) and without.passed:
            best = without
            continue

        def at(release: str, others: Versions = others, package: str = package) -> Candidate | None:
            return candidate_of(evidence, others | {package: release}, "is there a nearer release that does the same?")

        _, best = yield from nearest(line, (line.ruled_out - 1, line.guesses[0]), best, at, best, Rank.SHOWN)
    if settled in best.candidate.asked:
        yield from _with_fewer_packages(evidence, best.candidate, settled)


def _with_fewer_packages(evidence: Evidence, fix: Candidate, package: str) -> Steps[None]:
    """The nearest release may pass only by forcing another package to move, where a later one needs no help."""
    line = evidence.line_to(package, fix.asked[package])
    if line is None or not line.installed or not 0 < len(fix.changes) - len(fix.asked) <= _MAX_SPARED:
        return
    why = "this release needs fewer packages moved"
    beyond = line.releases[line.guesses[0] + 1 :][:_LOOK_AHEAD]
    options = (candidate_of(evidence, fix.asked | {package: release}, why) for release in beyond)
    smaller = (option for option in options if option and len(option.changes) < len(fix.changes))
    for candidate in itertools.islice(smaller, 2):
        if (yield Proposal(candidate)).passed:
            return


def _ask(evidence: Evidence, asked: Versions) -> Steps[Trial | None]:
    candidate = candidate_of(evidence, asked, "which of these packages matter?")
    trial = (yield Proposal(candidate)) if candidate else None
    return replace(trial, candidate=candidate) if trial and candidate and not trial.unknown else None


def _chances(lead: Lead) -> list[float]:
    """Say how likely each release is to behave differently from the one before it: a new major most, a patch least."""
    versions = [Version(release) for release in (lead.installed or lead.releases[0], *lead.releases)]
    return [
        30 if one.major != other.major else 6 if one.minor != other.minor else 1
        for one, other in itertools.pairwise(versions)
    ]
