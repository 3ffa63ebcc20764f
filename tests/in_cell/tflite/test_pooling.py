import numpy as np

from crosspin.cell.tflite.pooling import pool


def test_only_samples_above_the_median_are_scaled():
    expected, actual = pool([[0.5], [1, -2], [-200], [0]], [[0], [1, 2], [-100], [1]])
    assert expected.tolist() == [0.5, 1, -2, -2, 0]
    assert actual.tolist() == [0, 1, 2, -1, 1]


def test_infinity_stays_infinity():
    expected, actual = pool([np.float32([np.inf, 1])], [np.float32([1, -np.inf])])
    assert (expected.tolist(), actual.tolist()) == ([np.inf, 1], [1, -np.inf])


def test_shapes_that_differ_are_not_flattened_away():
    expected, actual = pool([np.ones(2), np.ones((2, 3))], [np.ones(2), np.ones((3, 2))])
    assert (expected.shape, actual.shape) == ((2, 3), (3, 2))
