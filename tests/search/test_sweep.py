import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from crosspin.answers.result_sets import SHIPPED
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.store import Store
from crosspin.search.protocol import answer
from crosspin.search.sweep import sweep


def cell(status):
    probe = ProbeResult(probe="p", status=status, stage="run")
    return CellResult(name="", status=status, reason="", platform="", python="", cutoff="", results=(probe,))


def swept(grid, at_hand=None):
    """The points that were run, and what was inferred of the others."""
    ran = []

    def measure(points):
        ran.extend(points)
        return [grid[point] for point in points]

    shape = [max(places) + 1 for places in zip(*grid, strict=True)]
    holes = [point for point, result in grid.items() if not result.results]
    inferred = answer(sweep(shape, holes, at_hand or {}), measure)
    assert len(ran) == len(set(ran))
    assert {*ran, *inferred, *holes, *(at_hand or ())} == set(grid)
    assert not inferred.keys() & {*ran, *holes}
    return ran, inferred


def test_replayed_on_the_main_table():
    results = Store(SHIPPED, "linux-x86_64").accepted("coreml").values()
    results = [each for each in results if len(each.axes) == 2 and "." not in each.name]
    axes = {package: sorted({each.axes[package] for each in results}, key=Version) for package in results[0].axes}
    grid = {tuple(axes[package].index(each.axes[package]) for package in axes): each for each in results}
    ran, inferred = swept(grid)
    wrong = [point for point, source in inferred.items() if source.status != grid[point].status]
    assert len(ran) + sum(not each.ran for each in results) <= 0.3 * len(grid)
    assert len(wrong) <= 0.01 * len(grid)
    assert [point for point, source in inferred.items() if source.works and not grid[point].works] == []


@settings(max_examples=60)
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), min_size=1, max_size=3))
def test_no_pass_is_inferred_for_a_release_that_is_broken(sound):
    points = itertools.product(*(range(len(axis)) for axis in sound))
    grid = {point: cell("pass" if all(map(list.__getitem__, sound, point)) else "error") for point in points}
    _, inferred = swept(grid)
    assert all(grid[point].status == "pass" for point, source in inferred.items() if source.works)


def test_a_result_at_hand_overrules_an_inference_and_steers_nothing_else():
    grid = {point: cell("pass") for point in itertools.product(range(8), repeat=2)}
    ran, inferred = swept(grid)
    odd = sorted(inferred)[20]
    assert swept(grid, {odd: grid[odd]})[0] == ran
    grid[odd] = cell("error")
    more, inferred = swept(grid, {odd: grid[odd]})
    assert odd not in inferred
    assert len(more) > len(ran)


def test_nothing_is_inferred_from_unknown():
    assert swept({point: cell("unknown") for point in itertools.product(range(5), repeat=2)})[1] == {}
