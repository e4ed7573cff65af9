"""A stage 1 that misses its `tol` warns, and that warning fails a test."""

import dataclasses
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

import reference as ref
from experiments.benchmark import scales
from reference.dual import weighted
from reference.dual.multitask.lagrangian import System
from reference.primal.solving import stage2 as primal_stage2
from reference.problems.weighted import NORMALIZERS

TOL = 1e-9  # The dual route's default.
ROUNDING = 1e-12


def data(n=48, d=4, T=3, K=3, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    y = (X @ rng.normal(size=(d, K)) + rng.normal(size=(n, K))).argmax(axis=1)
    return X, y, np.arange(n) % T


def solve(X, y, tasks, lam=0.3, **options):
    return ref.solve(ref.WeightedMultiTaskProblem(X, y, tasks, lam, **options))


def assert_same_optimum(*solutions):
    bounds = [solution.certificate for solution in solutions]
    assert max(b.gap for b in bounds) <= TOL
    assert max(b.lower for b in bounds) <= min(b.upper for b in bounds) * (1 + ROUNDING)


def test_stl_is_scikit_learns_softmax_for_the_gate_and_each_expert():
    X, y, tasks = data()
    solution = solve(X, y, tasks, 0.25, penalty="stl")
    peer = LogisticRegression(C=2, fit_intercept=False, solver="newton-cg", tol=1e-10)
    parts = [(X, tasks), *((X[tasks == t], y[tasks == t]) for t in range(3))]
    W = np.hstack([peer.fit(*part).coef_.T for part in parts])
    # The objective exceeds the optimum by at least λ‖W - W*‖².
    assert np.linalg.norm(solution.W - W) ** 2 <= TOL * solution.certificate.upper / 0.25


@pytest.mark.parametrize(
    "shape",
    [{"d": 2, "T": 6}, {"n": 15, "d": 2000}, {"n": 150, "d": 4000, "density": 0.005}, {"T": 1}],
    ids=["d < T", "d >> n", "text", "one task"],
)
def test_both_stages_converge_on_every_shape_of_data(shape):
    X, y, tasks = data(**shape)
    solution = solve(sp.csr_array(X) if "density" in shape else X, y, tasks, refine=True)
    problem, stage1 = solution.problem, solution.stage1
    first, last = (
        primal_stage2.evaluate(problem, stage1.W),
        primal_stage2.evaluate(problem, solution.W),
    )
    assert stage1.certificate.gap <= TOL
    assert last.stationarity <= TOL
    assert last.objective <= first.objective * (1 + ROUNDING)


def test_stage_2_of_a_nested_tree_is_stationary_for_the_certificate():
    solution = solve(*data(T=4), 1, parents={0: 4, 1: 4, 4: 5, 2: 5}, refine=True)
    assert solution.stationarity <= TOL


@pytest.mark.parametrize(("seed", "tol"), [(10_098, 1e-8), (10_058, 1e-9), (10_330, 1e-7)])
def test_stage_2_converges_where_rounding_defeats_conjugate_gradients(seed, tol):
    with patch.object(System, "times", autospec=True, side_effect=System.times) as products:
        assert ref.solve(scales.problem(seed, "extreme"), tol=tol).stationarity <= tol
    assert products.call_count < 10_000  # Left to themselves, they take up to 44,000.


def test_a_rank_deficient_optimum_has_exactly_its_rank():
    assert np.linalg.matrix_rank(solve(*data(), 100).W) == 1


def test_features_of_0_give_w_of_0():
    X, y, tasks = data()
    solution = solve(0 * X, y, tasks, refine=True)
    assert not solution.W.any()
    assert solution.stationarity == 0
    assert solution.stage1.certificate.upper == pytest.approx(2 * 48 * np.log(3))


def test_rows_of_unknown_task_enter_only_stage_2():
    X, y, tasks = data()
    membership = np.eye(3)[tasks] * (np.arange(48) < 30)[:, None]
    every, known = (solve(X[:n], y[:n], membership[:n], refine=True) for n in (48, 30))
    assert_same_optimum(every.stage1, known.stage1)
    assert not every.stage1.dual[30:].any()
    a, b = (primal_stage2.evaluate(every.problem, s.W) for s in (every, known))
    assert a.stationarity <= TOL < 1e-3 < b.stationarity


def test_a_row_of_two_tasks_is_half_a_row_of_each():
    X, y, first = data()
    second = np.where(np.arange(48) < 20, (first + 1) % 3, first)
    split = solve(X, y, np.maximum(np.eye(3)[first], np.eye(3)[second]), 0.3)
    doubled = solve(np.r_[X, X], np.r_[y, y], np.r_[first, second], 0.6)
    assert 2 * split.certificate.upper == pytest.approx(doubled.certificate.upper, rel=TOL)


def test_a_task_may_have_one_row_or_none():
    X, y, tasks = data()
    tasks[0] = 3
    solution = solve(X, y, np.eye(5)[tasks], 0.01)
    assert solution.certificate.gap <= TOL
    assert solution.predict(X[:1], "fix", tasks=[3]) == y[0]
    np.testing.assert_allclose(solution.predict_proba(X[:1], "fix", tasks=[4]), 1 / 3)


def test_a_warm_start_reaches_the_same_optimum_and_saves_rounds_at_it():
    X, y, tasks = data()
    membership = np.eye(3)[tasks]
    membership[0], membership[1] = 1, 0
    problem, cold_gaps, warm_gaps = ref.WeightedMultiTaskProblem(X, y, membership, 0.3), [], []
    cold = ref.solve(problem, progress=cold_gaps.append)
    other = ref.solve(dataclasses.replace(problem, lam=10, refine=True))
    again = ref.solve(problem, start=cold, progress=warm_gaps.append)
    assert_same_optimum(cold, again, ref.solve(problem, start=other))
    assert len(warm_gaps) < len(cold_gaps)


def test_running_out_of_time_warns_in_stage_1_and_shows_in_stage_2():
    problem = ref.WeightedMultiTaskProblem(*data(), 0.3)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        early = ref.solve(problem, time_limit=1e-9).certificate
    stage1 = ref.solve(problem)
    assert early.lower <= stage1.certificate.upper < early.upper
    stopped = weighted.refine(problem, stage1, tol=TOL, time_limit=1e-9, progress=None)
    np.testing.assert_allclose(stopped.W, stage1.W)
    assert stopped.stationarity == pytest.approx(
        primal_stage2.evaluate(problem, stage1.W).stationarity
    )
    assert stopped.stationarity > TOL


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_stage_2_has_the_derivatives_of_central_differences(normalizer):
    problem = ref.WeightedMultiTaskProblem(*data(8, T=2), 1, normalizer=normalizer)
    Z, E = np.random.default_rng(1).normal(size=(2, 8, problem.n_columns))
    loss, h = weighted.mixture(problem, np.arange(8)), 1e-5
    at, ahead, behind = (loss.expand(Z + step * E) for step in (0, h, -h))
    assert np.vdot(at.gradient, E) == pytest.approx((ahead.value - behind.value) / (2 * h))
    difference = (ahead.gradient - behind.gradient) / (2 * h)
    np.testing.assert_allclose(at.curvature(E), difference, atol=100 * h * h)


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_stage_2_of_a_weighted_tree_has_the_derivatives_of_central_differences(normalizer):
    options = {"parents": {0: 4, 1: 4, 4: 5, 2: 5}, "sample_weight": np.arange(1, 9) / 3}
    problem = ref.WeightedMultiTaskProblem(*data(8, T=4), 1, normalizer=normalizer, **options)
    Z, E = np.random.default_rng(1).normal(size=(2, 8, problem.n_columns))
    loss, h = weighted.mixture(problem, np.arange(8)), 1e-5
    at, ahead, behind = (loss.expand(Z + step * E) for step in (0, h, -h))
    assert np.vdot(at.gradient, E) == pytest.approx((ahead.value - behind.value) / (2 * h))
    difference = (ahead.gradient - behind.gradient) / (2 * h)
    np.testing.assert_allclose(at.curvature(E), difference, atol=100 * h * h)
    diagonal = sum(unit * at.curvature(unit + 0 * Z) for unit in np.eye(problem.n_columns))
    np.testing.assert_allclose(at.diagonal(), diagonal, atol=ROUNDING)
