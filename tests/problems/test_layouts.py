"""Problems from data as people hold it: no tasks, or a column of targets for each."""

import numpy as np
import pandas
import pytest
import scipy.sparse as sp

import reference as ref

X, Y = np.array([[1.0, 0], [2, 1], [3, 5]]), np.array([[1, np.nan], [0, 4], [np.nan, 5]])


@pytest.mark.parametrize("features", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    "targets", [np.array, np.ndarray.tolist, lambda Y: pandas.DataFrame(Y).astype("Int64")]
)
def test_a_matrix_of_targets_is_stacked_as_read_dataset_stacks_it(tmp_path, features, targets):
    np.savez(tmp_path / "data.npz", X=X, Y=Y)
    data = ref.read_dataset(tmp_path / "data.npz", targets="Y")
    problem = ref.MultiTaskProblem(features(X), targets(Y), ridge=1)
    assert sp.csr_array(problem.X).toarray().tolist() == data.X.tolist()
    assert problem.y.tolist() == data.y.tolist() == [1, 0, 4, 5]
    assert problem.tasks.tolist() == data.tasks.tolist() == [0, 0, 1, 1]


def test_a_matrix_may_hold_classes_and_is_saved_stacked(tmp_path):
    problem = ref.MultiTaskProblem.mtfl(
        X, [["a", None], ["b", "a"], [np.nan, "b"]], lam=1, loss="hinge"
    )
    ref.save(problem, tmp_path / "problem.ref")
    assert ref.load(tmp_path / "problem.ref").targets.tolist() == [[-1], [1], [-1], [1]]


def test_without_tasks_there_is_one():
    assert ref.MultiTaskProblem.stl(X, [1, 2, 3], lam=1).tasks.tolist() == [0, 0, 0]
    assert ref.WeightedMultiTaskProblem(X, [0, 1, 1], None, 1).membership.tolist() == [[True]] * 3


@pytest.mark.parametrize("name", ["mtfl", "mtrl", "stl"])
def test_the_named_models_take_the_other_options(name):
    options = {"intercept": True, "task_mean": True, "loss_scale": 0.5, "trace": 2}
    problem = getattr(ref.MultiTaskProblem, name)(X, Y, None, 3, **options)
    assert {option: getattr(problem, option) for option in options} == options


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ref.MultiTaskProblem.mtfl(X, Y, 1), "lam is missing"),
        (lambda: ref.WeightedMultiTaskProblem(X, [0, 1, 1]), "lam is missing"),
        (lambda: ref.MultiTaskProblem(X, Y.T, ridge=1), "y has 2 rows"),
        (lambda: ref.MultiTaskProblem(X, Y, [0, 0, 1], ridge=1), "y has shape"),
        (lambda: ref.MultiTaskProblem(X, Y * [1, np.nan], ridge=1), "column 1 of y"),
        (lambda: ref.MultiTaskProblem(X, [1, np.nan, 2], ridge=1), "NaN"),
    ],
)
def test_a_wrong_layout_is_named(make, message):
    with pytest.raises(ref.InputError, match=message):
        make()
