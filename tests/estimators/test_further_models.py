"""Row and class weights, shared weights, sparse penalties and trees, through the estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import Lasso, LogisticRegression, MultiTaskLasso
from sklearn.utils.estimator_checks import check_estimator

import reference as ref
from reference import api, estimators
from reference.estimators import (
    MultiTaskClassifier,
    MultiTaskRegressor,
    WeightedMultiTaskClassifier,
)

rng = np.random.default_rng(0)
X, tasks, COUNTS = rng.normal(size=(24, 4)), np.arange(24) % 3, rng.integers(0, 4, 24)
Y = X[:, :2] @ rng.normal(size=(2, 3)) + rng.normal(size=(24, 3))
y = (Y[:, 0] > 0.5).astype(int)
PARENTS = {"sf": "books", "crime": "books"}
NODES = np.resize(np.array(["sf", "crime", "tv", "books"], object), 24)
CLASSIFIERS = [MultiTaskClassifier, WeightedMultiTaskClassifier]
CLOSE = {"rtol": 0, "atol": 1e-4}  # A gap of 1e-9 leaves the weights about its root off.


@pytest.fixture(params=["dual", "primal"])
def route(request, monkeypatch):
    """Fit on each route in turn. The primal route is called directly, with no certificate."""

    def primal(problem, **_):
        module = api.SOLVERS["primal"]()[type(problem)]
        return module.solve(problem, tol=1e-7, time_limit=None, solver=None, form=None)

    if request.param == "primal":
        monkeypatch.setattr(api, "solve", primal)


@pytest.mark.parametrize("name", estimators.__all__)
def test_integer_weights_equal_repeated_rows(name):
    model, copies = getattr(estimators, name)(), np.repeat(np.arange(24), COUNTS)
    weighed, copied = clone(model).fit(X, y, sample_weight=COUNTS), model.fit(X[copies], y[copies])
    assert weighed.certificate_.upper == pytest.approx(copied.certificate_.upper, rel=2e-9)
    assert_allclose(weighed.coef_, copied.coef_, **CLOSE)


@pytest.mark.parametrize(("penalty", "peer"), [("l21", MultiTaskLasso), ("l1", Lasso)])
def test_the_sparse_penalties_are_scikit_learns_times_2n(penalty, peer, route):
    ours = MultiTaskRegressor(2 * COUNTS.sum() * 0.2, penalty=penalty)
    theirs = peer(0.2, tol=1e-14).fit(X.repeat(COUNTS, axis=0), Y.repeat(COUNTS, axis=0))
    assert_allclose(ours.fit(X, Y, sample_weight=COUNTS).coef_, theirs.coef_, **CLOSE)


def test_a_sparse_penalty_takes_no_kernel():
    with pytest.raises(ref.InputError, match="up to a rotation"):
        MultiTaskRegressor(penalty="l21", kernel="rbf").fit(X, Y)


def test_shared_weights_predict_for_a_task_that_was_never_seen(route):
    model = MultiTaskRegressor(shared=0.01, fit_intercept=False).fit(X, X @ [1, 2, 0, 0], tasks)
    assert_allclose(model.predict(np.eye(4), [9] * 4), [1, 2, 0, 0], atol=0.01)


@pytest.mark.parametrize("class_weight", [{0: 0.3}, "balanced"])
def test_class_weights_are_those_of_logistic_regression(class_weight, route):
    ours = MultiTaskClassifier(0.5, penalty="stl", fit_intercept=True, class_weight=class_weight)
    theirs = LogisticRegression(class_weight=class_weight, tol=1e-12)
    theirs.fit(X.repeat(COUNTS, axis=0), y.repeat(COUNTS))
    assert_allclose(ours.fit(X, y, sample_weight=COUNTS).coef_, theirs.coef_, **CLOSE)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(
    ("class_weight", "message"),
    [({"1": 2}, "unknown class '1'"), ({1: -2}, r"class_weight\[1\] is -2"), ("auto", "balanced")],
)
def test_bad_class_weights_are_refused(classifier, class_weight, message):
    with pytest.raises(ref.InputError, match=message):
        classifier(class_weight=class_weight).fit(X, y)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_classifier_with_no_bias_still_separates_centred_blobs(classifier):
    # scikit-learn leaves this check out for them, because of their tag `poor_score`.
    points, classes = make_blobs(300, random_state=0)
    points -= points.mean(axis=0)
    assert classifier().fit(points, classes).score(points, classes) > 0.83


@pytest.mark.thorough
@pytest.mark.parametrize(
    "estimator",
    [
        MultiTaskClassifier(fit_intercept=True),
        # Two fits must predict alike to 1e-7. At the default gap, these differ by 7e-7.
        MultiTaskRegressor(0.1, penalty="l21", shared=1.0, tol=1e-12),
    ],
    ids=repr,
)
def test_scikit_learn_finds_no_fault_and_checks_the_weights(estimator):
    results = check_estimator(estimator, on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert "check_sample_weight_equivalence_on_dense_data" in passed


def test_weights_in_the_place_of_fits_tasks_get_a_warning():
    with pytest.warns(UserWarning, match="sample_weight=") as caught:
        MultiTaskRegressor().fit(X, y, COUNTS + 0.5)
    assert caught[0].filename == __file__
    assert len(MultiTaskRegressor().fit(X, y, tasks.astype(float)).tasks_) == 3


def test_rows_of_unknown_task_leave_a_tree_and_its_names_as_they_are(route, tmp_path):
    options = {"parents": PARENTS, "rule": "fix", "penalty": "stl", "class_weight": {1: 2}}
    whole = WeightedMultiTaskClassifier(**options).fit(X[1:], y[1:], NODES[1:])
    ref.save(clone(whole).fit(X, y, [None, *NODES[1:]]), tmp_path / "model")
    model = ref.load(tmp_path / "model")
    assert model.get_params() == whole.get_params()
    for fitted in (whole, model):
        assert fitted.tasks_.tolist() == ["crime", "sf", "tv"]
        assert fitted.inner_tasks_.tolist() == ["books"]
    assert_allclose(model.predict_proba(X, NODES), whole.predict_proba(X, NODES), **CLOSE)

    gate = model.task_proba(X)[:, :2]
    experts = [model.predict_proba(X, [leaf] * 24)[:, 1] for leaf in ("crime", "sf")]
    vote = (gate * np.transpose(experts)).sum(axis=1) / gate.sum(axis=1)
    assert_allclose(model.predict_proba(X, ["books"] * 24)[:, 1], vote)
    assert_array_equal(model.predict(X, [None] * 24), model.set_params(rule="vote").predict(X))
