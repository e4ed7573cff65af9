"""A solve that misses its `tol` warns, and that warning fails a test."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression, Ridge

import reference as ref
from reference.dual.multitask import blocks, convex, features, variances, working_set
from reference.problems.terms import LOSSES, Targets
from reference.solutions import MultiTaskSolution

TOL = 1e-9  # The dual route's default.
ROUNDING = 1e-12

every_loss = pytest.mark.parametrize("loss", LOSSES)


def data(loss, n=60, d=5, T=3, density=1.0):
    """Interleaved tasks that share one direction, each with every class."""
    rng = np.random.default_rng(0)
    X, tasks = rng.normal(size=(n, d)) * (rng.random((n, d)) < density), np.arange(n) % T
    z = X @ rng.normal(size=d) * (1 + tasks / T) + rng.normal(size=n) / 4
    targets = LOSSES[loss].targets
    if targets is Targets.NUMBERS:
        return X, np.round(np.exp(z.clip(max=6) / 2)) if LOSSES[loss].log_link else z, tasks
    K = 3 if targets is Targets.CLASSES else 2
    y = np.digitize(z, [-1, 1] if K == 3 else [0])
    y[: K * T] = np.arange(K * T) // T
    return X, y, tasks


def assert_same_optimum(*solutions):
    bounds = [solution.certificate for solution in solutions]
    assert max(b.gap for b in bounds) <= TOL
    assert max(b.lower for b in bounds) <= min(b.upper for b in bounds) * (1 + ROUNDING)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        ("squared", Ridge(alpha=0.25)),
        ("logistic", LogisticRegression(C=2, solver="newton-cg", tol=1e-10)),
        ("multinomial", LogisticRegression(C=2, solver="newton-cg", tol=1e-10)),
    ],
)
def test_stl_equals_scikit_learn_task_by_task(loss, peer, intercept):
    X, y, tasks = data(loss)
    problem = ref.MultiTaskProblem(X, y, tasks, loss=loss, ridge=0.25, intercept=intercept)
    solution = ref.solve(problem, tol=ROUNDING)
    # The objective exceeds the optimum by at least ridge·‖W - W*‖².
    radius = np.sqrt(ROUNDING * solution.certificate.upper / 0.25)
    for t, (W, b) in enumerate(
        zip(np.split(solution.W.T, 3), np.split(solution.intercept, 3), strict=True)
    ):
        peer.set_params(fit_intercept=intercept).fit(X[tasks == t], y[tasks == t])
        assert abs(W - peer.coef_).max() <= radius
        assert abs(b - peer.intercept_).max() <= radius * np.linalg.norm(X, axis=1).max()


@every_loss
def test_a_rank_deficient_optimum_has_exactly_its_rank(loss):
    solution = ref.solve(ref.MultiTaskProblem.mtfl(*data(loss, n=160, T=4), 20, loss=loss))
    assert solution.certificate.gap <= TOL
    assert np.linalg.matrix_rank(solution.W) == 1


@every_loss
@pytest.mark.parametrize("intercept", [False, True])
def test_a_heavy_trace_norm_gives_w_of_exactly_0(loss, intercept):
    solution = ref.solve(
        ref.MultiTaskProblem(*data(loss), loss=loss, trace=1e4, intercept=intercept)
    )
    assert solution.certificate.gap <= TOL
    assert not solution.W.any()


@every_loss
def test_features_of_0_give_w_of_0(loss):
    X, y, tasks = data(loss)
    solution = ref.solve(ref.MultiTaskProblem.mtfl(sp.csr_array(X.shape), y, tasks, 1, loss=loss))
    assert solution.certificate.gap <= TOL
    assert not solution.W.any()


def test_intercepts_alone_can_fit():
    X, _, tasks = data("squared")
    solution = ref.solve(ref.MultiTaskProblem(X, tasks / 10, tasks, ridge=1, intercept=True))
    assert solution.certificate.gap == 0
    np.testing.assert_allclose(solution.intercept, [0, 0.1, 0.2], atol=ROUNDING)


@every_loss
@pytest.mark.parametrize(("n", "d", "T"), [(48, 2, 8), (18, 3000, 3)], ids=["d < T", "d >> n"])
def test_every_shape_of_data_is_solved(loss, n, d, T):
    problem = ref.MultiTaskProblem.mtfl(*data(loss, n, d, T), 0.1, loss=loss)
    assert ref.solve(problem).certificate.gap <= TOL


@pytest.mark.thorough
@every_loss
@pytest.mark.parametrize("block_work", [np.inf, 0], ids=["task blocks or ADMM", "diagonal"])
@pytest.mark.parametrize(
    ("d", "T", "penalty"),
    [
        (6, 3, {"trace_squared": 1}),
        (3, 5, {"trace_squared": 1}),
        (6, 3, {"trace": 1, "shared": 0.5}),
        (6, 3, {"l21": 1, "l1": 0.2}),
        (3, 5, {"l1": 0.5, "shared": 2}),
    ],
)
def test_the_methods_for_large_sparse_data_find_the_same_optimum(
    loss, block_work, d, T, penalty, monkeypatch
):
    X, y, tasks = data(loss, 40, d, T, density=0.6)
    problem = ref.MultiTaskProblem(sp.csr_array(X), y, tasks, loss=loss, intercept=d > T, **penalty)
    factorised = ref.solve(problem)
    monkeypatch.setattr(convex, "CHEAP", 0)  # Or factorisation would do the work.
    monkeypatch.setattr(convex, "AFFORDABLE", 0)
    monkeypatch.setattr(blocks, "MAX_WORK", block_work)
    monkeypatch.setattr(features, "FEW_ENTRIES", 0)
    monkeypatch.setattr(features, "DENSE_SHARE", np.inf)
    assert_same_optimum(factorised, ref.solve(problem))


@every_loss
def test_sparse_and_dense_data_have_one_optimum(loss):
    X, y, tasks = data(loss, n=30, d=80, density=0.03)
    assert {0, 1, 2} <= set((X != 0).sum(axis=0))  # Unused, private and common features.
    problems = (
        ref.MultiTaskProblem.mtfl(A, y, tasks, 0.1, loss=loss) for A in (X, sp.coo_array(X))
    )
    assert_same_optimum(*map(ref.solve, problems))


@every_loss
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_units_of_the_features_do_not_matter(loss, unit):
    X, y, tasks = data(loss)
    problems = (
        ref.MultiTaskProblem(
            c * X, y, tasks, loss=loss, trace_squared=c * c, trace=c, intercept=True
        )
        for c in (1, unit)
    )
    assert_same_optimum(*map(ref.solve, problems))


@every_loss
@pytest.mark.parametrize("mean", [30, 100])
def test_intercepts_absorb_a_large_mean_of_the_features(loss, mean):
    X, y, tasks = data(loss, n=24)
    problems = (
        ref.MultiTaskProblem(A, y, tasks, loss=loss, trace_squared=1, intercept=True)
        for A in (X, X + mean)
    )
    assert_same_optimum(*map(ref.solve, problems))


def test_intercepts_absorb_a_large_mean_of_targets_that_are_almost_fitted():
    X, _, tasks = data("squared")
    problem = ref.MultiTaskProblem(X, X[:, 0] + 1e4, tasks, trace_squared=1e-4, intercept=True)
    solution = ref.solve(problem)
    assert solution.certificate.gap <= TOL
    np.testing.assert_allclose(solution.intercept, 1e4)


@every_loss
def test_a_task_of_one_row_is_fitted(loss):
    X, y, tasks = data(loss)
    tasks[-1] = 7
    solution = ref.solve(ref.MultiTaskProblem.mtfl(X, y, tasks, 1e-4, loss=loss))
    assert solution.certificate.gap <= TOL
    assert solution.predict(X[-1:], [7]) == pytest.approx(y[-1:], abs=0.01)


@every_loss
def test_a_warm_start_reaches_the_same_optimum_and_saves_rounds_at_it(loss):
    problem = ref.MultiTaskProblem(*data(loss), loss=loss, trace_squared=0.3, intercept=True)
    cold_gaps, warm_gaps = [], []
    cold = ref.solve(problem, progress=cold_gaps.append)
    other = ref.solve(dataclasses.replace(problem, trace_squared=30))
    starts = other, MultiTaskSolution(problem, other.W + 10)
    assert_same_optimum(cold, *(ref.solve(problem, start=start) for start in starts))
    assert_same_optimum(cold, ref.solve(problem, start=cold, progress=warm_gaps.append))
    assert len(warm_gaps) < len(cold_gaps)
    assert cold_gaps[-1] <= TOL < cold_gaps[0]


@every_loss
def test_running_out_of_time_warns_and_keeps_true_bounds(loss):
    problem = ref.MultiTaskProblem.mtfl(*data(loss), 1, loss=loss)
    with pytest.warns(ref.ConvergenceWarning, match="time_limit"):
        early = ref.solve(problem, time_limit=1e-9).certificate
    best = ref.solve(problem).certificate
    assert early.lower <= best.upper < early.upper


@every_loss
def test_a_gap_below_rounding_ends_at_the_best_that_was_found(loss, recwarn):
    solution = ref.solve(ref.MultiTaskProblem.mtfl(*data(loss), 1, loss=loss), tol=1e-30)
    assert solution.certificate.gap <= ROUNDING
    assert bool(recwarn) == (solution.certificate.gap > 0)


@pytest.mark.parametrize("weight", ["trace_squared", "trace", "ridge", "loss_scale"])
def test_a_weight_that_would_overflow_gets_a_clear_error(weight):
    problem = ref.MultiTaskProblem(np.eye(2), [1, 2], [0, 1], **{"ridge": 1, weight: 1e200})
    with np.errstate(over="ignore"), pytest.raises(ref.SolverError, match="rescale"):
        ref.solve(problem)


def wide(T=3, copies=0):
    random = np.random.default_rng(4)
    X = random.normal(size=(40, 300)) * 10 ** random.uniform(-1, 1, 300) + 3
    Y = X[:, :6] @ random.normal(size=(6, T)) + random.normal(size=(40, T))
    return np.c_[X, X[:, :copies]], Y


@pytest.mark.parametrize(("T", "copies"), [(3, 0), (1, 0), (4, 300)])
def test_newtons_method_on_the_variances_needs_no_other(T, copies, monkeypatch):
    monkeypatch.setattr(working_set, "rounds", lambda *_: iter(()))
    problem = ref.MultiTaskProblem(*wide(T, copies), l21=300, intercept=True)
    gaps = []
    cold = ref.solve(problem, progress=gaps.append)
    assert len(gaps) <= 12
    warm = ref.solve(problem.but(l21=400), start=cold)
    assert max(cold.certificate.gap, warm.certificate.gap) <= 1e-9
    assert 0 < warm.W.any(axis=1).sum() <= cold.W.any(axis=1).sum() < 60


def test_a_working_set_takes_over_from_the_variances(monkeypatch):
    monkeypatch.setattr(variances, "FEW", 2)
    monkeypatch.setattr(variances, "MANY", 3)
    assert ref.solve(ref.MultiTaskProblem(*wide(), l21=300)).certificate.gap <= 1e-9
