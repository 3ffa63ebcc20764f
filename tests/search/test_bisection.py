from crosspin.search.bisection import Bisection


def test_guesses_come_first_and_only_while_they_lie_inside():
    search = Bisection(-1, 100, guesses=[10, 11])
    assert search.next_point() == 10
    search.low = 10
    assert search.next_point() == 11
    search.high = 11
    assert search.next_point() is None


def test_a_skipped_point_is_not_offered_again():
    search = Bisection(0, 4, guesses=[2], skipped=[2, 1])
    assert search.next_point() == 3
    search.skipped.append(3)
    assert (search.next_point(), search.skipped_between()) == (None, [1, 2, 3])
