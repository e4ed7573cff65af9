"""Floating-point bounds lie on the right side of optima that are known exactly."""

import itertools
import math
import os
import warnings
from fractions import Fraction

import numpy as np
import pytest

import reference as ref
from reference.certificate.labeling.rounding import norm_squared_bound
from reference.problems import terms
from reference.solutions import LabelingSolution, Multipliers, MultiTaskSolution

rng = np.random.default_rng(0)
PAIRS = [(0.1, 0.1), *(10 ** rng.uniform(-3, 2, (200, 2))).tolist()]


def assert_encloses(bounds, optimum, gap=1e-13):
    assert bounds.lower <= optimum <= bounds.upper
    assert bounds.gap < gap


def one_sample(x, C):
    """Return the least of w²/2 + C max(0, 1 - wx)."""
    x, C = Fraction(x), Fraction(C)
    return C - (C * x) ** 2 / 2 if C * x * x < 1 else 1 / (2 * x * x)


def test_mml_bounds_enclose_the_optimum_of_one_sample():
    for x, C in PAIRS:
        problem = ref.LabelingProblem([[x]], [[1]], C=C)
        alpha = Multipliers.from_dict({(0, ()): min(C, 1 / x**2)}, 1, 1)
        bounds = ref.certify(problem, LabelingSolution(problem, alpha))
        assert_encloses(bounds, one_sample(x, C), 1e-13 * max(1, C * x * x))


@pytest.mark.parametrize("route", ["dual", "primal"])
def test_a_solved_mml_problem_has_its_bounds_in_order(route):
    bounds = ref.solve(ref.LabelingProblem([[0.1]], [[1]], C=0.1), route=route).certificate
    assert_encloses(bounds, one_sample(0.1, 0.1), 1e-6)


def test_mml_bounds_allow_for_the_rounding_of_row_weights_and_of_the_constant():
    for c, C in PAIRS:
        problem = ref.LabelingProblem([[1e-3], [0]], [[1], [1]], C=C, sample_weight=[c, 1e3 * c])
        alpha = Multipliers.from_dict({(0, ()): C * c}, 2, 1)
        bounds = ref.certify(problem, LabelingSolution(problem, alpha))
        net = one_sample(1e-3, Fraction(C) * Fraction(c))
        assert bounds.net_lower <= net <= bounds.net_upper
        assert_encloses(bounds, net + Fraction(C) * Fraction(1e3 * c))


@pytest.mark.parametrize("error", [0, 1e-17, 1e-9])
def test_the_careful_bound_on_mml_weights_covers_the_worst_error_and_no_more(error):
    X = np.array([[1.7e9, 1e9], [1.7e9 + 1, 1e9 - 2], [1.7e9 - 3, 1e9 + 1]])
    A = np.array([[1], [1], [-2]], np.longdouble) / 3
    exactly = np.vectorize(lambda x: Fraction(*x.as_integer_ratio()), [object])
    worst = max(
        np.square(exactly(X).T @ (exactly(A) + Fraction(error) * np.c_[list(signs)])).sum()
        for signs in itertools.product([-1, 1], repeat=3)
    )
    bound = norm_squared_bound(X, A, np.full(3, error))
    assert worst * (1 - 1e-14) <= bound <= worst * (1 + 1e-13 + 1e4 * error)


def test_a_constant_that_overflows_leaves_a_finite_lower_bound():
    problem = ref.LabelingProblem([[0.0]], np.zeros((1, 1000)), C=1e30)
    bounds = ref.certify(problem, LabelingSolution(problem, Multipliers.from_dict({}, 1, 1000)))
    assert 1e308 < bounds.lower < bounds.upper == math.inf


@pytest.mark.parametrize("n", [1, 3, 100_000])
def test_ridge_bounds_enclose_the_optimum_of_equal_rows(n):
    """The sums then have equal terms, whose errors all fall one way."""
    for x, ridge in PAIRS[: 40 if n < 10 else 3]:
        problem = ref.FSpaceRidgeProblem(np.full((n, 1), x / n), np.ones((n, 1)), ridge=ridge)
        optimum = n * Fraction(ridge) / (n * Fraction(x / n) ** 2 + Fraction(ridge))
        assert_encloses(ref.solve(problem).certificate, optimum, 1e-9)


