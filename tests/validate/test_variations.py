"""Verdicts under bounds, a graph, mixed penalties, no penalty and the losses beyond the papers'."""

from dataclasses import replace

import numpy as np
import pytest

import reference as ref

random = np.random.default_rng(22)
TASKS = np.repeat(np.arange(4), 15)
X = random.normal(size=(60, 5)) + random.normal(size=(60, 1)) / 2
y = (X * random.normal(size=(4, 5))[TASKS]).sum(axis=1) + random.normal(size=60)
COUNTS = random.poisson(np.exp(y / 4))
EDGES = [(0, 1, 1.0), (1, 2, 3.0), (0, 3, 0.4)]


def problem(y=y, **options):
    return ref.MultiTaskProblem(X, y, TASKS, **options)


def answer(problem):
    solution = ref.solve(problem, tol=1e-12)
    return {"W": solution.W.copy(), "intercept": solution.intercept}


GRAPH, BOXED = problem(graph=2, edges=EDGES, l1=1), problem(ridge=1, bounds=(-0.3, 0.7))
POSITIVE = problem(bounds=(0, None), intercept=True)
MIXED = problem(trace=3, l1=2, bounds=(-0.3, None))


@pytest.mark.filterwarnings("ignore::reference.ConvergenceWarning")
@pytest.mark.parametrize(
    ("right", "change", "cause"),
    [
        (BOXED, {"bounds": None}, "no_bounds"),
        (BOXED, {"bounds": (-0.3, None)}, "no_bounds"),
        (BOXED, {"bounds": (-0.3, 0.5)}, "constrained"),
        (BOXED, {"ridge": 1.7}, "weight"),
        (POSITIVE, {"bounds": None}, "no_bounds"),
        (POSITIVE, {"ridge": 0.3}, "ridge"),
        (GRAPH, {"graph": 4}, "edges_twice"),
        (GRAPH, {"graph": 3}, "weight"),
        (GRAPH, {"graph": 0}, "other_norm"),
        (GRAPH, {"edges": [edge[:2] for edge in EDGES]}, "edge_weights"),
        (GRAPH, {"edges": [(s, t, w**2) for s, t, w in EDGES]}, "edge_weights"),
        (problem(graph=2, edges=EDGES), {"graph": 4}, "edges_twice"),
        (MIXED, {"l1": 3}, "weight"),
        (MIXED, {"bounds": None}, "no_bounds"),
        (problem(ridge=1, shared=2, bounds=(0, 1)), {"shared": 4}, "shared_weight"),
        (problem(l21_squared=0.5), {"l21_squared": 0, "l21": 0.5}, "plain_l21"),
        (problem(l21=2), {"l21_squared": 2, "l21": 0}, "squared_l21"),
        (problem(), {"l1": 2}, "other_norm"),
        (problem(COUNTS, loss="poisson", ridge=1), {"loss_scale": 2}, "double_loss"),
        (problem(COUNTS, loss="poisson"), {"loss": "squared"}, "loss"),
        (problem(COUNTS, ridge=1), {"loss": "poisson"}, "loss"),
        (problem(y > 0, loss="squared_hinge", ridge=1), {"loss": "hinge"}, "loss"),
    ],
)
def test_the_optimum_passes_and_that_of_a_changed_problem_is_named(right, change, cause):
    assert ref.check(right, **{k: A.astype(np.float32) for k, A in answer(right).items()})
    verdict = ref.check(right, **answer(replace(right, **change)))
    assert (verdict.status, verdict.causes[0]) == ("fail", cause)


@pytest.mark.parametrize("diagnose", [True, False])
def test_a_violation_fails_and_is_reported_apart_from_the_objective(diagnose):
    W = answer(replace(BOXED, bounds=None))["W"]
    verdict = ref.check(BOXED, W=W, diagnose=diagnose)
    assert (verdict.status, verdict.causes[-1]) == ("fail", "infeasible")
    assert verdict.violation == max(W.max() - 0.7, -0.3 - W.min())
    objective = np.square((X * W.T[TASKS]).sum(axis=1) - y).sum() + np.square(W).sum()
    assert verdict.objective == pytest.approx(objective, rel=1e-12)
    assert verdict.objective < verdict.lower
    assert "violation" in repr(verdict)


def test_only_rounding_may_cross_a_bound():
    W = answer(BOXED)["W"]
    assert ref.check(BOXED, W=W.astype(np.float32)).violation > 0
    assert ref.check(BOXED, W=W + 2e-7 * (W > 0.69999)).causes == ("infeasible",)
    parts = answer(POSITIVE)
    assert ref.check(POSITIVE, **parts | {"W": parts["W"] - 1e-16})
    verdict = ref.check(POSITIVE, **parts | {"W": parts["W"] - 1e-10})
    assert verdict.status == "fail"
    assert "clip it as the last step" in verdict.diagnosis[0]


def test_a_violation_at_the_level_of_rounding_fails_if_a_huge_feature_makes_it_count():
    huge = ref.MultiTaskProblem([[1, 0], [0, 1e15]], [1, -1], ridge=1, bounds=(0, None))
    assert ref.check(huge, W=[0.5, 0])
    for weight in (-1e-15, -1e-14):  # The first is better than the optimum, and the second worse.
        assert ref.check(huge, W=[0.5, weight]).status == "fail"


