import dataclasses
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline

import reference as ref
from reference import estimators

random = np.random.default_rng(0)
X = random.normal(size=(8, 3)).round(1)
Y = random.random((8, 2)) < 0.5
TASKS, CLASSES = np.array(["a", "b"] * 4), ["no", "no", "yes", "yes"] * 2
MEMBERS = [[1, 0], [0, 1], [1, 1], [0, 0]] * 2

PROBLEMS = {
    "mml": ref.LabelingProblem(sp.csr_array(X), Y, C=2, similarity="cosine", rivals="neighbors"),
    "ridge": ref.FSpaceRidgeProblem(X, Y, ridge=0.25),
    "wide-ridge": ref.FSpaceRidgeProblem(X[:2], Y[:2]),
    "regression": ref.MultiTaskProblem(
        X, X[:, 0] + 3, TASKS, trace=0.5, ridge=0.1, loss_scale=2, task_mean=True, intercept=True
    ),
    "classes": ref.MultiTaskProblem.mtfl(X, CLASSES, [7, 3] * 4, 0.5, loss="logistic"),
    "weighted": ref.WeightedMultiTaskProblem(X, CLASSES, TASKS, 0.1, penalty="stl"),
    "refined": ref.WeightedMultiTaskProblem(
        X, CLASSES, MEMBERS, 0.3, penalty="stl", normalizer="joint", refine=True
    ),
}
WEIGHTS = [1, 0, 2.5, 1] * 2
PROBLEMS |= {
    "mml-weights": ref.LabelingProblem(X, Y, sample_weight=WEIGHTS),
    "ridge-weights": ref.FSpaceRidgeProblem(X, Y, sample_weight=WEIGHTS),
    "sparse-shared": ref.MultiTaskProblem(
        X, X[:, 0] ** 2, TASKS, l21=0.2, l1=0.1, shared=0.5, sample_weight=WEIGHTS
    ),
    "tree": ref.WeightedMultiTaskProblem(
        X, CLASSES, [0, 1, 2, 2] * 2, 0.1, parents={0: "a", 1: "a"}, sample_weight=WEIGHTS
    ),
}
FITS = {
    "mml-labeler": lambda: estimators.MaximalMarginLabeler(C=np.int64(3)).fit(X, Y),
    "mml-classes": lambda: estimators.MaximalMarginLabeler().fit(X, CLASSES),
    "ridge-labeler": lambda: estimators.FSpaceRidge([1e-30, 1, 2]).fit(X, Y),
    "regressor": lambda: estimators.MultiTaskRegressor(tol=1e-8).fit(X, X[:, 1] ** 2, TASKS),
    "lasso": lambda: estimators.MultiTaskRegressor(penalty="l21").fit(X, X[:, :2] ** 2),
    "monomials": lambda: estimators.FSpaceRidge(1, kernel="poly", degree=1).fit(X, Y),
    "classifier": lambda: estimators.MultiTaskClassifier(0.1).fit(X, [0, 1, 2, 2] * 2, TASKS),
    "weighted-classifier": lambda: estimators.WeightedMultiTaskClassifier(0.1, rule="fix").fit(
        X, CLASSES, ["a", "b", None, "a"] * 2
    ),
}


@pytest.fixture
def again(tmp_path):
    def again(obj):
        ref.save(obj, tmp_path / "saved")
        return ref.load(tmp_path / "saved")

    return again


def assert_same(a, b):
    assert type(a) is type(b)
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif sp.issparse(a):
        assert_same(a.toarray(), b.toarray())
    elif isinstance(a, np.ndarray):
        assert (a.dtype.kind, a.shape, a.tolist()) == (b.dtype.kind, b.shape, b.tolist())
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    else:
        assert a == b


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_comes_back_whole(name, again):
    assert_same(again(PROBLEMS[name]), PROBLEMS[name])


@pytest.mark.parametrize("route", ["dual", "primal"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_solution_comes_back_whole_and_certifies_again(name, route, again, behaviour):
    solution = ref.solve(PROBLEMS[name], route=route, tol=1e-6)
    loaded = again(solution)
    assert_same(loaded, solution)
    assert behaviour(loaded) == behaviour(solution)
    convex = getattr(loaded, "stage1", None) or loaded
    assert ref.certify(convex.problem, convex) == convex.certificate


@pytest.mark.parametrize("name", FITS)
def test_an_estimator_comes_back_with_every_attribute(name, again, behaviour):
    fitted = FITS[name]()
    loaded = again(fitted)
    assert type(loaded) is type(fitted)
    assert vars(loaded).keys() == vars(fitted).keys()
    assert loaded.get_params() == fitted.get_params()
    for attribute in vars(fitted).keys() - fitted.get_params().keys():
        assert_same(getattr(loaded, attribute), getattr(fitted, attribute))
    assert behaviour(loaded) == behaviour(fitted)


def test_an_estimator_keeps_its_column_names_and_its_task_column(again):
    frame = pd.DataFrame(X, columns=["雨", "b", "c"]).assign(farm=TASKS)
    fitted = estimators.MultiTaskRegressor(task_column="farm").fit(frame, X[:, 0])
    loaded = again(fitted)
    assert loaded.predict(frame).tolist() == fitted.predict(frame).tolist()
    with pytest.raises(ref.InputError, match="feature names"):
        loaded.predict(frame.rename(columns={"b": "B"}))


@pytest.mark.parametrize(
    "pair",
    [
        [True, False],
        np.array([200, 3], np.uint8),
        np.array([0.1, 2], np.float32),
        [2**80, 1],
        ["", "\udc80é"],
        [("a", 1), ("b", (2, "c"))],
        np.array([np.str_("x"), "y"], object),
    ],
)
def test_labels_keep_their_values_and_type(pair, again):
    problem = ref.MultiTaskProblem.stl(X[:2], pair, pair, 1, loss="hinge")
    loaded = again(problem)
    assert_same(loaded, problem)
    assert loaded.tasks.dtype == problem.tasks.dtype


def test_infinite_bounds_and_a_missing_certificate_survive(again):
    solution = ref.solve(PROBLEMS["ridge"])
    for certificate in (None, ref.Certificate.from_bounds(-math.inf, math.inf, truncated=True)):
        changed = dataclasses.replace(solution, certificate=certificate)
        assert again(changed).certificate == certificate


def test_a_users_subclass_is_not_saved_as_its_base(tmp_path):
    class Mine(estimators.MultiTaskRegressor):
        pass

    with pytest.raises(ref.InputError, match="Mine, which cannot be saved"):
        ref.save(Mine(penalty="l21").fit(X, X[:, 0]), tmp_path / "saved")


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (X, "ndarray, which cannot be saved"),
        (make_pipeline(estimators.FSpaceRidge()), "Pipeline, which cannot be saved"),
        (estimators.FSpaceRidge(), "not fitted"),
        (ref.MultiTaskProblem.stl(X[:1], [1], [b"a"], 1), "tasks cannot be saved"),
        (ref.MultiTaskProblem.stl(X[:1], [1], np.array([0], "M8[D]"), 1), "datetime64"),
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(obj, message, tmp_path):
    (tmp_path / "saved").write_text("old")
    with pytest.raises(ref.InputError, match=message):
        ref.save(obj, tmp_path / "saved")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
