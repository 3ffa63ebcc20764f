"""The search against an exhaustive one, in worlds where each package works within some range of its releases."""

import itertools
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from crosspin.search.protocol import Candidate
from crosspin.workflows.fix.leads import Direction, Lead, Rank, Trial
from crosspin.workflows.fix.repair import Repair

RELEASES = [f"{major}.{minor}.0" for major in (1, 2) for minor in range(4)]
INSTALLED = 3
ranges = st.one_of(st.integers(0, 7).map(lambda low: range(low, 8)), st.integers(1, 8).map(lambda high: range(high)))


class World:
    """The command uses the packages in order. The evidence names all of them, with ranks that tell nothing."""

    def __init__(self, working, ranks):
        self.working = dict(zip("abc", working, strict=True))
        self.ranks = dict(zip("abc", ranks, strict=True))

    def run(self, candidate):
        for line, (package, works) in enumerate(self.working.items()):
            if RELEASES.index(candidate.changes.get(package, RELEASES[INSTALLED])) not in works:
                return Trial(candidate=candidate, passed=False, signature=package, position=(line,))
        return Trial(candidate=candidate, passed=True)

    def resolve(self, asked):
        return dict(asked)

    def leads(self, failed):
        lines = {Direction.BACK: RELEASES[INSTALLED - 1 :: -1], Direction.FORWARD: RELEASES[INSTALLED + 1 :]}
        return [
            Lead(
                package=package,
                direction=direction,
                installed=RELEASES[INSTALLED],
                releases=tuple(line),
                guesses=(0, len(line) - 1),
                rank=rank,
                why="",
            )
            for package, rank in self.ranks.items()
            for direction, line in lines.items()
            if package not in failed.candidate.asked
        ]

    def penalty(self, candidate, before):
        return 0

    def line_to(self, package, version):
        leads = self.leads(Trial(candidate=Candidate({}, {}), passed=False))
        lead = next(lead for lead in leads if lead.package == package and version in lead.releases)
        return replace(lead, guesses=(lead.releases.index(version),))

    def other_way(self, fix):
        return None


def size(changes):
    return len(changes), sum(abs(RELEASES.index(version) - INSTALLED) for version in changes.values())


def exhaustive(world):
    every = (
        {package: version for package, version in zip("abc", versions, strict=True) if version != RELEASES[INSTALLED]}
        for versions in itertools.product(RELEASES, repeat=3)
    )
    return min((changes for changes in every if world.run(Candidate(changes, changes, "")).passed), key=size)


@settings(max_examples=150)
@given(st.tuples(ranges, ranges, ranges), st.tuples(*[st.sampled_from(Rank)] * 3), st.integers(1, 2))
def test_it_finds_the_fix_that_trying_everything_finds(working, ranks, width):
    world = World(working, ranks)
    first = world.run(Candidate({}, {}, ""))
    if first.passed:
        return
    repair, runs = Repair(first, world), 0
    while candidates := repair.next_candidates(width):
        runs += len(candidates)
        repair.record([world.run(each) for each in candidates])
    assert min((each.candidate.changes for each in repair.passing), key=size) == exhaustive(world)
    assert runs < 8**3 / 8
