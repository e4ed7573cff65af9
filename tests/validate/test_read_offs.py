"""Mistakes that are in no catalogue are read off the optimality conditions."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import reference as ref
from tests.validate import iterations as it

random = np.random.default_rng(7)
TASKS = np.repeat(np.arange(4), [9, 14, 11, 16])
PLACE = np.arange(50) - np.searchsorted(TASKS, TASKS)
X = random.normal(size=(50, 6))
y = (X * random.normal(size=(4, 6))[TASKS]).sum(axis=1) + random.normal(size=50)
Y = X[:14, :3] + random.normal(size=(14, 3)) > 0.2
MTFL = ref.MultiTaskProblem.mtfl(X, y, TASKS, 0.7)
STL = ref.MultiTaskProblem.stl(X, y, TASKS, 0.7)
RAW = replace(STL, X=(X + 3) * [1e4, 1, 1e-2, 30, 1, 1e3])
HINGE = ref.MultiTaskProblem.stl(X, y > 0, TASKS, 2.7, loss="hinge")
LOGISTIC = ref.MultiTaskProblem.mtfl(X, y > 0, TASKS, 0.07, loss="logistic")
WMTL = ref.WeightedMultiTaskProblem(X, y > 0, TASKS, 0.07)
RIDGE = ref.FSpaceRidgeProblem(X[:14], Y, ridge=0.7)
MML = ref.LabelingProblem(X[:14, :4], Y, C=0.3)


def slow(value):
    return pytest.param(value, marks=pytest.mark.thorough)


def optimum(problem, rows=slice(None), **changes):
    data = {"X": problem.X[rows], "y": problem.y[rows], "tasks": problem.tasks[rows]}
    return ref.solve(replace(problem, **data | changes), tol=1e-12 if problem is STL else 1e-10).W


def first(problem, **parts):
    verdict = ref.check(problem, **parts)
    assert verdict.status == "fail"
    return f"{verdict.causes[0]}: {verdict.diagnosis[0]}"


@pytest.mark.parametrize(
    "problem", [MTFL, RAW, slow(HINGE), slow(WMTL)], ids=["mtfl", "raw", "hinge", "wmtl"]
)
@pytest.mark.parametrize(
    ("move", "words"),
    [
        (lambda W: np.roll(W, 1, axis=1), "column_order"),
        (lambda W: W[::-1], "row_order"),
        (lambda W: W.T.reshape(W.shape), "reshaped"),
        (lambda W: W.reshape(W.shape, order="F").ravel().reshape(W.shape, order="F"), "reshaped"),
        (lambda W: -W, "negated"),
        (lambda W: W / 2, "multiplied by 2."),
        (lambda W: 1.37 * W, "multiplied by 0.7299"),
    ],
)
def test_the_optimum_in_another_layout_is_named(problem, move, words):
    assert words in first(problem, W=move(optimum(problem)))


@pytest.mark.parametrize("problem", [MTFL, RAW, slow(LOGISTIC)], ids=["mtfl", "raw", "logistic"])
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (PLACE < 10, "no loss on the rows after the first 10 of each task"),
        (PLACE > 0, "no loss on the first row of each task"),
        (np.arange(50) != 17, "no loss on row 17,"),
        (np.r_[:50, 30], "a weight of 2 on row 30,"),
    ],
)
def test_rows_that_are_dropped_or_repeated_are_named(problem, rows, words):
    assert words in first(problem, W=optimum(problem, rows))


def test_a_weight_on_a_class_is_named():
    W = optimum(LOGISTIC, np.r_[:50, np.flatnonzero(y > 0)])
    assert "a weight of 2 on the rows of class True" in first(LOGISTIC, W=W)


@pytest.mark.parametrize("problem", [MTFL, STL])
def test_a_feature_that_is_left_out_and_a_task_with_wrong_data_are_named(problem):
    W = np.r_[optimum(problem, X=X[:, :-1]), np.zeros((1, 4))]
    assert "but for feature 5, which it holds at 0" in first(problem, W=W)
    W = optimum(problem, X=np.where(TASKS[:, None] == 2, X[:, ::-1], X))
    assert "task 2." in first(problem, W=W)


def test_least_squares_lacks_its_penalty():
    W = np.transpose([np.linalg.lstsq(X[t == TASKS], y[t == TASKS])[0] for t in range(4)])
    for problem in (replace(MTFL, trace_squared=10), replace(STL, ridge=10)):
        assert ref.check(problem, W=W).causes == ("no_penalty",)


def test_least_squares_on_school_as_one_task_lacks_its_penalty(shared):
    data = ref.read_dataset(next(shared.glob("data/**/school.mat")))
    problem = ref.MultiTaskProblem.mtfl(data.X, data.y, np.zeros(len(data.y)), 10)
    assert ref.check(problem, W=np.linalg.lstsq(problem.X, problem.y)[0]).causes == ("no_penalty",)


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        (lambda W: cp.square(cp.sum(cp.norm(W, axis=1))), "That is l21"),
        (lambda W: 5 * cp.sum(cp.abs(W)), "That is l1"),
        (lambda W: cp.sum_squares(W[1:]), "no penalty on feature 0"),
    ],
)
def test_another_penalty_is_read_off(penalty, words):
    W = cp.Variable((6, 4))
    loss = cp.sum_squares(cp.multiply(np.eye(4)[TASKS], X @ W - y[:, None]))
    cp.Problem(cp.Minimize(loss + 0.7 * penalty(W))).solve("SCS", eps=1e-11)
    assert words in first(STL if "feature" in words else MTFL, W=W.value)


def test_d_in_place_of_its_inverse_is_read_off():
    (G, c), D = it.quadratics(MTFL), np.eye(6) / 6
    for _ in range(50):
        W = np.linalg.solve(G + 0.7 * D, c[:, :, None])[:, :, 0].T
        U, sigma, _ = np.linalg.svd(W, full_matrices=False)
        D = U * sigma @ U.T / sigma.sum()
    assert "D stands in for its inverse" in first(MTFL, W=W)


def test_standardised_features_are_named():
    W = optimum(RAW, X=(RAW.X - RAW.X.mean(axis=0)) / RAW.X.std(axis=0))
    assert "features that are standardised." in first(RAW, W=W)


def standardised_by_task(A):
    return np.vstack([(B - B.mean(0)) / B.std(0) for B in np.split(A, [9, 23, 34])])


@pytest.mark.parametrize(
    ("problem", "wrong", "words"),
    [
        (RAW, lambda: optimum(RAW, X=standardised_by_task(RAW.X)), "standardised within each task"),
        (STL, lambda: optimum(STL, tasks=np.sort(np.arange(50) % 4)), "rows of equal size"),
        (STL, lambda: np.tile(optimum(STL, tasks=0 * TASKS), 4), "every row in every task"),
        (STL, lambda: optimum(STL) * [2, 3, 0.4, 1.5], "its columns are multiplied by 0.5, 0.3333"),
        (MTFL, lambda: optimum(MTFL, sample_weight=1.3**TASKS), "1.69 on the rows of task 2"),
        (LOGISTIC, lambda: optimum(LOGISTIC, intercept=True), "with intercepts"),
    ],
)
def test_a_slip_in_how_tasks_are_treated_is_named(problem, wrong, words):
    assert words in first(problem, W=wrong())


def test_stage_1_under_the_joint_normalizer_is_named():
    W = cp.Variable((6, 12))
    Z = X @ W[:, np.arange(4).repeat(2)] + X @ W[:, 4:]
    loss = cp.sum(cp.log_sum_exp(Z, axis=1)) - cp.sum(Z[np.arange(50), 2 * TASKS + (y > 0)])
    cp.Problem(cp.Minimize(loss + 0.07 * cp.sum_squares(W))).solve("CLARABEL")
    assert "the joint normalizer" in first(replace(WMTL, penalty="stl"), W=W.value)


def test_a_gate_with_a_penalty_of_its_own_is_named():
    gate = ref.MultiTaskProblem.mtfl(X, TASKS, 0 * TASKS, 0.07, loss="multinomial")
    experts = replace(LOGISTIC, loss="multinomial")
    assert "separate_penalties" in first(WMTL, W=np.c_[optimum(gate), optimum(experts)])


@pytest.mark.parametrize(
    ("length", "words"), [(0, "no_empty_set"), (2, "other targets on the rows of label set []")]
)
def test_ridge_with_another_target_for_the_empty_set_is_named(length, words):
    Phi = ref.embedding(Y) * np.where(Y.any(axis=1), 1, length)[:, None]
    W = np.linalg.solve(RIDGE.X.T @ RIDGE.X + 0.7 * np.eye(6), RIDGE.X.T @ Phi).T
    assert words in first(RIDGE, W=W)


def labeled(keep=lambda i, A: True, margin=lambda F: 1 + 0 * F, one_slack=False):
    """Solve a misreading of eq. (4). Return its α and its W."""
    keys, Z = it.constraints(MML)
    kept = [keep(int(key[0]), key[1:]) for key in keys]
    keys, Z = keys[kept], Z[kept]
    F = np.array([ref.f_measure([Y[int(key[0])]], [key[1:]]) for key in keys])
    w, xi = cp.Variable(Z.shape[1]), cp.Variable(14 if one_slack else len(Z), nonneg=True)
    margins = Z @ w >= margin(F) - (xi[keys[:, 0].astype(int)] if one_slack else xi)
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 0.3 * cp.sum(xi)), [margins])
    program.solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    return {"alpha": np.c_[keys, margins.dual_value]}, {"W": w.value.reshape(10, -1)}


@pytest.mark.parametrize("form", [0, 1], ids=["alpha", "W"])
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"one_slack": True}, "one slack for each sample"),
        ({"margin": lambda F: 1 - F}, "margins of 1 - F"),
        ({"margin": lambda F: 0.6 + 0 * F}, "margins of 0.6 instead of 1"),
        ({"keep": lambda i, A: i != 13}, "without sample 13"),
        ({"keep": lambda i, A: A.sum() < 3}, "without the rivals with 3 labels"),
        ({"keep": lambda i, A: not A[2]}, "without the rivals with label 2"),
    ],
)
def test_a_misreading_of_eq_4_is_read_off(form, changes, words):
    assert words in first(MML, **labeled(**changes)[form])


def test_a_margin_that_is_another_function_of_f_is_read_off():
    assert "where F is" in first(MML, **labeled(margin=lambda F: 1 - F**2 / 2)[0])


def test_another_weight_is_named_where_the_sets_are_too_many_to_list():
    problem = ref.LabelingProblem(np.eye(3) + 0.1, random.random((3, 13)) < 0.2, C=0.003)
    alpha = ref.solve(replace(problem, C=0.006, rivals="neighbors")).alpha
    assert "C=0.006" in first(replace(problem, rivals="neighbors"), alpha=alpha)
