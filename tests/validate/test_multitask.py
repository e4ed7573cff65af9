"""Verdicts on multi-task weights."""

import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.validate import mistakes


def make(loss="squared", d=6, T=4, n=50, **options):
    random = np.random.default_rng(3)
    X, tasks = random.normal(size=(n, d)), np.sort(np.arange(n) ** 2 * T // n**2)
    truth = random.normal(size=(T, 2)) @ random.normal(size=(2, d))
    y = (X * truth[tasks]).sum(axis=1) + random.normal(size=n) + 0.5
    if loss != "squared":
        y = np.arange(n) % 3 if loss == "multinomial" else np.where(y > 0, 1, -1)
    return ref.MultiTaskProblem(X, y, tasks, loss=loss, **(options or {"trace_squared": 0.3}))


def answer(problem, **changes):
    solution = ref.solve(replace(problem, **changes))
    return {"W": solution.W, "intercept": solution.intercept}


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [{"trace_squared": 0.3}, {"trace": 0.1, "ridge": 0.01, "task_mean": True, "intercept": True}],
)
def test_the_primal_route_passes_with_all_that_it_reports(loss, options):
    problem = make(loss, **options)
    s = ref.solve(problem, route="primal")
    verdict = ref.check(
        problem, W=s.W, intercept=s.intercept, D=s.D, Omega=s.Omega, objective=s.certificate.upper
    )
    assert verdict
    assert verdict.diagnosis == verdict.causes == ()


def test_figures_match_a_problem_solved_by_hand():
    # (1 - w)² + (2 - w)² + w² is 2 at w = 1, and 5 at w = 2.
    verdict = ref.check(ref.MultiTaskProblem.stl([[1], [1]], [1, 2], [0, 0], 1), W=[2])
    assert not verdict
    figures = verdict.objective, verdict.lower, verdict.upper, verdict.suboptimality
    assert figures == pytest.approx((5, 2, 2, 1.5))
    # The objective is 2 + 3 (w - 1)², so our own w is only within this of 1.
    error = math.sqrt((verdict.upper - verdict.lower) / 3) + 1e-8
    assert verdict.distance == pytest.approx(1, abs=2 * error / (1 - error))
    assert verdict.formula == "sum_t sum_i (y - z)^2 + 1 ||W||_F^2, where z = x.w_t"
    assert str(verdict).startswith("FAIL: suboptimality 1.5, tolerance 1e-06\n")


@pytest.mark.parametrize(("tol", "status"), [(1.51, "pass"), (1.5, "undecided"), (1.49, "fail")])
def test_the_tolerance_decides_only_where_the_bounds_do(tol, status):
    problem = ref.MultiTaskProblem.stl([[1], [1]], [1, 2], [0, 0], 1)
    assert ref.check(problem, W=[2], tol=tol).status == status


def test_a_right_answer_is_undecided_while_the_optimum_is_unknown():
    problem = make("logistic")
    verdict = ref.check(problem, **answer(problem), time_limit=1e-9)
    assert (verdict.status, verdict.causes) == ("undecided", ("bounds",))


def test_a_tolerance_below_rounding_leaves_the_exact_optimum_undecided():
    problem = ref.MultiTaskProblem.stl([[1], [1]], [1, 2], [0, 0], 1)
    assert ref.check(problem, W=[1], tol=1e-17).status == "undecided"


def test_every_optimum_of_a_tie_passes_with_no_distance():
    # Only the diagonal is fitted, and [[a, c], [c, a]] has trace norm 2a for any |c| <= a.
    problem = ref.MultiTaskProblem(np.eye(2), [2, 2], [0, 1], trace=2)
    for c in (0, 0.5, -1):
        verdict = ref.check(problem, W=[[1, c], [c, 1]])
        assert (verdict.status, verdict.distance) == ("pass", None)
    assert ref.check(problem, W=[[1, 1.1], [1.1, 1]]).status == "fail"


def test_distance_is_given_without_ridge_where_the_optimum_is_unique():
    problem = make()
    assert ref.check(problem, W=1.5 * answer(problem)["W"]).distance == pytest.approx(0.5)


@pytest.mark.parametrize("level", [0.0, 0.1])
def test_an_optimum_of_zero_forgives_rounding_and_nothing_more(level):
    problem = replace(make(trace=1, intercept=True), y=np.full(50, level))
    W, b = np.full((6, 4), 1e-11), np.full(4, level)
    assert ref.check(problem, W=W, intercept=b + 1e-11)
    assert ref.check(problem, W=W, intercept=b + 0.01).status == "fail"


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e200])
def test_weights_that_are_not_finite_fail(bad):
    verdict = ref.check(make(), W=np.full((6, 4), bad))
    assert (verdict.status, verdict.causes) == ("fail", ("not_finite",))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"W": np.full((4, 6), math.nan)},
            r"W has shape \(4, 6\) \(it looks transposed\); give \(6, 4\)",
        ),
        ({"W": np.ones((6, 4)), "intercept": [1, 2]}, "intercept has shape"),
        ({"W": np.ones((6, 4)), "D": np.eye(4)}, "D has shape"),
        ({"W": np.ones((6, 4)), "objective": [1, 2]}, "objective has shape"),
        ({"W": np.ones((6, 4)), "tol": 0}, "tol is 0"),
        ({"W": "W"}, "W is not an array of real numbers"),
        ({"alpha": {}}, "alpha does not apply to a MultiTaskProblem"),
        ({}, "W is missing"),
    ],
)
def test_bad_input_is_named(parts, message):
    with pytest.raises(ref.InputError, match=message):
        ref.check(make(), **parts)


