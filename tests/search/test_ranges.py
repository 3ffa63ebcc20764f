from hypothesis import given, settings
from hypothesis import strategies as st

from crosspin.search.ranges import RangeSearch

ROWS, COLUMNS = 40, 60


def search(truth, start, excluded=lambda row: (), stride=8):
    works = {}
    while True:
        known = {row: excluded(row) for row, _ in works}
        wanted = RangeSearch(COLUMNS, [*map(start, range(ROWS))], range(3, ROWS, 4), stride, works, known).next_points()
        if not wanted:
            return works
        assert wanted.isdisjoint(works)
        works |= {point: truth(*point) for point in wanted}


def test_one_break_is_found_to_the_release_in_both_directions_with_few_runs():
    works = search(lambda row, column: row >= 21 or column < 37, start=lambda row: 5)
    assert (works[0, 36], works[0, 37], works[20, 37], works[21, 37]) == (True, False, False, True)
    assert len(works) < 50


def test_nothing_outside_a_declared_range_is_run_and_its_floor_is():
    works = search(lambda row, column: column >= 14, start=lambda row: 30, excluded=lambda row: range(10))
    assert min(column for _, column in works) == 10
    assert all((works[row, 13], works[row, 14]) == (False, True) for row in (0, 16, 39))


def test_a_row_whose_first_guess_fails_is_tried_where_its_neighbour_works():
    works = search(lambda row, column: 20 <= column < 30, start=lambda row: 25 if row < 20 else 50)
    assert any(works[point] for point in works if point[0] == 39)


def test_a_release_with_a_boundary_of_its_own_does_not_borrow_its_neighbours():
    def floor(row):
        return {19: 25}.get(row, 12 if row < 19 else 10)

    works = search(lambda row, column: column >= floor(row), start=lambda row: 40)
    assert (works[19, 24], works[19, 25]) == (False, True)


def test_a_hole_found_in_one_row_is_looked_for_in_its_neighbours():
    def truth(row, column):
        return not (row >= 10 and 20 <= column < 30)

    works = search(truth, start=lambda row: 25 if row == 32 else 50)
    assert any(not works[row, column] for row, column in works if row == 10)
    assert any(works[row, column] for row, column in works if row == 9 and 20 <= column < 30)


steps = st.lists(st.integers(0, 25), min_size=ROWS, max_size=ROWS).map(sorted)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(steps, steps)
def test_every_row_of_a_staircase_is_measured_or_lies_between_two_that_agree(floors, ceilings):
    def truth(row, column):
        return floors[row] <= column <= 30 + ceilings[row]

    measured = sorted({row for row, _ in search(truth, start=lambda row: 28)})
    for row in set(range(ROWS)) - set(measured):
        below, above = max(each for each in measured if each < row), min(each for each in measured if each > row)
        assert (floors[below], ceilings[below]) == (floors[above], ceilings[above])
