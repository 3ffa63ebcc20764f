from hypothesis import given
from hypothesis import strategies as st

from crosspin.results.model import CellResult, Culprit, ProbeResult
from crosspin.search.culprits import find_culprits
from crosspin.search.protocol import answer

PACKAGES = [f"p{number}" for number in range(24)]
RELEASES = [str(number) for number in range(1, 10)]
GOOD, BAD = dict.fromkeys(PACKAGES, "1"), dict.fromkeys(PACKAGES, "9")
CAUSES = st.dictionaries(st.sampled_from(PACKAGES), st.sampled_from(RELEASES[1:]), min_size=1, max_size=2)


def search(*causes, follows=None):
    """Each cause has the first bad release of the packages that fail together. `follows` move with another."""
    runs = set()

    def run(asked):
        versions = GOOD | {name: asked[leader] for name, leader in (follows or {}).items() if leader in asked} | asked
        runs.add(frozenset(versions.items()))
        met = [cause for cause in causes if all(versions[name] >= first for name, first in cause.items())]
        status, error = ("error", "x" * (causes.index(met[0]) + 1)) if met else ("pass", None)
        probe = ProbeResult(probe="a", status=status, stage="run", error=error)
        where = {"name": "", "reason": "", "platform": "", "python": "", "cutoff": ""}
        return CellResult(status=status, versions=versions, results=(probe,), **where)

    found = answer(find_culprits(GOOD, BAD, lambda _: RELEASES, lambda run: run.works), lambda all: [*map(run, all)])
    return [{culprit.package: culprit.after for culprit in cause} for cause in found.causes], len(runs)


@given(CAUSES)
def test_it_finds_one_release_or_two_that_fail_only_together(cause):
    found, runs = search(cause)
    assert found == [cause]
    assert runs <= (18 if len(cause) == 1 else 70)


def test_a_failure_that_the_first_hides_is_found_too():
    assert search({"p20": "4"}, {"p3": "7"})[0] == [{"p20": "4"}, {"p3": "7"}]


def test_a_package_that_only_forces_the_culprit_to_move_is_not_blamed():
    assert search({"p20": "4"}, follows={"p20": "p1"})[0] == [{"p20": "4"}]


def test_the_bound_of_a_culprit():
    changes = [("1", "2"), ("2", "1"), ("1", None), (None, "1")]
    assert [Culprit("a", *change).bound for change in changes] == ["a<2", "a>1", "a", ""]