FULL = {"trace": 0.2, "ridge": 0.05, "task_mean": True, "intercept": True}
MISTAKES = [
    ("half_loss", {}, {"loss_scale": 0.5}, "trace_squared=0.6 instead of trace_squared=0.3"),
    ("double_loss", FULL, {"loss_scale": 2}, "trace=0.1, ridge=0.025 instead"),
    ("averaged_loss", {}, {"loss_scale": 1 / 50}, "over all 50 samples"),
    ("averaged_loss", {}, {"task_mean": True}, "each task's samples"),
    ("summed_loss", FULL, {"task_mean": False}, "summed"),
    ("weight", {}, {"trace_squared": 0.77}, "trace_squared=0.77 instead"),
    ("weight", FULL, {"trace": 0.13}, "trace=0.13, ridge=0.05 instead"),
    ("inverted_weight", {}, {"trace_squared": 1 / 0.3}, "inverted"),
    ("plain_trace", {}, {"trace_squared": 0, "trace": 0.3}, "the same as trace_squared="),
    ("squared_trace", FULL, {"trace_squared": 0.2, "trace": 0}, "the same as trace="),
    ("independent_tasks", {}, {"trace_squared": 0, "ridge": 0.3}, "independently"),
    ("no_ridge", FULL, {"ridge": 0}, "without ridge=0.05"),
    ("ridge", {}, {"ridge": 1.7}, "ridge=1.7"),
    ("no_intercept", FULL, {"intercept": False}, "without intercepts"),
    ("intercept", {}, {"intercept": True}, "with intercepts"),
]


@pytest.mark.parametrize(
    "loss",
    [
        "squared",
        *(pytest.param(loss, marks=pytest.mark.thorough) for loss in ("logistic", "hinge")),
    ],
)
@pytest.mark.parametrize(("cause", "options", "changes", "words"), MISTAKES)
def test_solving_another_problem_is_named_and_nothing_else_is(loss, cause, options, changes, words):
    problem = make(loss, **options)
    verdict = ref.check(problem, **answer(problem, **changes))
    assert verdict.status == "fail"
    # A solver on its way from 0 looks more heavily penalised, so both readings are given there.
    is_heavier = cause in ("ridge", "independent_tasks") or "0.77" in words
    assert verdict.causes == (cause,) + ("unconverged",) * is_heavier
    assert words in verdict.diagnosis[0]


def causes(problem, **parts):
    verdict = ref.check(problem, **parts)
    assert verdict.status == "fail"
    return verdict.causes


def test_a_square_transposed_W_is_named():
    problem = make(d=4)
    assert causes(problem, W=answer(problem)["W"].T) == ("transposed",)


def test_intercepts_that_were_fitted_and_not_reported_are_named():
    assert causes(make(), W=answer(make(), intercept=True)["W"]) == ("intercept",)


def test_right_weights_without_their_intercepts_are_undecided():
    problem = make(**FULL)
    verdict = ref.check(problem, W=answer(problem)["W"])
    assert (verdict.status, verdict.causes) == ("undecided", ("missing_intercept",))


def test_right_weights_fail_with_intercepts_that_the_problem_lacks():
    assert causes(make(), W=answer(make())["W"], intercept=np.ones(4)) == ("intercept",)


def test_a_column_of_ones_is_named():
    problem = make(**FULL)
    W = answer(problem, X=np.c_[problem.X, np.ones(50)], intercept=False)["W"]
    assert causes(problem, W=W[:-1], intercept=W[-1]) == ("penalized_intercept",)


def test_labels_of_the_wrong_kind_are_named():
    signed = replace(make("logistic"), loss="squared")
    unsigned = replace(signed, y=(signed.y + 1) / 2)
    assert causes(signed, **answer(unsigned)) == ("zero_one_labels",)
    assert causes(unsigned, **answer(signed)) == ("signed_labels",)
    assert causes(make("logistic"), **answer(signed)) == ("loss", "unconverged")
    assert causes(make("logistic"), W=-answer(make("logistic"))["W"]) == ("flipped_labels",)


