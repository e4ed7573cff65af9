"""Graphs, bounds, no penalty, and sums of norms.

A solve whose certified gap misses its `tol` warns, and that warning fails a test.
"""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.linear_model import LinearRegression

import reference as ref
from experiments.benchmark import scales
from reference.dual.multitask import alternating, blocks, convex
from tests.dual.test_multitask import TOL, assert_same_optimum, data
from tests.routes import assert_the_routes_agree

SEEDS = int(os.environ.get("REFERENCE_SEEDS", "5"))
GRAPH = {"graph": 2, "edges": [(0, 1, 0.3), (2, 1, 4)]}
SUMS = {
    "none": {},
    "graph": GRAPH,
    "bounds": {"bounds": (0, 0.5)},
    "sparse": {"l1": 1, "l21": 2, "ridge": 0.5},
    "mixed": {"l1": 1, "trace": 2, "shared": 3},
    "all": {"l21_squared": 0.1, "trace_squared": 0.2, "shared": 1, "bounds": (-0.3, None), **GRAPH},
}
NOT_DIRECT = [(convex, "CHEAP", 0), (convex, "AFFORDABLE", 0)]
METHODS = {
    "direct": [(alternating, "suits", lambda _: False)],
    "blocks": NOT_DIRECT,
    "diagonal": [*NOT_DIRECT, (blocks, "MAX_WORK", 0)],
}


def noisy(loss):
    """Each row is given twice, with the targets moved along, so no classes can be separated."""
    X, y, tasks = data(loss, d=4)
    return np.vstack([X, X]), np.append(y, np.roll(y, 3)), np.append(tasks, tasks)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("loss", ["squared", "squared_hinge", "poisson", "multinomial"])
def test_every_method_solves_every_sum(monkeypatch, loss, name, method):
    for setting in METHODS[method]:
        monkeypatch.setattr(*setting)
    problem = ref.MultiTaskProblem(*noisy(loss), loss=loss, intercept=True, **SUMS[name])
    solution = ref.solve(problem)
    assert solution.certificate.gap <= TOL
    assert (solution.W.clip(*problem.box) == solution.W).all()


@pytest.mark.parametrize("loss", ["squared", "hinge"])
@pytest.mark.parametrize("name", SUMS)
def test_a_warm_start_from_w_of_0_is_not_taken_for_the_optimum(loss, name):
    start = ref.solve(ref.MultiTaskProblem(*noisy(loss), loss=loss, l1=1e4))
    problem = ref.MultiTaskProblem(*noisy(loss), loss=loss, **SUMS[name])
    assert_same_optimum(ref.solve(problem, start=start), ref.solve(problem))


