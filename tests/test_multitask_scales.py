"""The multi-task models and F-space ridge on unscaled tables, against exact arithmetic.

A solve that misses its `tol` warns, and that warning fails a test.
"""

import dataclasses
import warnings
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from experiments.benchmark import scales
from reference.certificate import rounding
from reference.dual import floats
from reference.dual.multitask import convex
from reference.solutions import MultiTaskSolution

exact = np.vectorize(Fraction, otypes=[object])


def generated(seeds, scale):
    for seed in seeds:
        if scales.model_of(seed) != "labeling":
            problem = scales.problem(seed, scale)
            yield dataclasses.replace(problem, refine=False) if seed % 8 == 2 else problem


SEEDS = [range(8), pytest.param(range(8, 120), marks=pytest.mark.thorough)]


def test_ridge_regression_on_unix_time_is_solved():
    X = 1.7e9 + 60 * np.arange(5)[:, None]
    problem = ref.MultiTaskProblem(X, [0, 1, 3, 2, 5], [0] * 5, ridge=1, intercept=True)
    bounds = ref.solve(problem).certificate
    assert bounds.lower <= Fraction(74, 5) - Fraction(660**2, 36001) <= bounds.upper


@pytest.mark.parametrize("seeds", SEEDS)
def test_raw_tables_are_solved(seeds):
    assert max(ref.solve(p).certificate.gap for p in generated(seeds, "raw")) <= 1e-9


@pytest.mark.parametrize("seeds", SEEDS)
def test_on_extreme_tables_no_gap_is_reported_that_exact_arithmetic_denies(seeds):
    for problem in generated(seeds, "extreme"):
        with warnings.catch_warnings(action="ignore", category=ref.ConvergenceWarning):
            solution = ref.solve(problem)
        bounds, true = solution.certificate, ref.certify(problem, solution, rigorous=True)
        assert bounds.gap <= 1e-8
        assert bounds.lower <= true.upper
        # The exact bounds have some slack of their own, in the trace norm.
        assert bounds.upper >= true.upper * (1 - 1e-13)
        is_ridge = isinstance(problem, ref.FSpaceRidgeProblem)  # There the dual points differ.
        assert true.gap <= 2 * bounds.gap + (1e-11 if is_ridge else 1e-12)


@pytest.mark.parametrize(
    ("seed", "model"),
    [(61, "multitask"), (138, "multitask"), (156, "multitask"), (13, "weighted"), (16, "weighted")],
)
def test_large_columns_that_are_nearly_parallel_are_solved(seed, model):
    problem = scales.problem(seed, "extreme", model)
    assert ref.certify(problem, ref.solve(problem), rigorous=True).gap <= 1e-9


@pytest.mark.parametrize("seed", [72, 103, 270])
def test_a_large_intercept_is_rounded_together_with_the_weights(seed):
    problem = scales.problem(seed, "extreme", "multitask")
    solution = ref.solve(problem)
    assert abs(solution.intercept).max() > 1e6
    assert ref.certify(problem, solution, rigorous=True).gap <= 1e-9


@pytest.mark.parametrize(("seed", "model"), [(10_074, "multitask"), (10_018, "weighted")])
def test_the_dual_point_leaves_room_for_a_large_feature(seed, model):
    assert ref.solve(scales.problem(seed, "extreme", model)).certificate.gap <= 1e-9


def test_floats_are_found_whose_errors_cancel():
    X, w = np.c_[1.7e9 + 60 * np.arange(5), np.ones(5)], np.array([1 / 70, -1.7e9 / 70])
    z = exact(np.arange(5)) * Fraction(6, 7)
    miss = floats.product(X, w[:, None])[:, 0] - z.astype(float)
    assert abs(exact(X) @ exact(w) - z - miss).max() < 1e-14 < 1e-10 < abs(miss).max()
    assert abs(exact(X) @ exact(floats.cancelling(w, X, miss, abs(w))) - z).max() < 1e-11


@pytest.mark.parametrize("seed", [4, 48, 57, 122])
def test_stage_2_is_stationary_on_extreme_tables(seed):
    with warnings.catch_warnings(action="ignore", category=ref.ConvergenceWarning):
        assert ref.solve(scales.problem(seed, "extreme", "weighted")).stationarity <= 1e-7


@pytest.mark.parametrize(("seed", "term"), [(95, "none"), (233, "graph"), (444, "bounds")])
def test_extreme_tables_close_with_no_penalty_to_cover_them(seed, term):
    assert ref.solve(scales.variation(seed, "extreme", term)).certificate.gap <= 1e-9


@pytest.mark.parametrize("seed", [49, 64, 83])
def test_the_exact_bounds_of_ridge_are_tight_on_extreme_tables(seed):
    problem = scales.problem(seed, "extreme", "fridge")
    assert ref.certify(problem, ref.solve(problem), rigorous=True).gap <= 1e-11