@pytest.mark.parametrize("intercept", [False, True])
def test_descent_on_a_logistic_loss_with_labels_of_0_and_1_is_named(intercept):
    problem = make("logistic", ridge=1, intercept=intercept)
    X, y, member = problem.X, (problem.y + 1) / 2, np.eye(4)[problem.tasks]
    W, b = np.zeros((6, 4)), np.zeros(4)
    for _ in range(500):
        G = member * (-y / (1 + np.exp(y * ((X @ W + b) * member).sum(axis=1))))[:, None]
        W, b = W - (X.T @ G + 2 * W) / 20, b - intercept * G.sum(axis=0) / 20
    assert causes(problem, W=W, intercept=b) == ("zero_one_labels",)


@pytest.mark.parametrize("side", ["D", "Omega"])
def test_an_alternation_that_starts_from_a_singular_matrix_is_named(side):
    problem = make()
    X, member = problem.X, np.eye(4)[problem.tasks]
    S = np.diag([1.0, 1, 0, 0, 0, 0] if side == "D" else [1.0, 1, 0, 0]) / 2
    for _ in range(300):
        D, Omega = (S, np.eye(4)) if side == "D" else (np.eye(6), S)
        kernel = (X @ D @ X.T) * (member @ Omega @ member.T)
        a = np.linalg.solve(kernel + 0.3 * np.eye(50), problem.y)
        W = D @ X.T @ (a[:, None] * member) @ Omega
        U, sigma, _ = np.linalg.svd(W if side == "D" else W.T)
        S = U[:, :2] * sigma[:2] @ U[:, :2].T / sigma.sum()
    verdict = ref.check(problem, W=W)
    assert verdict.causes == ("features" if side == "D" else "tasks", "unconverged")
    assert "which it holds at 0" in verdict.diagnosis[0]
    if side == "D":  # In other coordinates, only the subspace shows.
        Q = np.linalg.qr(X[:6]).Q
        verdict = ref.check(replace(problem, X=X @ Q), W=Q.T @ W)
        assert verdict.causes == ("subspace", "unconverged")


@pytest.mark.parametrize("steps", [3, 30, 100])
def test_proximal_descent_that_stops_early_looks_unconverged(steps):
    problem = make(trace=2)
    X, member, W = problem.X, np.eye(4)[problem.tasks], np.zeros((6, 4))
    for _ in range(steps):
        residual = (X @ W - problem.y[:, None]) * member
        U, sigma, Vt = np.linalg.svd(W - X.T @ residual / 50, full_matrices=False)
        W = U * np.maximum(sigma - 1 / 50, 0) @ Vt
    verdict = ref.check(problem, W=W)
    assert verdict.causes[0] == "unconverged"
    assert f"{verdict.suboptimality:.3g}" in verdict.diagnosis[0]


def test_zeros_and_rounding_are_named():
    assert causes(make(), W=np.zeros((6, 4))) == ("zero", "unconverged")
    assert causes(make(), W=answer(make())["W"].round(2)) == ("rounded",)


def test_a_wrong_report_fails_right_weights():
    problem = make(d=4)
    s = ref.solve(problem)
    assert causes(problem, W=s.W, objective=1.001 * s.certificate.upper) == ("reported_objective",)
    assert causes(problem, W=s.W, objective=math.nan) == ("reported_objective",)
    wrong = {
        "swapped": s.Omega,
        "square root": s.W @ s.W.T / (s.W**2).sum(),
        "identity": np.eye(4) / 4,
    }
    for words, D in wrong.items():
        verdict = ref.check(problem, W=s.W, D=D)
        assert (verdict.status, verdict.causes) == ("fail", ("covariance",))
        assert words in verdict.diagnosis[0]


def test_any_covariance_goes_with_an_optimal_W_of_zero():
    assert ref.check(make(trace=1e4), W=np.zeros((6, 4)), Omega=np.diag([1.0, 0, 0, 0]))


def test_sparse_features_get_the_same_diagnosis():
    problem = make("logistic", **FULL)
    sparse = replace(problem, X=sp.csr_array(problem.X))
    assert causes(sparse, **answer(problem, trace=0.07)) == ("weight",)


def test_a_diagnosis_that_runs_out_of_time_says_so(monkeypatch):
    monkeypatch.setattr(mistakes, "SECONDS", -1)
    verdict = ref.check(make(), **answer(make(), loss_scale=0.5))
    assert verdict.causes == ("unconverged",)
    assert "affordable" in verdict.diagnosis[0]


def test_ertk_is_told_that_its_weight_may_be_inverted(shared):
    saved = np.load(shared / "peer-results/ertk_logistic_gamma_inverted/result.npz")
    problem = ref.MultiTaskProblem.mtfl(saved["X"], saved["y"], saved["tasks"], 4, loss="logistic")
    verdict = ref.check(problem, W=saved["W"])
    assert (verdict.status, verdict.causes[:2]) == ("fail", ("unconverged", "inverted_weight"))
    assert verdict.suboptimality == pytest.approx(2.8621668146, rel=1e-8)
