import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import approx_fprime

import reference as ref
from reference.primal.penalties import FORMS
from reference.primal.solving import solvers, stage2
from reference.primal.weighted import program
from reference.problems.weighted import NORMALIZERS
from reference.solutions import WeightedSolution

TOL = 1e-7  # The primal route's default.
needs_ecos = pytest.mark.skipif("ECOS" not in cp.installed_solvers(), reason="ECOS is optional")


def make(n_classes=3, lam=1, convert=np.asarray, **options):
    """Two tasks. Row 0 has both, and row 1 has none."""
    rng = np.random.default_rng(0)
    X, tasks = rng.normal(size=(12, 4)), np.eye(2)[np.arange(12) % 2]
    tasks[0], tasks[1] = 1, 0
    y = X[:, :n_classes].argmax(axis=1)
    return ref.WeightedMultiTaskProblem(convert(X), y, tasks, lam, **options)


def solve(problem, **options):
    return ref.solve(problem, route="primal", **options)


def fit_term(problem, W):
    """Return -Σ ln p(y | x), from the solution's own predictions."""
    proba = WeightedSolution(problem, W.reshape(4, -1)).predict_proba(problem.X)
    return -np.log(proba[np.arange(len(proba)), problem.class_index]).sum()


def norms(problem):
    return ("fro", "fro") if problem.penalty == "stl" else ("nuc", 2)


def objective(problem, W):
    return fit_term(problem, W) + problem.lam * np.linalg.norm(W, norms(problem)[0]) ** 2


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_the_forms_agree_on_stage_1(solver):
    bounds = [solve(make(), solver=solver, form=form).certificate for form in FORMS]
    assert max(b.upper for b in bounds) == pytest.approx(min(b.lower for b in bounds), rel=2 * TOL)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", pytest.param("ECOS", marks=needs_ecos)])
def test_every_solver_certifies_stl_on_sparse_data(solver):
    solution = solve(make(penalty="stl", convert=sp.csr_array), solver=solver)
    assert solution.certificate.gap <= TOL
    assert not solution.dual[1].any()


def test_stage_1_is_multinomial_learning_with_the_gate_as_one_more_task():
    X = np.random.default_rng(1).normal(size=(14, 3))
    y, tasks = (X[:, 0] > 0).astype(int), (X[:, 1] > 0).astype(int)
    stacked = np.vstack([X, X]), np.r_[tasks, y], np.r_[np.full(14, -1), tasks]
    plain = solve(ref.MultiTaskProblem.mtfl(*stacked, 0.5, loss="multinomial"))
    gated = solve(ref.WeightedMultiTaskProblem(X, y, tasks, 0.5))
    assert gated.certificate.upper == pytest.approx(plain.certificate.upper, rel=2 * TOL)


@pytest.mark.parametrize("penalty", ["mtfl", "stl"])
@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_stationarity_matches_its_definition_by_finite_differences(normalizer, penalty):
    problem = make(lam=0.3, normalizer=normalizer, penalty=penalty)
    W = np.random.default_rng(2).normal(size=(4, 8))
    gradient = approx_fprime(W.ravel(), lambda w: fit_term(problem, w)).reshape(W.shape)
    E = objective(problem, W)
    conjugate = np.linalg.norm(gradient, norms(problem)[1]) ** 2 / (4 * 0.3)
    slack = E - fit_term(problem, W) + conjugate + (gradient * W).sum()
    point = stage2.evaluate(problem, W)
    assert point.objective == pytest.approx(E, rel=1e-12)
    assert point.stationarity == pytest.approx(slack / E, rel=1e-5)  # Forward differences.


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_the_convex_step_majorises_stage_2_and_touches_it(normalizer):
    problem = make(normalizer=normalizer)
    anchor, *others = np.random.default_rng(3).normal(size=(4, 4, 8))
    r = stage2.evaluate(problem, anchor).posterior
    model = program(problem, "nuclear", False, r)

    def excess(W):
        model.linear.W.value = W
        return model.loss.cost.value + (r * np.log(r)).sum() - fit_term(problem, W)

    assert excess(anchor) == pytest.approx(0, abs=1e-10)
    assert min(map(excess, others)) > 0


@pytest.mark.parametrize("penalty", ["mtfl", "stl"])
@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_stage_2_descends_to_a_stationary_point(normalizer, penalty):
    problem = make(2, normalizer=normalizer, penalty=penalty, refine=True)
    solution = solve(problem, tol=1e-5)
    assert objective(problem, solution.W) < objective(problem, solution.stage1.W)
    assert solution.stationarity <= 1e-5
    # That figure is the certificate's. The route's own, a ratio to E, differs by roundings.
    own = stage2.evaluate(problem, solution.W).stationarity
    assert solution.stationarity == pytest.approx(own, rel=0, abs=1e-14)


def test_stage_2_rejects_a_step_that_raises_its_objective(monkeypatch):
    problem = make()
    stage1 = solve(problem)
    monkeypatch.setattr(stage2, "fit", lambda *_, **__: (50 * stage1.W, None))
    refined = stage2.refine(problem, stage1, tol=TOL, time_limit=None, solver=None, form=None)
    np.testing.assert_array_equal(refined.W, stage1.W)
    assert refined.stationarity > TOL


def test_a_stage_2_that_is_too_large_is_refused_before_stage_1(monkeypatch):
    monkeypatch.delattr(solvers, "in_worker")
    tasks = np.zeros((20_000, 2))
    tasks[:2] = np.eye(2)
    X, y = np.ones((20_000, 1)), np.arange(20_000) % 2
    with pytest.raises(ref.TooLargeError, match="120,000 scores"):
        solve(ref.WeightedMultiTaskProblem(X, y, tasks, 1, refine=True))