@pytest.mark.parametrize("method", ["direct", "blocks"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("n", [9, 60])
def test_no_penalty_gives_the_least_norm_solution(monkeypatch, n, intercept, form, method):
    for setting in METHODS[method]:
        monkeypatch.setattr(*setting)
    X, y, tasks = data("squared", n=n)
    X = np.column_stack([X, 4 * X[:, 0], np.eye(2)[np.arange(n) % 2], np.full(n, 0.7)])
    solution = ref.solve(ref.MultiTaskProblem(form(X), y, tasks, intercept=intercept))
    for t in range(3):
        peer = LinearRegression(fit_intercept=intercept).fit(X[tasks == t], y[tasks == t])
        np.testing.assert_allclose(solution.W[:, t], peer.coef_, atol=1e-5)
        assert solution.intercept[t] == pytest.approx(peer.intercept_, abs=1e-5)


def test_a_rare_feature_of_a_tall_table_does_not_spoil_the_least_norm_solution():
    X, y, _ = data("squared", n=600, d=2)
    X = np.column_stack([X, X[:, 0], np.arange(600) == 1]) * [1, 1, 32, 1]
    W = ref.solve(ref.MultiTaskProblem(X, y)).W
    np.testing.assert_allclose(W[:, 0], np.linalg.lstsq(X, y)[0], atol=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_separable_classes_cost_exactly_nothing(loss):
    X = data(loss)[0]
    W = ref.solve(ref.MultiTaskProblem(X, X[:, 0] > 0, loss=loss)).W
    assert (np.sign(X[:, 0]) * (X @ W[:, 0])).min() >= 1


def test_non_negative_least_squares_has_scipys_zeros():
    X, y, _ = data("squared", d=8)
    W, peer = ref.solve(ref.MultiTaskProblem(X, y, bounds=(0, None))).W[:, 0], nnls(X, y)[0]
    np.testing.assert_allclose(W, peer, atol=1e-6)
    assert 0 < (peer == 0).sum() == (W == 0).sum()


def test_l1_beside_a_trace_norm_gives_exact_zeros():
    W = ref.solve(ref.MultiTaskProblem(*data("squared", d=8), l1=15, trace=3)).W
    assert 0 < (W == 0).sum() == (abs(W) < 1e-4).sum() < W.size


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_l1_beside_l21_gives_exact_zeros_of_both_kinds(loss):
    W = ref.solve(ref.MultiTaskProblem(*data(loss, d=8), loss=loss, l1=6, l21=10)).W
    assert ((W == 0) == (abs(W) < 1e-5)).all()
    assert 0 < (W == 0).all(axis=1).sum() < (W == 0).any(axis=1).sum()


def test_bounds_hold_the_whole_of_w_and_not_its_departure_from_v():
    solution = ref.solve(
        ref.MultiTaskProblem(*data("squared"), ridge=9, shared=0.1, bounds=(0, 0.1))
    )
    assert solution.certificate.gap <= TOL
    assert (solution.W - solution.v).min() < 0 <= solution.W.min()


@pytest.mark.parametrize("method", METHODS)
def test_bounds_that_meet_fix_a_weight_even_of_an_empty_column(monkeypatch, method):
    for setting in METHODS[method]:
        monkeypatch.setattr(*setting)
    X, y, tasks = data("logistic", d=3)
    bounds = [[0.3], [None], [2]], [[0.3], [None], [2]]
    X = sp.csr_array(X * [1, 1, 0])
    W = ref.solve(ref.MultiTaskProblem(X, y, tasks, loss="logistic", l21=1, bounds=bounds)).W
    assert W[::2].tolist() == [[0.3] * 3, [2] * 3]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_task_of_no_weight_lies_between_its_neighbours(loss, form):
    X, y, tasks = noisy(loss)
    options = {"loss": loss, "intercept": True, "sample_weight": tasks != 1, **GRAPH}
    W = ref.solve(ref.MultiTaskProblem(form(X), y, tasks, **options)).W
    np.testing.assert_allclose(W[:, 1], (0.3 * W[:, 0] + 4 * W[:, 2]) / 4.3, atol=1e-5)


@pytest.mark.parametrize("penalty", [{"ridge": 1}, {"l1": 1}, GRAPH])
def test_tasks_that_their_intercepts_fit_still_keep_their_bounds(penalty):
    X, _, tasks = data("hinge")
    options = {"loss": "squared_hinge", "intercept": True, "bounds": (1, 2), **penalty}
    solution = ref.solve(ref.MultiTaskProblem(X, tasks > 0, tasks, **options))
    assert solution.certificate.upper == pytest.approx(0 if penalty is GRAPH else 15)


@pytest.mark.parametrize("name", SUMS)
def test_a_matrix_of_targets_has_the_optimum_of_its_shuffled_rows(name):
    X, y, _ = data("squared")
    alike = ref.MultiTaskProblem(X, np.column_stack([y, y**2, -y]), intercept=True, **SUMS[name])
    scale = np.repeat([1, 1, 1 + 1e-13], len(X))  # Tasks of other weights are held apart.
    solutions = ref.solve(alike), ref.solve(replace(alike, sample_weight=scale))
    assert solutions[0].certificate.upper == pytest.approx(solutions[1].certificate.upper, 2 * TOL)


def test_a_working_set_respects_a_graph_and_bounds():
    X, y, tasks = data("squared", d=200)
    lower = np.where(np.arange(200) == 7, 0.5, 0)[:, None]
    X = X * np.logspace(-1, 1, 200)
    solution = ref.solve(ref.MultiTaskProblem(X, y, tasks, l1=300, bounds=(lower, 1), **GRAPH))
    assert solution.certificate.gap <= TOL
    assert solution.W[7].min() == 0.5
    assert solution.W.any(axis=1).sum() < 100


@pytest.mark.thorough
@pytest.mark.parametrize("term", scales.VARIATIONS)
def test_the_routes_agree_on_each_variation(term):
    """Both must certify, but for one case: no conic solver gives a Poisson fit's last digits."""
    solved = 0
    for seed in range(SEEDS):
        try:
            problem = scales.variation(seed, "unit", term)
            dual = ref.solve(problem).certificate
        except ref.InputError:  # It has no optimum.
            continue
        with warnings.catch_warnings():
            if problem.loss == "poisson" and dual.upper < 1e-20:  # The optimum is 0.
                warnings.simplefilter("ignore", ref.ConvergenceWarning)
            primal = ref.solve(problem, route="primal", tol=1e-7).certificate
        assert dual.upper == pytest.approx(primal.upper, rel=1e-7, abs=1e-12), seed
        solved += 1
    assert solved


@pytest.mark.parametrize(("seed", "term"), [(3094, "l21_squared"), (3101, "squared_hinge")])
def test_the_routes_agree_where_clarabels_defaults_stall(seed, term):
    assert_the_routes_agree(scales.variation(seed, "unit", term))


def test_a_weight_that_is_moved_onto_its_bound_does_not_end_a_graph_solve_early():
    flags = ["100000100101000011", "000100000001000001", "011010001000001001"]
    rates = [202, 456, 287, 988, 812, 831, 300, 867, 904, 898, 450, 993, 301, 168, 50, 723]
    rates += [701, 879]
    X = np.column_stack([*([int(mark) for mark in flag] for flag in flags), np.divide(rates, 1e5)])
    problem = ref.MultiTaskProblem(
        X,
        [4, 1, 0, 3, 2, 2, 12, 0, 0, 6, 4, 4, 2, 3, 2, 2, 5, 4],
        [0, 3, 1, 1, 2, 0, 0, 0, 1, 3, 2, 1, 0, 2, 2, 1, 3, 3],
        loss="poisson",
        loss_scale=0.5,
        intercept=True,
        graph=100,
        edges=[(0, 1, 0.2), (1, 2, 0.2), (2, 3, 0.2), (0, 3, 1)],
        bounds=([[0], [-1], [-np.inf], [-1]], [[2], [2], [np.inf], [0]]),
    )
    assert ref.solve(problem).certificate.upper == pytest.approx(3.233972121, rel=5e-10)
