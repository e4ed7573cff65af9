"""The optimum of another problem gets no pass, and is told which problem it solves."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import reference as ref
from experiments.benchmark import scales
from reference.validate import mistakes
from reference.validate.multitask.answer import Answer
from tests.validate import iterations as it

USERS_SURVIVE = mistakes.SURVIVED  # Read before any fixture narrows it.
random = np.random.default_rng(0)
X = random.normal(size=(2000, 10))
y = X @ random.normal(size=10) + 3 * random.normal(size=2000)
STL = ref.MultiTaskProblem.stl(X, y, lam=1)
TASKS = np.repeat(np.arange(4), 15)
Z = X[:60, :5]
t = (Z * random.normal(size=(4, 5))[TASKS]).sum(axis=1) + random.normal(size=60)
MTFL, RIDGE = ref.MultiTaskProblem.mtfl(Z, t, TASKS, 0.3), ref.MultiTaskProblem.stl(Z, t, TASKS, 2)
WMTL = ref.WeightedMultiTaskProblem(Z, t > 0, TASKS, 0.1)


def ridge(lam, X=X, y=y):
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)


def refused(problem, **parts):
    """Return the first finding on an answer that is within the tolerance, and does not pass."""
    verdict = ref.check(problem, **parts)
    assert (verdict.status, verdict.causes[-1]) == ("fail", "within_tolerance")
    assert verdict.suboptimality < verdict.tol
    return verdict.findings[0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("lam", "cause"), [(0, "no_penalty"), (0.5, "double_loss"), (2, "half_loss")]
)
def test_a_usual_slip_in_the_weight_fails_although_many_rows_hide_it(lam, cause, dtype):
    assert refused(STL, W=ridge(lam).astype(dtype)).cause == cause
    assert ref.check(STL, W=ridge(1).astype(dtype))


def test_any_other_weight_is_read_off_within_the_tolerance():
    found = refused(STL, W=ridge(1.7), diagnose=False)
    assert (found.cause, dict(found.values)) == ("weight", {"ridge": pytest.approx(1.7)})


@pytest.mark.parametrize(("true", "used"), [(1, 1.7), (1, 0.35), (0.0371, 0.0371 * 7), (1, 1 / 3)])
def test_with_one_feature_any_weight_that_could_be_typed_is_read_off(true, used):
    found = refused(replace(STL, X=X[:, :1], ridge=true), W=ridge(used, X[:, :1]))
    assert (found.cause, dict(found.values)) == ("weight", {"ridge": pytest.approx(used)})


def test_with_one_feature_every_step_of_a_descent_solves_another_weight_and_passes():
    x = X[:, :1]
    problem, best = replace(STL, X=x), ridge(1, x)
    for k in range(22, 42):
        W = best * (1 - 0.7**k)
        assert ridge((x.T @ y / W - x.T @ x).item(), x) == pytest.approx(W, rel=1e-15)
        assert ref.check(problem, W=W)


def test_other_models_and_mistakes_fail_within_the_tolerance():
    mtfl = ref.MultiTaskProblem.mtfl(X, y, np.arange(2000) % 2, 0.05)
    assert (
        refused(mtfl, W=ref.solve(replace(mtfl, trace_squared=0.1), tol=1e-14).W).cause
        == "half_loss"
    )
    V = ridge(1, np.c_[X, np.ones(2000)], y + 1)
    shifted = replace(STL, y=y + 1, intercept=True)
    assert refused(shifted, W=V[:-1], intercept=V[-1:]).cause == "penalized_intercept"
    assert refused(STL, W=ridge(1, X[:-1], y[:-1]), tol=1e-4).cause == "rows"
    Y = X[:, :2] > 0
    assert (
        refused(ref.FSpaceRidgeProblem(X, Y), W=ridge(0, X, ref.embedding(Y)).T).cause
        == "no_penalty"
    )


def test_a_constraint_that_hardly_binds_fails_within_the_tolerance():
    problem = replace(STL, y=y + X @ (np.r_[-0.001, np.arange(1.1, 10)] - ridge(0)))
    W = np.r_[0, ridge(1, X[:, 1:], problem.y)]
    assert "feature 0, which it holds at 0" in refused(problem, W=W).sentence
    assert ref.check(problem, W=ridge(1, X, problem.y))


def test_multipliers_for_another_c_fail_within_the_tolerance():
    problem = ref.LabelingProblem(Z[:10], Z[:10, :2] + X[60:70, :2] > 0, C=0.3)
    alpha = ref.solve(replace(problem, C=0.297), tol=1e-13).alpha
    assert dict(refused(problem, alpha=alpha, tol=1e-3).values) == {"C": pytest.approx(0.297)}


def test_a_run_that_ends_at_another_optimum_within_the_tolerance_has_stalled():
    run = ref.check_run(STL, [ridge(0) * (1 - 0.1**k) for k in range(20)])
    assert (bool(run), run.trend, run.verdict.causes[0]) == (False, "stalled", "no_penalty")


def test_descent_on_orthogonal_features_passes_though_each_iterate_solves_another_ridge():
    Q = 40 * np.linalg.qr(X).Q
    problem, best = replace(STL, X=Q), ridge(1, Q)
    for k in (22, 30, 40):
        assert ref.check(problem, W=best * (1 - 0.7**k))


def test_a_hard_margin_that_is_optimal_for_several_weights_passes():
    problem = scales.problem(7007, "unit")  # The hinge loss, under a trace norm, at rank 1.
    best = ref.solve(problem)
    assert np.allclose(ref.solve(replace(problem, trace_squared=4.6)).W, best.W, atol=1e-5)
    W = best.W * (1 + 3e-7 * np.random.default_rng(0).normal(size=best.W.shape))
    assert ref.check(problem, W=W, intercept=best.intercept, tol=1e-5)


def test_scikit_learns_iterative_ridges_pass():
    for solver in ("sparse_cg", "lsqr", "sag"):
        model = Ridge(1, fit_intercept=False, solver=solver, random_state=0).fit(X, y)
        assert ref.check(STL, W=model.coef_)


def confined(problem, project, steps=400):
    """Return the optimum under a constraint, by the three-operator splitting of Davis and Yin."""
    gradient, curvature, shape = it.loss_gradient(problem)
    S = np.zeros(shape)
    for _ in range(steps):
        W = project(S)
        S += it.shrunk(2 * W - S - gradient(W) / curvature, 1 / curvature, *it.weights(problem)) - W
    return W


def tied(W, columns=(1, 3)):
    W = W.copy()
    W[:, columns] = W[:, columns].mean(axis=1, keepdims=True)
    return W


@pytest.mark.parametrize("problem", [MTFL, RIDGE], ids=["mtfl", "ridge"])
@pytest.mark.parametrize(
    ("project", "words"),
    [
        (lambda W: W.clip(0), "holds at 0. No weight is negative"),
        (lambda W: W.clip(-0.5, 0.5), "at the bounds -0.5 and 0.5"),
        (lambda W: W.clip(-0.3, 0.8), "at the bounds -0.3 and 0.8"),
        (lambda W: W.clip(None, 0.4), "at an upper bound of 0.4"),
        (tied, "columns [1, 3], which it holds equal"),
        (lambda W: tied(W, (0, 1, 2)), "columns [0, 1, 2], which it holds equal"),
    ],
)
def test_a_constraint_is_named_by_the_entries_that_it_holds(problem, project, words):
    verdict = ref.check(problem, W=confined(problem, project))
    assert verdict.causes[0] == "constrained"
    assert words in verdict.diagnosis[0]
    assert "subspace" not in verdict.causes


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ([4, 6, 8, 10], "class column 0 of each task"),
        ([5, 7, 9, 11], "class column 1"),
        ([0], "columns 0"),
    ],
)
def test_columns_of_wmtl_that_are_fixed_at_0_are_named(columns, words):
    W = confined(WMTL, lambda W: W * ~np.isin(np.arange(12), columns), 1500)
    verdict = ref.check(WMTL, W=W)
    assert words in verdict.diagnosis[0]
    assert "holds at 0" in verdict.diagnosis[0]


@pytest.mark.parametrize(("seed", "lam"), [(0, 5), (1, 30), (2, 30), (3, 10)])
def test_a_tie_is_named_although_the_optimum_has_lost_rank(seed, lam):
    random = np.random.default_rng(seed)
    A, tasks = random.normal(size=(100, 6)), np.arange(100) % 5
    targets = (A * random.normal(size=(5, 6))[tasks]).sum(axis=1)
    problem = ref.MultiTaskProblem.mtfl(A, targets, tasks, lam)
    verdict = ref.check(problem, W=confined(problem, tied, 4000))
    assert "columns [1, 3], which it holds equal" in verdict.diagnosis[0]


@pytest.mark.parametrize("lam", [10, 20])
def test_bounds_are_named_although_the_optimum_has_lost_rank(lam):
    problem = replace(MTFL, trace_squared=lam)
    W = ref.solve(replace(problem, bounds=(-0.2, 0.3)), tol=1e-12).W
    assert np.linalg.matrix_rank(W, rtol=1e-4) < 4
    assert "at the bounds -0.2 and 0.3" in ref.check(problem, W=W).diagnosis[0]


def test_one_intercept_for_all_tasks_is_named():
    A = np.hstack([Z * (k == TASKS)[:, None] for k in range(4)])
    model = Ridge(2).fit(A, t)
    parts = {"W": model.coef_.reshape(4, 5).T, "intercept": np.full(4, model.intercept_)}
    verdict = ref.check(replace(RIDGE, intercept=True), **parts)
    assert "the intercepts, which it holds equal" in verdict.diagnosis[0]


def test_a_loss_that_has_gone_flat_explains_nothing():
    """The scores are past every margin, so a hinge loss would leave only the penalty's pull."""
    problem = ref.MultiTaskProblem(1e6 * Z[:4], t[:4] > t[:4].mean(), loss="logistic", ridge=1)
    W = ref.solve(problem).W * np.c_[[0.9, 1, 1.1, 1, 1]]
    assert ref.check(problem, W=W).causes[0] == "unconverged"


