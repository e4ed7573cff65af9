import itertools
import warnings

import cvxpy as cp
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge

import reference as ref
from reference.primal.penalties import FORMS
from reference.primal.solving import solvers
from reference.problems.multitask import LOSSES

TOL = 1e-7  # The primal route's default. Missing it raises ConvergenceWarning, which fails a test.
needs_ecos = pytest.mark.skipif("ECOS" not in cp.installed_solvers(), reason="ECOS is optional")


def data(loss, n=20, d=3, seed=0):
    """Two tasks of unequal size, each with every class."""
    rng = np.random.default_rng(seed)
    X, tasks = rng.normal(size=(n, d)), (np.arange(n) >= n // 3).astype(int)
    z = X @ rng.normal(size=d) + rng.normal(size=n)
    if loss == "squared":
        return X, z, tasks
    if loss == "poisson":
        return X, rng.poisson(np.exp(z / 2)), tasks
    K = 3 if loss == "multinomial" else 2
    y = np.digitize(z, [-1, 1] if K == 3 else [0])
    y[:K] = y[-K:] = np.arange(K)
    return X, y, tasks


def solve(problem, **options):
    return ref.solve(problem, route="primal", **options)


def assert_one_optimum(solutions):
    bounds = [solution.certificate for solution in solutions]
    assert max(b.gap for b in bounds) <= TOL
    assert max(b.upper for b in bounds) == pytest.approx(min(b.lower for b in bounds), rel=2 * TOL)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_forms_agree_under_every_loss(loss, solver):
    weights = {"trace_squared": 0.2, "trace": 0.3, "ridge": 0.1, "loss_scale": 4}
    problem = ref.MultiTaskProblem(
        *data(loss), loss=loss, task_mean=True, intercept=True, **weights
    )
    assert_one_optimum([solve(problem, solver=solver, form=form) for form in FORMS])


@pytest.mark.parametrize("weights", list(itertools.product([0, 0.7], repeat=3))[1:])
def test_the_forms_agree_under_every_mix_of_penalties(weights):
    weights = dict(zip(["trace_squared", "trace", "ridge"], weights, strict=True))
    problem = ref.MultiTaskProblem(*data("squared"), **weights)
    assert_one_optimum([solve(problem, form=form) for form in FORMS])


@needs_ecos
@pytest.mark.parametrize("loss", LOSSES)
def test_ecos_solves_stl(loss):
    problem = ref.MultiTaskProblem.stl(*data(loss), 0.5, loss=loss)
    assert_one_optimum([solve(problem, solver="ECOS"), solve(problem)])


@pytest.mark.parametrize(
    ("loss", "peer"),
    [("squared", Ridge(alpha=0.5)), ("logistic", LogisticRegression(C=1, tol=1e-12))],
)
def test_stl_equals_scikit_learn_task_by_task(loss, peer):
    X, y, tasks = data(loss)
    solution = solve(ref.MultiTaskProblem(X + 2, y, tasks, loss=loss, ridge=0.5, intercept=True))
    for t in (0, 1):
        peer.fit(X[tasks == t] + 2, y[tasks == t])
        # A gap of TOL pins W to about its square root.
        np.testing.assert_allclose(solution.W[:, t], peer.coef_.ravel(), atol=TOL**0.5)
        np.testing.assert_allclose(solution.intercept[t], peer.intercept_, atol=TOL**0.5)


@pytest.mark.parametrize(
    ("loss", "derivative"),
    [
        ("squared", lambda Y, Z: 2 * (Z - Y)),
        ("logistic", lambda Y, Z: -Y * expit(-Y * Z)),
        ("multinomial", lambda Y, Z: softmax(Z, axis=1) - Y),
    ],
)
def test_the_dual_point_is_the_weighted_gradient(loss, derivative):
    X, y, tasks = data(loss)
    problem = ref.MultiTaskProblem(X, y, tasks, loss=loss, trace_squared=1, loss_scale=3)
    solution = solve(problem)
    Z = solution.scores(X, tasks).reshape(problem.targets.shape)
    np.testing.assert_allclose(solution.dual, 3 * derivative(problem.targets, Z), atol=TOL**0.5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_very_small_and_very_large_features_are_solved(loss, scale, form):
    X, y, tasks = data(loss, n=60)
    problem = ref.MultiTaskProblem.mtfl(X * scale, y, tasks, 1, loss=loss)
    assert solve(problem, form=form).certificate.gap <= TOL


@pytest.mark.parametrize("form", FORMS)
def test_a_weak_penalty_on_separable_data_is_solved(form):
    X, _, tasks = data("hinge")
    problem = ref.MultiTaskProblem.mtfl(X, X[:, 0] > 0, tasks, 1e-5, loss="hinge")
    assert solve(problem, form=form).certificate.gap <= TOL


def test_an_optimum_near_zero_keeps_true_bounds_and_warns_if_missed():
    # Each task needs w = 1e-6, so the optimum is ‖W‖_*² = 2e-12.
    X, y, tasks = [[1e6], [-1e6], [1e6], [-1e6]], [1, 0, 1, 0], [0, 0, 1, 1]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ref.ConvergenceWarning)
        bounds = solve(ref.MultiTaskProblem.mtfl(X, y, tasks, 1, loss="hinge")).certificate
    assert bounds.lower * (1 - 1e-12) <= 2e-12 <= bounds.upper * (1 + 1e-12)
    assert any(w.category is ref.ConvergenceWarning for w in caught) == (bounds.gap > TOL)


def test_an_intercept_absorbs_large_offsets():
    X, y, tasks = data("squared")
    problems = [
        ref.MultiTaskProblem(X + offset, y + offset, tasks, trace=1, intercept=True)
        for offset in (0, 1e4)
    ]
    assert_one_optimum([solve(problem) for problem in problems])


def test_wide_sparse_data_is_solved_in_its_row_space():
    X = sp.random_array((8, 50_000), density=1e-3, rng=0)
    solution = solve(ref.MultiTaskProblem.mtfl(X, np.arange(8), np.arange(8) % 3, 1), form="mtfl")
    assert solution.W.shape == (50_000, 3)
    assert solution.certificate.gap <= TOL


@pytest.mark.parametrize(("x", "y", "trace"), [(0, 1, 1), (1, 0, 1), (1, 1, 1e6)])
def test_zero_features_zero_targets_or_a_heavy_penalty_give_zero_weights(x, y, trace):
    X, targets, tasks = data("squared")
    solution = solve(ref.MultiTaskProblem(x * X, y * targets, tasks, trace=trace))
    np.testing.assert_allclose(solution.W, 0, atol=1e-9)
    assert solution.certificate.upper == pytest.approx(y * targets @ targets, rel=TOL)


@pytest.mark.parametrize(
    ("shape", "options", "error", "message"),
    [
        ((9, 3, 2), {"form": "dual"}, ref.InputError, "form"),
        pytest.param((9, 3, 2), {"solver": "ECOS"}, ref.InputError, "lacks", marks=needs_ecos),
        ((90, 3, 90), {"solver": "CLARABEL"}, ref.TooLargeError, "93 .* solver='SCS'"),
        ((600, 3, 600), {}, ref.TooLargeError, "603 rows in a semidefinite cone"),
        ((10_000, 201, 2), {}, ref.TooLargeError, "products"),
        ((100_001, 1, 2), {}, ref.TooLargeError, "scores"),
    ],
)
def test_refusals_come_before_the_solver(monkeypatch, shape, options, error, message):
    monkeypatch.delattr(solvers, "in_worker")
    n, d, T = shape
    problem = ref.MultiTaskProblem.mtfl(np.ones((n, d)), np.ones(n), np.arange(n) % T, 1)
    with pytest.raises(error, match=message):
        solve(problem, **options)


@pytest.mark.thorough
def test_school_reaches_its_known_optimum(shared):
    school = scipy.io.loadmat(shared / "data" / "school" / "school.mat")
    X, y = np.vstack(school["X"][0]), np.vstack(school["Y"][0]).ravel()
    tasks = np.repeat(np.arange(139), [len(part) for part in school["Y"][0]])
    solution = solve(ref.MultiTaskProblem.mtfl(X, y, tasks, 100))
    assert solution.certificate.upper == pytest.approx(2071971.430, rel=TOL)
