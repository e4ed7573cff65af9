import numpy as np
import pandas
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV

import reference as ref
from reference.estimators import MultiTaskClassifier, MultiTaskRegressor

random = np.random.default_rng(0)
X, tasks = random.normal(size=(45, 4)), np.arange(45) % 3
y = (X * random.normal(size=(3, 4))[tasks]).sum(axis=1) + tasks
names = np.array(["c", "a", "b"])[tasks]


def radius(model):
    """Bound ‖predictions - the optimum's‖ on the training rows, under the squared loss.

    The objective exceeds its optimum by at least the square of that, and by at most tol = 1e-9.
    """
    return np.sqrt(1e-9 * model.certificate_.upper)


@pytest.mark.parametrize(("penalty", "weights"), [("mtfl", [2]), ("mtrl", [2, 3]), ("stl", [2])])
def test_the_penalties_are_the_papers(penalty, weights):
    lam2 = sum(weights[1:])
    model = MultiTaskRegressor(2, penalty=penalty, lam2=lam2, fit_intercept=False).fit(X, y, names)
    solution = ref.solve(getattr(ref.MultiTaskProblem, penalty)(X, y, names, *weights))
    assert_allclose(model.predict(X, names), solution.predict(X, names))
    assert model.tasks_.tolist() == ["a", "b", "c"]


def test_one_task_is_ridge_regression():
    expected = Ridge(2).fit(X, y)
    model = MultiTaskRegressor(2).fit(X, y)
    assert np.linalg.norm(model.predict(X) - expected.predict(X)) <= radius(model)
    # √(1 - R²) is the norm of the residuals over that of the centred targets.
    unexplained = np.sqrt(1 - expected.score(X, y))
    allowance = radius(model) / np.linalg.norm(y - y.mean())
    assert np.sqrt(1 - model.score(X, y)) == pytest.approx(unexplained, abs=allowance)


@pytest.mark.parametrize(
    ("loss", "n_classes", "C"),
    [("logistic", 2, 1 / 4), ("multinomial", 2, 1 / 2), ("logistic", 3, 1 / 4)],
)
def test_one_task_is_logistic_regression(loss, n_classes, C):
    classes = np.digitize(y, [0, 2][: n_classes - 1])
    expected = LogisticRegression(C=C, tol=1e-10).fit(X, classes)
    model = MultiTaskClassifier(2, loss=loss, penalty="stl", fit_intercept=True).fit(X, classes)
    # A gap of 1e-9 leaves the scores off by about its root, and a probability moves less than they.
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=np.sqrt(1e-9))


def test_the_hinge_loss_has_no_probabilities():
    assert not hasattr(MultiTaskClassifier(loss="hinge"), "predict_proba")


@pytest.mark.parametrize("column", [1, -4, np.int64(1)])
@pytest.mark.parametrize("container", [np.array, sp.coo_matrix, sp.csc_array, np.ndarray.tolist])
def test_a_task_column_equals_tasks_given_apart(column, container):
    table = container(np.insert(X, 1, tasks, axis=1))
    model = MultiTaskRegressor(task_column=column).fit(table, y)
    expected = MultiTaskRegressor().fit(X, y, tasks).predict(X, tasks)
    assert np.linalg.norm(model.predict(table) - expected) <= 2 * radius(model)  # One for each fit.
    assert (model.n_features_in_, len(model.solution_.W)) == (5, 4)


def test_a_search_finds_the_tasks_in_a_column_or_in_routed_metadata():
    grid, table = {"lam": [1e3, 0.01]}, [[*row, name] for row, name in zip(X, names, strict=True)]
    by_column = GridSearchCV(MultiTaskRegressor(task_column=-1), grid, cv=3).fit(table, y)
    with sklearn.config_context(enable_metadata_routing=True):
        model = MultiTaskRegressor().set_fit_request(tasks=True).set_score_request(tasks=True)
        routed = GridSearchCV(model, grid, cv=3).fit(X, y, tasks=names)
    assert by_column.best_score_ == pytest.approx(routed.best_score_)
    assert routed.best_score_ > 0.99


def test_a_data_frame_names_its_task_column():
    frame = pandas.DataFrame(X, columns=list("wxyz"), index=np.arange(45)[::-1])
    expected = MultiTaskClassifier().fit(X, y > 0, names).predict(X, names)
    for dtype in [object, "string", "category"]:
        table = frame.assign(site=names).astype({"site": dtype})
        model = MultiTaskClassifier(task_column="site").fit(table, pandas.Series(y > 0))
        assert_array_equal(model.predict(table), expected)
        assert_array_equal(model.predict(frame, table["site"]), expected)
    with pytest.raises(ref.InputError, match="same order"):
        model.predict(table[table.columns[::-1]])
    with pytest.raises(ref.InputError, match="needs each row's"):
        model.predict(frame)
    with pytest.raises(ref.InputError, match="'w', 'x'"):
        MultiTaskClassifier(task_column="Site").fit(table, y > 0)


def test_prediction_needs_a_known_task():
    model = MultiTaskRegressor().fit(X, y, names)
    with pytest.raises(ref.InputError, match="task_column"):
        model.predict(X)
    with pytest.raises(ref.InputError, match="unknown task 'd'"):
        model.predict(X[:1], ["d"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task_column": 4}, "from -4 to 3"),
        ({"task_column": True}, "position"),
        ({"task_column": 1.0}, "position"),
        ({"task_column": "site"}, "no column names"),
        ({"lam2": 1}, "only penalty='mtrl'"),
        ({"lam": 0}, "lam is 0"),
        ({"penalty": "l2"}, "choose from"),
    ],
)
def test_wrong_parameters_are_named(options, message):
    with pytest.raises(ref.InputError, match=message):
        MultiTaskRegressor(**options).fit(X, y)


def test_tasks_come_from_one_place():
    with pytest.raises(ref.InputError, match="drop one"):
        MultiTaskRegressor(task_column=0).fit(X, y, tasks)