@pytest.mark.parametrize("lam", [2, 4])
def test_columns_at_0_are_named_although_the_optimum_has_lost_rank(lam):
    problem = replace(WMTL, lam=lam)
    W = confined(problem, lambda W: W * ~np.isin(np.arange(12), [4, 6, 8, 10]), 1000)
    assert (
        "class column 0 of each task, which it holds at 0" in ref.check(problem, W=W).diagnosis[0]
    )


@pytest.mark.parametrize(("power", "lam"), [(1, 0.3), (1, 0.03), (0.75, 0.3), (0.25, 0.3)])
def test_another_power_in_the_update_of_d_is_read_off_as_a_spectral_penalty(power, lam):
    (G, c), D = it.quadratics(MTFL), np.eye(5) / 5
    for _ in range(1000):
        W = np.linalg.solve(D @ G + lam * np.eye(5), D @ c[:, :, None])[:, :, 0].T
        U, sigma, _ = np.linalg.svd(W, full_matrices=False)
        D = U * sigma ** (2 * power) @ U.T / (sigma ** (2 * power)).sum()
    verdict = ref.check(replace(MTFL, trace_squared=lam), W=W)
    assert verdict.causes[0] == "spectral"
    assert f"derivative is the power {1 - 2 * power:g}" in verdict.diagnosis[0]


