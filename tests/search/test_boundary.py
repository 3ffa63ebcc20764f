import math

from hypothesis import given
from hypothesis import strategies as st
from support.results import cell, probe

from crosspin.search.boundary import find_boundary
from crosspin.search.protocol import answer

GOOD, BAD = cell({"x": "1"}, probe()), cell({"x": "1"}, probe(status="non-finite"))
CLASH = cell({"x": "1", "y": "1"})


@given(st.integers(1, 200), st.integers(1, 200), st.sets(st.integers(1, 400), max_size=5))
def test_the_boundary_is_found_in_few_runs_and_skips_are_stepped_over(good, bad, clashes):
    points = [GOOD] * good + [BAD] * bad
    clashes = {each for each in clashes if each < len(points) - 1}
    found = answer(
        find_boundary(len(points)), lambda asked: [CLASH if point in clashes else points[point] for point in asked]
    )
    assert found.before == max(set(range(good)) - clashes)
    assert found.after == min(set(range(good, good + bad)) - clashes)
    assert len(found.results) <= 2 + math.ceil(math.log2(len(points))) + 3 * len(clashes)