@pytest.mark.parametrize("loss_scale", [1, 1e300])
def test_an_objective_that_underflows_is_not_taken_for_zero(loss_scale):
    problem = ref.MultiTaskProblem([[1]], [1e-170], ridge=loss_scale, loss_scale=loss_scale)
    bounds = ref.certify(problem, MultiTaskSolution(problem, [[0]]))
    assert bounds.lower <= Fraction(loss_scale) * Fraction(1e-170) ** 2 / 2 <= bounds.upper
    assert bounds.gap > 0.4


def test_a_dual_matrix_that_underflows_gives_no_false_bound():
    """XᵀG is 0 in floats, before the scale of the loss brings it back to 1e-30."""
    problem = ref.MultiTaskProblem([[1e-300]], [1e-30], l1=1e-40, loss_scale=1e300)
    bounds = ref.certify(problem, MultiTaskSolution(problem, [[0]]))
    assert bounds.lower <= Fraction(1e-40) * Fraction(1e-30) / Fraction(1e-300)


@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize("penalty", ["l1", "l21", "trace", "trace_squared", "ridge"])
def test_features_near_underflow_are_certified(penalty, rigorous):
    X, options = [[1e-170], [-1e-170], [1e-170]], {penalty: 1e-9, "loss_scale": 1e9}
    problem = ref.MultiTaskProblem(X, [0, 1, 2], loss="multinomial", **options)
    bounds = ref.certify(problem, MultiTaskSolution(problem, np.zeros((1, 3))), rigorous=rigorous)
    assert [bounds.lower, bounds.upper] == pytest.approx([3e9 * math.log(3)] * 2, rel=1e-13)


def random_problem(model, rng):
    n, d = rng.integers(2, 7), rng.integers(1, 4)
    X, weight = rng.normal(size=(n, d)) * 10 ** rng.uniform(-2, 1), 10 ** rng.uniform(-3, 1)
    Y, c = rng.random((n, rng.integers(1, 4))) < 0.5, rng.uniform(0.1, 2, n)
    y, tasks = np.arange(n) % 2, np.arange(n) // 2 % 2 * (n > 3)
    loss = str(rng.choice(list(terms.LOSSES)))
    penalty = {str(rng.choice(list(terms.PENALTIES))): weight}
    if "graph" in penalty:  # Alone, it could leave no optimum.
        penalty |= {"edges": [(0, 1)] if n > 3 else [], "ridge": weight / 10}
    return {
        "labeling": lambda: ref.LabelingProblem(X, Y, C=weight, sample_weight=c),
        "fridge": lambda: ref.FSpaceRidgeProblem(X, Y, ridge=weight, sample_weight=c),
        "weighted": lambda: ref.WeightedMultiTaskProblem(X, y, tasks, weight, sample_weight=c),
        "multitask": lambda: ref.MultiTaskProblem(
            X, y, tasks, loss=loss, intercept=n % 2 == 0, sample_weight=c, **penalty
        ),
    }[model]()


@pytest.mark.parametrize("model", ["labeling", "fridge", "multitask", "weighted"])
@pytest.mark.parametrize("many", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_float_bounds_lie_outside_the_exact_ones(model, many):
    """The exact upper bound is at the same W, and the exact lower bound is true."""
    for seed in range(int(os.environ.get("REFERENCE_SEEDS", 100)) if many else 8):
        problem = random_problem(model, np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore", category=ref.ConvergenceWarning):
            solution = ref.solve(problem, tol=1e-13)
        floats, exact = solution.certificate, ref.certify(problem, solution, rigorous=True)
        assert floats.lower <= exact.upper <= floats.upper
        if exact.gap < 1e-15:
            assert floats.lower <= exact.lower