def test_a_run_at_widening_budgets_has_stalled_once_its_last_iterates_agree():
    gradient, curvature, shape = it.loss_gradient(WMTL)
    W, iterates = np.zeros(shape), []
    for k in range(1, 3001):
        parts = np.hsplit(W - gradient(W) / curvature, [4])
        W = np.hstack([it.shrunk(part, 1 / curvature, 0.1, 0, 0) for part in parts])
        iterates += [W] * (k in (1, 3, 10, 30, 100, 1000, 3000))
    run = ref.check_run(WMTL, iterates)
    assert (run.trend, run.verdict.causes) == ("stalled", ("separate_penalties", "stalled"))
    end, budgets = ridge(500), [1, 2, 4, 8, 16, 32, 64, 128, 2000, 4000]
    assert ref.check_run(STL, [end * (1 - 0.99**k) for k in budgets]).trend == "stalled"
    assert ref.check_run(STL, [end * (1 - 0.9999**k) for k in budgets]).trend == "improving"


def test_a_librarys_defaults_are_named_first():
    A, labels = X[:200], y[:200] > 1
    for model, loss, words in [
        (LinearSVC(), "hinge", "squared hinge loss, and for a penalty that covers the intercepts"),
        (LinearSVC(fit_intercept=False), "hinge", "squared hinge loss"),
        (LogisticRegression(solver="liblinear"), "logistic", "covers the intercepts"),
    ]:
        model.fit(A, labels)
        problem = ref.MultiTaskProblem(
            A, labels, loss=loss, ridge=0.5, intercept=model.fit_intercept
        )
        verdict = ref.check(problem, W=model.coef_.T, intercept=np.ravel(model.intercept_))
        assert words in verdict.diagnosis[0]


