"""The certificate under row weights, sparse penalties, shared weights and trees of tasks."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.certificate import weighted
from reference.certificate.labeling import slack
from reference.primal.solving import mixture
from reference.solutions import (
    FSpaceRidgeSolution,
    LabelingSolution,
    Multipliers,
    MultiTaskSolution,
    WeightedSolution,
)

TOL = 1e-7
rng = np.random.default_rng(0)
X = rng.normal(size=(18, 4))
TASKS, CLASSES, COUNTS = np.arange(18) % 2, np.arange(18) // 2 % 3, rng.integers(1, 4, 18)
COUNTS[[0, 7]] = 0
COPIES, WEIGHTS = np.repeat(np.arange(18), COUNTS), COUNTS * rng.uniform(0.1, 2, 18)
VALUES = X @ [1, -2, 0, 0] + TASKS * X[:, 2] + rng.normal(size=18) + 3
SETS = rng.random((18, 3)) < 0.4
TARGETS = {"squared": VALUES, "logistic": CLASSES > 0, "hinge": CLASSES > 0, "multinomial": CLASSES}
PARENTS = {"sf": "books", "crime": "books", "books": "media", "tv": "media", "tools": "hardware"}
NODES = np.resize(["sf", "crime", "tv", "tools", "books", "sf", "media"], 18)
PENALTIES = [
    {"l21": 0.7},
    {"l1": 0.4},
    {"l21": 0.5, "l1": 0.3},
    {"l21": 0.5, "l1": 0.3, "ridge": 0.2},
    {"trace": 0.6},
    {"trace_squared": 0.3, "ridge": 0.1},
    {"ridge": 2},
]


def solved(problem):
    solution = ref.solve(problem, route="primal")
    assert solution.certificate.gap <= TOL
    return solution


def assert_brackets(optimum, **parts):
    """Move these parts of the optimum, from slightly to absurdly far, and by scaling them."""
    rng, known = np.random.default_rng(1), optimum.certificate
    for size in 1e-6, 1e-3, 0.1, 10, 1e50:
        noisy = {name: a + size * rng.normal(size=a.shape) for name, a in parts.items()}
        for moved in noisy, {name: a * (1 + size) for name, a in parts.items()}:
            for change in moved, moved | {"dual": None}, *({k: a} for k, a in moved.items()):
                bounds = ref.certify(optimum.problem, dataclasses.replace(optimum, **change))
                assert bounds.lower <= known.upper
                assert bounds.upper >= known.lower


def assert_same(one, other):
    assert one.lower > 0
    assert [one.lower, one.upper] == pytest.approx([other.lower, other.upper], rel=1e-11)


@pytest.mark.parametrize("case", range(14))
def test_multi_task_bounds_close_at_the_optimum_and_hold_anywhere(case):
    loss, shared = list(TARGETS)[case % 4], 0.4 if case < 7 else None
    options = {"intercept": case % 3 > 0, "task_mean": case % 5 < 2, "loss_scale": 3}
    options |= {"loss": loss, "shared": shared, "sample_weight": WEIGHTS} | PENALTIES[case % 7]
    optimum = solved(ref.MultiTaskProblem(X, TARGETS[loss], TASKS, **options))
    parts = {"W": optimum.W, "dual": optimum.dual} | ({"v": optimum.v} if shared else {})
    assert_brackets(optimum, **parts)
    assert ref.certify(optimum.problem, dataclasses.replace(optimum, v=None)).gap <= TOL


@pytest.mark.parametrize("task_mean", [False, True])
@pytest.mark.parametrize("loss", TARGETS)
def test_integer_weights_equal_repeated_rows_in_multi_task_learning(loss, task_mean):
    y, wild = TARGETS[loss], np.where(COUNTS[:, None], X, 1e50)
    options = {"loss": loss, "task_mean": task_mean, "intercept": True, "shared": 90, "l21": 9}
    weighed = ref.MultiTaskProblem(sp.csr_array(wild), y, TASKS, sample_weight=COUNTS, **options)
    copied = ref.MultiTaskProblem(X[COPIES], y[COPIES], TASKS[COPIES], **options)
    W = np.random.default_rng(2).normal(size=(4, 2 * copied.n_outputs)) / 9
    assert_same(*(ref.certify(p, MultiTaskSolution(p, W)) for p in (weighed, copied)))


@pytest.mark.parametrize("task", [0, 1])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_task_with_no_weight_adds_nothing(loss, task):
    options = {"loss": loss, "ridge": 1, "shared": 1, "intercept": True, "task_mean": True}
    y, kept = TARGETS[loss], task == TASKS
    both = solved(ref.MultiTaskProblem(X, y, TASKS, sample_weight=1.0 * kept, **options))
    alone = solved(ref.MultiTaskProblem(X[kept], y[kept], **options))
    assert both.certificate.upper == pytest.approx(alone.certificate.upper, rel=2 * TOL)


def test_intercepts_that_fit_every_counted_row_have_no_gap():
    y = np.where(COUNTS, 5.0, VALUES)
    problem = ref.MultiTaskProblem(X, y, l1=1, intercept=True, sample_weight=COUNTS)
    for b in 5, np.nextafter(5, 6):
        assert ref.certify(problem, MultiTaskSolution(problem, np.zeros((4, 1)), [b])).gap < 1e-15


def test_the_upper_bound_is_the_objective_at_the_solutions_own_v():
    problem = ref.MultiTaskProblem(X, VALUES, TASKS, l21=2, l1=3, ridge=5, shared=7)
    W, v = np.arange(8.0).reshape(4, 2), np.array([[9.0], [-1], [0], [2]])
    U, residuals = W - v, VALUES - (X @ W)[np.arange(18), TASKS]
    R = 2 * np.linalg.norm(U, axis=1).sum() + 3 * abs(U).sum() + 5 * (U**2).sum()
    bounds = ref.certify(problem, MultiTaskSolution(problem, W, v=v))
    assert bounds.upper == pytest.approx(residuals @ residuals + R + 7 * 86, rel=1e-13)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e50])
@pytest.mark.parametrize(
    ("l21", "l1", "optimum"), [(5, 0, 18.75), (0, 2, 12), (1, 5, 22.25 + 2.5**0.5)]
)
def test_a_dual_point_outside_the_ball_is_scaled_into_it(l21, l1, optimum, scale):
    # One feature, and the targets 3 and 4.
    problem = ref.MultiTaskProblem([[scale]], [[3, 4]], l21=l21 * scale, l1=l1 * scale)
    lower = ref.certify(problem, MultiTaskSolution(problem, np.zeros((1, 2)))).lower
    assert 0.85 * optimum < lower <= optimum


@pytest.mark.parametrize("rivals", ["all", "neighbors"])
def test_mml_closes_at_the_optimum_and_keeps_each_multiplier_in_its_rows_box(rivals):
    problem = ref.LabelingProblem(X, SETS, C=0.5, rivals=rivals, sample_weight=WEIGHTS)
    optimum = solved(problem)
    alpha, known = optimum.multipliers, optimum.certificate
    for factor in 1.01, 2, 1e9:
        scaled = Multipliers(alpha.rows, alpha.rivals, factor * alpha.values)
        bounds = ref.certify(problem, LabelingSolution(problem, scaled))
        assert bounds.lower <= known.upper <= bounds.upper


@pytest.mark.parametrize("way", ["scored", pytest.param("listed", marks=pytest.mark.thorough)])
def test_integer_weights_equal_repeated_rows_in_mml(way, monkeypatch):
    if way == "listed":
        monkeypatch.setattr(slack, "SMALL", 0)
    features = X * (np.arange(18) % 7 > 0)[:, None]
    weighed = ref.LabelingProblem(features, SETS, C=0.1, sample_weight=COUNTS)
    copied = ref.LabelingProblem(features[COPIES], SETS[COPIES], C=0.1)
    alpha = Multipliers(np.arange(18), ~SETS, 0.1 * COUNTS)
    copies = Multipliers(np.arange(len(COPIES)), ~SETS[COPIES], np.full(len(COPIES), 0.1))
    bounds = ref.certify(weighed, LabelingSolution(weighed, alpha))
    assert_same(bounds, ref.certify(copied, LabelingSolution(copied, copies)))
    assert bounds.constant == pytest.approx(0.1 * 7 * COUNTS[14])


def test_a_multiplier_on_a_row_of_no_weight_moves_w_but_earns_nothing():
    problem = ref.LabelingProblem([[1.0], [2.0]], [[1], [1]], sample_weight=[1, 0])
    alpha = Multipliers(np.array([1]), np.array([[False]]), np.array([3.0]))
    bounds = ref.certify(problem, LabelingSolution(problem, alpha))
    assert [bounds.lower, bounds.upper] == pytest.approx([0, 18])


@pytest.mark.parametrize("scale", [1, 1e5])
def test_ridge_bounds_close_at_the_optimum_and_hold_anywhere(scale):
    problem = ref.FSpaceRidgeProblem(X * [scale, 1, 1, 1], SETS, ridge=2, sample_weight=WEIGHTS)
    optimum = solved(problem)
    assert_brackets(optimum, W=optimum.W, dual=optimum.dual)


def test_integer_weights_equal_repeated_rows_in_ridge():
    weighed = ref.FSpaceRidgeProblem(X, SETS, sample_weight=COUNTS)
    copied = ref.FSpaceRidgeProblem(X[COPIES], SETS[COPIES])
    parts = np.random.default_rng(3).normal(size=(4, 7)) / 9, np.array([1, 2]), np.arange(4)
    assert_same(*(ref.certify(p, FSpaceRidgeSolution(p, *parts)) for p in (weighed, copied)))


MARKS = rng.random((18, 6)) < 0.3
TREES = {
    "flat": (TASKS, None),
    "named": (NODES, PARENTS),
    "several nodes or none": (MARKS, {0: 4, 1: 4, 4: 5, 2: 5}),
    "no leaves": (np.eye(4)[2 + TASKS], {0: 2, 1: 3}),
}


@pytest.mark.parametrize("tree", TREES)
def test_stage_1_closes_at_the_optimum_and_holds_anywhere(tree):
    tasks, parents = TREES[tree]
    options = {"parents": parents, "sample_weight": WEIGHTS, "penalty": "stl"}
    optimum = solved(ref.WeightedMultiTaskProblem(X, CLASSES, tasks, 0.5, **options))
    assert_brackets(optimum, W=optimum.W, dual=optimum.dual)


@pytest.mark.parametrize("tree", TREES)
def test_integer_weights_equal_repeated_rows_on_a_tree(tree):
    tasks, parents = TREES[tree]
    rest = {"lam": 9, "parents": parents}
    weighed = ref.WeightedMultiTaskProblem(X, CLASSES, tasks, sample_weight=COUNTS, **rest)
    copied = ref.WeightedMultiTaskProblem(X[COPIES], CLASSES[COPIES], tasks[COPIES], **rest)
    W = np.random.default_rng(4).normal(size=(4, copied.n_columns)) / 9
    assert_same(*(ref.certify(p, WeightedSolution(p, W)) for p in (weighed, copied)))


@pytest.mark.parametrize("penalty", ["stl", "mtfl"])
@pytest.mark.parametrize("normalizer", ["nested", "joint"])
@pytest.mark.parametrize("tree", TREES)
def test_stage_2_is_measured_as_the_primal_route_measures_it(tree, normalizer, penalty):
    tasks, parents = TREES[tree]
    options = {"parents": parents, "normalizer": normalizer, "penalty": penalty}
    problem = ref.WeightedMultiTaskProblem(X, CLASSES, tasks, 2, sample_weight=WEIGHTS, **options)
    for size in 0, 1, 1e3:
        W = size * np.random.default_rng(5).normal(size=(4, problem.n_columns))
        point = mixture.evaluate(problem, W)
        assert weighted.stage2(problem, W) == pytest.approx((point.objective, point.stationarity))


def test_solve_does_not_take_a_solvers_word_for_its_stationarity(monkeypatch):
    def idle(problem, start, **options):
        return dataclasses.replace(start, stationarity=0.0)

    monkeypatch.setattr("reference.primal.solving.weighted.refine", idle)
    problem = ref.WeightedMultiTaskProblem(X, CLASSES, TASKS, 0.5, penalty="stl", refine=True)
    with pytest.warns(ref.ConvergenceWarning, match="stage 2"):
        assert ref.solve(problem, route="primal").stationarity > 0.01
