import dataclasses

import numpy as np
import pytest

import reference as ref


def problem(y=(1, 0, 3), **options):
    return ref.MultiTaskProblem([[1, 2], [3, 4], [5, 7]], y, ["c", "a", "b"], **options)


def test_edges_are_kept_by_label_and_given_by_position():
    given = problem(graph=2, edges=[("c", "a"), ["a", "b", 2.5], ("b", "c", 0)])
    assert dataclasses.replace(given).edges == (("c", "a", 1), ("a", "b", 2.5), ("b", "c", 0))
    assert [part.tolist() for part in given.links] == [[2, 0], [0, 1], [1, 2.5]]


@pytest.mark.parametrize(
    ("bounds", "lower", "upper"),
    [
        ((0, None), 0, np.inf),
        (([[1], [None]], [2, 3, np.inf]), [[1], [-np.inf]], [2, 3, np.inf]),
        (None, -np.inf, np.inf),
    ],
)
def test_bounds_broadcast_to_w(bounds, lower, upper):
    box = dataclasses.replace(problem(bounds=bounds)).box
    assert np.array_equal(box, [np.full((2, 3), lower), np.full((2, 3), upper)])


def test_bounds_that_bind_nothing_are_none():
    assert problem(bounds=(None, np.inf)).bounds is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": 1}, "without edges"),
        ({"edges": "ab"}, "edges is a str"),
        ({"edges": ["ab"]}, "edges holds 'ab'"),
        ({"edges": np.eye(4)}, "not an adjacency matrix"),
        ({"edges": [("a", "z")]}, "unknown task"),
        ({"edges": [("a", "a")]}, "to itself"),
        ({"edges": [("a", "b"), ("b", "a")]}, "twice"),
        ({"edges": [("a", "b", -1)]}, "weight of the edge"),
        ({"bounds": 0}, r"give \(lower, upper\)"),
        ({"bounds": ([0, 0], None)}, r"the shape \(2, 1\)"),
        ({"bounds": (1, [2, 0, 2])}, r"W\[0, 1\] is above"),
        ({"bounds": (np.nan, 1)}, "NaN"),
        ({"bounds": (np.inf, None)}, "infinity"),
        ({"loss": "poisson", "y": [1, -2, 3]}, "holds -2"),
        ({"loss": "poisson", "intercept": True}, "task 'a' has no row with a count above 0"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ref.InputError, match=message):
        problem(**options)