@pytest.mark.parametrize("seed", range(6))
def test_ridge_in_f_space_encloses_the_exact_optimum(seed):
    """With one label, F-space has a coordinate for each of the two sets."""
    random = np.random.default_rng(seed)
    X = [1.7e9, 1.7e9, 0] + random.normal(size=(2 + 2 * seed, 3)) * [60, 1e4, 1e-3]
    Y = np.arange(len(X))[:, None] % 2
    A = exact(np.hstack([X, Y, 1 - Y]))
    S = A.T @ A + np.diag(exact([0.5, 0.5, 0.5, 0, 0]))
    for j in range(3):  # Eliminating the weights leaves the least squared errors.
        S = S - np.outer(S[:, j], S[j]) / S[j, j]
    bounds = ref.solve(ref.FSpaceRidgeProblem(X, Y, ridge=0.5)).certificate
    assert bounds.lower <= S.trace() <= bounds.upper


@pytest.mark.parametrize("accurate", [False, True])
@pytest.mark.parametrize("container", [np.array, sp.csr_array, sp.csc_array])
def test_a_product_that_cancels_is_enclosed(container, accurate):
    random = np.random.default_rng(0)
    A = random.normal(size=(4, 30)) * 10 ** random.uniform(-8, 8, 30)
    B = random.normal(size=(30, 3)) / abs(A).max(axis=0)[:, None]
    B[-1] = -A[0, :-1] @ B[:-1] / A[0, -1]
    value, error = rounding.product(container(A), B, accurate)
    assert (abs(exact(value) - exact(A) @ exact(B)) <= error).all()
    assert (error[0].max() < 1e-24) == accurate


def test_a_score_that_rounds_to_its_target_is_not_taken_for_a_fit():
    problem = ref.MultiTaskProblem([[1e17, 1, 1e17]], [0], [0], ridge=1e-30)
    assert ref.certify(problem, MultiTaskSolution(problem, [[1], [1], [-1]])).upper >= 1


@pytest.mark.parametrize("x", range(3, 40, 4))
def test_the_bounds_of_an_optimal_candidate_do_not_cross_the_optimum(x):
    problem = ref.MultiTaskProblem.mtfl([[x]], [1], [0], 1)
    bounds = ref.certify(problem, MultiTaskSolution(problem, [[x / (x * x + 1)]]))
    assert bounds.lower <= Fraction(1, x * x + 1) <= bounds.upper


def test_a_task_of_one_class_is_fitted_by_its_intercept_under_the_hinge_loss():
    X, y, tasks = [[1], [2], [3], [4]], [0, 1, 1, 1], [0, 0, 1, 1]
    solution = ref.solve(ref.MultiTaskProblem(X, y, tasks, loss="hinge", trace=1, intercept=True))
    assert (solution.W[0, 1], solution.intercept[1]) == (0, 1)


def test_several_tasks_are_solved_beside_one_that_its_intercept_fits():
    X, y, tasks = [[1], [2], [3], [4], [5], [6]], [0, 1, 1, 1, 1, 0], [0, 0, 1, 1, 2, 2]
    problem = ref.MultiTaskProblem(X, y, tasks, loss="hinge", ridge=1, intercept=True)
    assert np.allclose(ref.solve(problem).W, [[0.5, 0, -0.5]], atol=1e-4)


def test_factorisation_takes_over_when_conjugate_gradients_stall(monkeypatch):
    monkeypatch.setattr(convex, "CHEAP", 0)
    assert ref.solve(scales.problem(55, "extreme"), tol=1e-6).certificate.gap <= 1e-6


def test_a_gate_of_many_tasks_is_solved():
    assert ref.solve(scales.many_tasks(40)).certificate.gap <= 1e-9


@pytest.mark.parametrize("seed", [3, 161, 237, 435, 489, 5289, 5797, 6109, 6209, 6285])
def test_a_lucky_rounding_of_the_gradient_does_not_end_a_solve(seed):
    r = np.random.default_rng(seed)
    n, d, T = r.integers(6, 40), r.integers(2, 9), r.integers(2, 5)
    Z, kinds = r.normal(size=(n, d)), scales.ORDINARY + scales.EXTREME
    X = np.column_stack([kinds[r.integers(len(kinds))](r, z) for z in Z.T])
    X[:, -1] = X[:, 0 if r.random() < 0.2 else -1]
    Y = (Z @ r.normal(size=(d, T)) + r.normal(size=(n, T))) * 10 ** r.uniform(-2, 3, T)
    Y += r.choice([0, 1e3, 1e6], T)
    X, intercept = sp.csr_array(X) if r.random() < 0.2 else X, bool(r.random() < 0.7)
    problem = ref.MultiTaskProblem(X, Y, intercept=intercept, l21=10 ** r.uniform(-2, 3))
    assert ref.solve(problem).certificate.gap <= 1e-9