def test_the_unbounded_optimum_that_is_clipped_afterwards_is_named():
    W = answer(replace(BOXED, bounds=None))["W"].clip(-0.3, 0.7)
    assert ref.check(BOXED, W=W).causes == ("clipped",)


def test_a_run_that_ignores_the_bounds_stalls_and_one_that_nears_them_improves():
    free, best = answer(replace(BOXED, bounds=None))["W"], answer(BOXED)["W"]
    run = ref.check_run(BOXED, [free * (1 - 0.1**k) for k in range(20)])
    assert (run.trend, run.verdict.causes[0]) == ("stalled", "no_bounds")
    assert (
        ref.check_run(BOXED, [best + (free - best) / k for k in range(1, 9)]).trend == "improving"
    )


@pytest.mark.parametrize("loss", ["squared", "huber", "poisson", "squared_hinge", "hinge"])
def test_every_exact_fit_passes_where_the_optimum_is_0(loss):
    A, targets = X[:3], np.array([1.0, 2, 2])
    scores = {"poisson": np.log(targets)}.get(loss, targets)
    wide = ref.MultiTaskProblem(A, targets, loss=loss)
    if wide.classes is not None:
        scores = wide.targets[:, 0]
    W, unseen = np.linalg.lstsq(A, scores)[0], np.linalg.svd(A)[2][-1]
    for fit in (W, W + 5 * unseen, W * (1 - 1e-8)):
        verdict = ref.check(wide, W=fit)
        assert (verdict.status, verdict.distance) == ("pass", None)
    assert ref.check(wide, W=0.99 * W).status == "fail"


def test_every_least_squares_fit_passes_where_a_feature_comes_twice():
    twice, W = ref.MultiTaskProblem(np.c_[X, X[:, 0]], y), np.linalg.lstsq(X, y)[0]
    for share in (0, 0.5, 7):
        assert ref.check(twice, W=np.r_[W[0] - share, W[1:], share])
    assert ref.check(ref.MultiTaskProblem(X, y), W=W).distance < 1e-9


def test_a_changed_problem_that_leaves_a_weight_free_refutes_nothing():
    counts = ref.MultiTaskProblem([[1], [1]], [1, 3], loss="poisson")  # Centred, X is 0.
    assert ref.check(counts, W=[[np.log(2) * 1.00016]])
    for column in (np.ones(60), np.eye(60)[-1]):  # The second is 0 once the last row is lost.
        A = np.c_[X, column]
        W = np.linalg.lstsq(A, y)[0] + 1e-4 * np.eye(6)[-1]
        assert ref.check(ref.MultiTaskProblem(A, y), W=W)
    lost = np.linalg.lstsq(X[:-1], y[:-1])[0]
    assert ref.check(ref.MultiTaskProblem(X, y), W=lost, tol=0.1).causes[0] == "rows"


def test_scores_that_overflow_the_loss_fail():
    verdict = ref.check(problem(COUNTS, loss="poisson", ridge=1), W=np.full((5, 4), 1e3))
    assert (verdict.status, verdict.causes) == ("fail", ("not_finite",))


def test_the_formula_states_the_edges_and_the_bounds():
    both = replace(GRAPH, bounds=(0, np.c_[1:6]))
    formula = ref.check(both, objective=1).formula
    assert "0-1 (weight 1), 1-2 (weight 3), 0-3 (weight 0.4)" in formula
    assert formula.endswith("subject to 0 <= W <= upper (from 1 to 5)")


@pytest.mark.parametrize("penalty", ["ridge", "trace_squared"])
def test_another_delta_is_read_off_on_features_of_unlike_sizes(penalty):
    random, scales = np.random.default_rng(5), np.array([1e-2, 1, 50, 1e4])
    A, tasks = random.normal(size=(90, 4)) * scales + [0, 3, 200, 5e4], np.arange(90) % 3
    W = (random.normal(size=4) + 0.3 * random.normal(size=(3, 4))) * 10 / scales
    t = (A * W[tasks]).sum(axis=1) + 100 + 2 * random.normal(size=90)
    t[::11] += random.choice([-500, 500], 9)
    squared = ref.MultiTaskProblem(A, t, tasks, intercept=True, **{penalty: 0.1})
    huber = replace(squared, loss="huber", delta=2.5)
    for right, delta in [(huber, 1), (huber, 2.6), (huber, 40), (squared, 2.5)]:
        theirs = ref.solve(replace(huber, delta=delta), digits=16)
        found = ref.check(right, W=theirs.W, intercept=theirs.intercept).findings[0]
        assert dict(found.values) == {"delta": pytest.approx(delta, 1e-3)}


def test_with_one_feature_a_usual_slip_fails_only_if_it_is_met_to_five_digits():
    """A correct descent passes through every point on the way, so a lesser match shows nothing."""
    x = random.normal(size=2000)
    t = x + 3 * random.normal(size=2000)
    lone = ref.MultiTaskProblem.stl(x[:, None], t, lam=0.05)
    best, slip = x @ t / (x @ x + 0.05), x @ t / (x @ x + 0.1)
    for miss, status in [(0, "fail"), (5e-6, "fail"), (2e-5, "pass")]:
        assert ref.check(lone, W=[[slip + miss * (best - slip)]]).status == status