def test_another_delta_is_read_off_but_none_so_small_that_the_loss_vanishes():
    huber = replace(RIDGE, loss="huber", delta=0.7)
    for problem in (RIDGE, replace(huber, delta=1.5)):
        found = ref.check(problem, W=ref.solve(huber, tol=1e-13).W).findings[0]
        assert (found.cause, dict(found.values)) == ("loss", {"delta": pytest.approx(0.7, 1e-3)})
    assert ref.check(huber, W=ref.solve(RIDGE).W).causes[0] == "loss"
    assert ref.check(STL, W=ridge(500) * (1 - 0.9999**4000)).causes[0] == "unconverged"


def test_an_unknown_bug_is_told_the_evidence_first():
    verdict = ref.check(STL, W=ridge(1, np.tanh(X)))
    assert verdict.diagnosis[0].startswith("The optimality conditions miss by")
    verdict = ref.check(STL, W=np.linalg.solve(X.T @ X + np.eye(10), X.T @ y + 500 * np.eye(10)[3]))
    assert verdict.diagnosis[0].startswith("The optimality conditions fail only in feature 3")


@pytest.mark.parametrize("error", [MemoryError, np.linalg.LinAlgError, OverflowError])
def test_a_diagnosis_that_breaks_down_costs_no_verdict(error, monkeypatch):
    def broken(*_, **__):
        raise error

    monkeypatch.setattr(mistakes, "SURVIVED", USERS_SURVIVE)
    first = mistakes.MISTAKES[0]._replace(test=broken)
    monkeypatch.setattr(mistakes, "MISTAKES", [first, *mistakes.MISTAKES])
    assert ref.check(STL, W=ridge(300)).causes[0] == "weight"
    monkeypatch.setattr(Answer, "__init__", broken)
    assert ref.check(STL, W=ridge(300)).status == "fail"
    assert ref.check(STL, W=ridge(1))


def test_a_bug_in_a_diagnosis_fails_the_test_that_meets_it(monkeypatch):
    bug = mistakes.MISTAKES[0]._replace(test=lambda here: here.misspelt)
    monkeypatch.setattr(mistakes, "MISTAKES", [bug])
    with pytest.raises(AttributeError, match="misspelt"):
        ref.check(STL, W=ridge(300))


@pytest.mark.thorough
def test_the_memory_of_a_diagnosis_is_linear_in_the_rows():
    n, random = 50_000, np.random.default_rng(1)
    problem = ref.MultiTaskProblem.mtfl(
        random.normal(size=(n, 10)), random.normal(size=n), np.arange(n) % 10, 1
    )
    tracemalloc.start()
    verdict = ref.check(problem, W=random.normal(size=(10, 10)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict.status == "fail"
    assert peak < 100e6 + 20 * problem.X.nbytes


@pytest.mark.parametrize("noise", [0, 1e-14, 1e-9, 1e-6])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_an_answer_that_attains_an_optimum_of_0_passes_though_it_needs_no_penalty(loss, noise):
    rng = np.random.default_rng(0)
    rows, w = rng.normal(size=(12, 3)), rng.normal(size=3)
    terms = {"loss": loss, "graph": 0.003, "edges": [(0, 1), (1, 2)]}
    problem = ref.MultiTaskProblem(rows, rows @ w > 0, np.arange(12) % 3, **terms)
    W = np.outer(2 * w / abs(rows @ w).min(), np.ones(3))  # Every margin is at least 2.
    assert ref.check(problem, W=W + noise * rng.normal(size=W.shape)).status == "pass"
    assert ref.check(problem, W=W * [1, 2, 3]).causes[0] == "no_penalty"
