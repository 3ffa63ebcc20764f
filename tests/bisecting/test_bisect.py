import math

from hypothesis import given
from hypothesis import strategies as st
from support.results import cell, probe

from crosspin.bisecting.search import find_boundary

GOOD, BAD = cell({"x": "1"}, probe()), cell({"x": "1"}, probe(status="non-finite"))
CLASH = cell({"x": "1", "y": "1"})
PINS = ["--pin=encoder==1.1.0", "--pin=pipeline==1.0.0", "--probe=assemble", "--json"]


@given(st.integers(1, 200), st.integers(1, 200), st.sets(st.integers(1, 400), max_size=5))
def test_the_boundary_is_found_in_few_runs_and_skips_are_stepped_over(good, bad, clashes):
    points = [GOOD] * good + [BAD] * bad
    clashes = {each for each in clashes if each < len(points) - 1}
    found = find_boundary(len(points), lambda point: CLASH if point in clashes else points[point])
    assert found.before == max(set(range(good)) - clashes)
    assert found.after == min(set(range(good, good + bad)) - clashes)
    assert len(found.results) <= 2 + math.ceil(math.log2(len(points))) + 3 * len(clashes)


def test_it_finds_the_release_and_says_what_it_skipped(project, crosspin, index):
    index.add("hub", "0.2.1", uploaded="2024-03-02", source="def cached_download(): ...")
    index.add("hub", "0.2.2", uploaded="2024-03-03", source="1 / 0")
    found = crosspin("bisect", "hub", "--from=0.1.0", "--to=0.4.0", *PINS, status=0).json
    assert (found["before"], found["after"]) == ("0.2.1", "0.3.0")
    assert [each["at"] for each in found["skipped"]] == ["0.2.2"]
    assert found["moved"] == {"hub": ["0.2.1", "0.3.0"]}


def test_bisecting_the_cutoff_names_the_release(project, crosspin):
    found = crosspin("bisect", "cutoff", "--from=2024-06-01", "--to=2024-12-01", *PINS, status=0).json
    assert found["published"] == ["hub 0.3.0"]


def test_ends_with_one_outcome_are_no_boundary(project, crosspin):
    assert crosspin("bisect", "hub", "--from=0.1.0", "--to=0.2.0", *PINS, status=1).json["before"] is None
