"""The multi-task certificates against optima found here, by cvxpy or on paper."""

import dataclasses
import functools
import itertools
import math
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, root
from scipy.special import entr, softmax

import reference as ref
from reference.solutions import MultiTaskSolution, WeightedSolution

LOSSES = ("squared", "logistic", "hinge", "multinomial")
MIXES = [mix for mix in itertools.product((0, 0.3), (0, 0.7), (0, 0.2)) if any(mix)]
CASES = list(itertools.product(LOSSES, MIXES, (False, True)))
WEIGHTED_CASES = list(itertools.product(("mtfl", "mtrl", "stl"), (1, 2)))
SOLVER_ERROR = 1e-7  # Of SCS at eps=1e-9, on objectives near 10.


def minimise(loss, Z, scores):
    """Return the optimum of `loss`, and the multiplier of scores = Z."""
    link = scores == Z
    program = cp.Problem(cp.Minimize(loss), [link])
    program.solve(solver="SCS", eps=1e-9)
    assert program.status == "optimal"
    return program.value, link.dual_value


@functools.cache
def solved(loss, mix, intercept):
    index = CASES.index((loss, mix, intercept))
    rng = np.random.default_rng(index)
    task_mean, sparse = index // 2 % 2 == 1, index % 3 == 0
    tasks, classes = np.repeat([1, 0, 1], [3, 4, 4]), np.arange(11) % 3
    X = 2 * rng.normal(size=(11, 3)) * (rng.random((11, 3)) < 0.8)
    y = {"squared": rng.normal(size=11) + 2, "multinomial": classes}.get(loss, classes > 0)
    problem = ref.MultiTaskProblem(
        sp.csr_array(X) if sparse else X,
        y,
        tasks,
        loss=loss,
        **dict(zip(("trace_squared", "trace", "ridge"), mix, strict=True)),
        loss_scale=1.5,
        task_mean=task_mean,
        intercept=intercept,
    )
    K, y = problem.n_outputs, problem.targets
    W, b, Z = cp.Variable((3, 2 * K)), cp.Variable(2 * K), cp.Variable((11, K))
    every = X @ W + intercept * cp.outer(np.ones(11), b)
    scores = cp.multiply(tasks[:, None] == 0, every[:, :K])
    scores += cp.multiply(tasks[:, None] == 1, every[:, K:])
    margin = cp.sum(cp.multiply(y, Z), axis=1)
    rows = {
        "squared": cp.sum(cp.square(y - Z), axis=1),
        "logistic": cp.logistic(-margin),
        "hinge": cp.pos(1 - margin),
        "multinomial": cp.log_sum_exp(Z, axis=1) - margin,
    }[loss]
    s = 1.5 / np.where(tasks, 7, 4) ** task_mean
    terms = (cp.square(cp.normNuc(W)), cp.normNuc(W), cp.sum_squares(W))
    penalty = sum(weight * term for weight, term in zip(mix, terms, strict=True) if weight)
    optimum, G = minimise(s @ rows + penalty, Z, scores)
    return optimum, MultiTaskSolution(problem, W.value, b.value * intercept, G)


@functools.cache
def solved_weighted(penalty, T):
    rng = np.random.default_rng(T)
    X, y = rng.normal(size=(9, 4)), np.arange(9) % 3
    member = np.array([[1, 0]] * 3 + [[0, 1]] * 3 + [[1, 1]] * 2 + [[0, 0]])[:, :T]
    data = sp.csr_array(X) if penalty == "mtrl" else X
    problem = ref.WeightedMultiTaskProblem(data, y, member, 0.2, penalty=penalty)
    W, Z = cp.Variable((4, 4 * T)), cp.Variable((9, 4 * T))
    cost = 0.2 * (cp.sum_squares(W) if penalty == "stl" else cp.square(cp.normNuc(W)))
    for i, l in np.argwhere(member):
        gate, expert = Z[i, :T], Z[i, T + 3 * l : T + 3 * l + 3]
        surprise = cp.log_sum_exp(gate) - gate[l] + cp.log_sum_exp(expert) - expert[y[i]]
        cost += surprise / member[i].sum()
    optimum, G = minimise(cost, Z, X @ W)
    return optimum, WeightedSolution(problem, W.value, G)


def bounds_of(solution, **changes):
    return ref.certify(solution.problem, dataclasses.replace(solution, **changes))


EVERY_CASE = [(solved, case) for case in CASES] + [(solved_weighted, c) for c in WEIGHTED_CASES]


@pytest.mark.parametrize(("solve", "case"), EVERY_CASE)
def test_both_bounds_meet_the_optimum(solve, case):
    optimum, solution = solve(*case)
    bounds = bounds_of(solution)
    assert bounds.lower == pytest.approx(optimum, abs=SOLVER_ERROR)
    assert bounds.upper == pytest.approx(optimum, abs=SOLVER_ERROR)
    if "hinge" not in case:  # Its subgradient is not determined by W.
        assert bounds_of(solution, dual=None).gap < 1e-6


@settings(max_examples=8 * settings().max_examples)
@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([1e-4, 1e-2, 0.1, 1, 10, 1e4, 1e17, 1e50]),
    kind=st.sampled_from(["noise", "shift", "scale", "spike"]),
    cases=st.lists(st.sampled_from(EVERY_CASE), min_size=4, max_size=4),
)
def test_no_candidate_gets_a_false_bound(seed, size, kind, cases):
    rng = np.random.default_rng(seed)

    def spoil(A):
        noise = rng.normal(size=A.shape)
        spike = noise * (rng.random(A.shape) < 0.2)
        shift = rng.normal(size=A.shape[-1])
        change = {"noise": noise, "shift": shift, "scale": A * shift[0], "spike": spike}
        return A + size * change[kind]

    for solve, case in cases:
        optimum, solution = solve(*case)
        changes = {"W": spoil(solution.W)}
        if getattr(solution.problem, "intercept", False):
            changes["intercept"] = spoil(solution.intercept)
        for dual in (spoil(solution.dual), None):
            bounds = bounds_of(solution, dual=dual, **changes)
            assert 0 <= bounds.lower <= optimum + SOLVER_ERROR
            assert bounds.upper >= optimum - SOLVER_ERROR


@pytest.mark.parametrize("mix", [*MIXES, (0.3, 0, 1e-40), (1e-40, 0.7, 0), (0, 0.7, 1e-40)])
@pytest.mark.parametrize("d", [5, 5000])
def test_a_rank_one_optimum_is_certified_to_rounding(mix, d):
    """With X = I in each task and Y = 9uvᵀ, the optimum is σuvᵀ."""
    alpha, beta, gamma = mix
    rng = np.random.default_rng(0)
    direction = np.outer(rng.normal(size=d), rng.normal(size=3))
    direction /= np.linalg.norm(direction)
    sigma = (18 - beta) / (2 + 2 * alpha + 2 * gamma)
    optimum = (9 - sigma) ** 2 + (alpha + gamma) * sigma**2 + beta * sigma
    X, y = sp.vstack([sp.eye_array(d)] * 3), 9 * direction.T.ravel()
    problem = ref.MultiTaskProblem(
        X, y, np.repeat([0, 1, 2], d), trace_squared=alpha, trace=beta, ridge=gamma
    )
    bounds = bounds_of(MultiTaskSolution(problem, sigma * direction))
    assert (bounds.lower, bounds.upper) == pytest.approx((optimum, optimum), rel=1e-13)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_a_tiny_optimum_keeps_its_digits(loss):
    """Two separable rows: the optimum is about 1e-27, at a margin m near 64."""
    ridge = 1e-30 if loss == "logistic" else 2e-30
    m = brentq(lambda m: 1 / (1 + math.exp(m)) - 1e-30 * m, 0, 100, xtol=1e-14)
    optimum = 2 * math.log1p(math.exp(-m)) + 1e-30 * m**2
    problem = ref.MultiTaskProblem(
        [[1], [-1]], [1, 0], [0, 0], loss=loss, ridge=ridge, intercept=True
    )
    solution = MultiTaskSolution(problem, [[m]] if loss == "logistic" else [[-m / 2, m / 2]])
    bounds = bounds_of(solution)
    assert (bounds.lower, bounds.upper) == pytest.approx((optimum, optimum), rel=1e-13, abs=0)
    for b in range(-130, 130, 7):
        tilted = bounds_of(solution, intercept=b * np.arange(problem.n_outputs, 0, -1))
        assert tilted.lower <= optimum * (1 + 1e-13)


def test_a_weighted_dual_point_is_clipped_to_probabilities():
    """With X = 0 the dual value is the entropy of two gates and two experts."""
    problem = ref.WeightedMultiTaskProblem([[0], [0]], [0, 1], [0, 1], 1)
    for mass in np.linspace(-1, 2, 13):
        solution = WeightedSolution(problem, np.zeros((1, 6)), np.full((2, 6), mass))
        expected = 4 * entr(np.clip([mass, 1 - mass], 0, 1)).sum()
        assert bounds_of(solution).lower == pytest.approx(expected)


def test_probabilities_that_sum_past_one_give_no_false_bound():
    """With X = 0 the optimum is ln 6 for each row. Five masses of 1/e have entropy 5/e > ln 6."""
    X, y = np.zeros((6, 1)), np.arange(6)
    plain = ref.MultiTaskProblem.stl(X, y, [0] * 6, 1, loss="multinomial")
    weighted = ref.WeightedMultiTaskProblem(X, y, [0] * 6, 1)
    for solution in (
        MultiTaskSolution(plain, np.zeros((1, 6)), dual=np.full((6, 6), 1 / math.e)),
        WeightedSolution(weighted, np.zeros((1, 7)), np.full((6, 7), 1 / math.e)),
    ):
        assert bounds_of(solution).lower == pytest.approx(6 * math.log(5))


def test_a_large_mean_of_the_dual_point_is_removed_in_full():
    """The mean of the dual point rounds by 2/3, which the large mean of X would magnify."""
    X, y = [[999], [1000], [1001]], [1, 1, -2]
    problem = ref.MultiTaskProblem(X, y, [0] * 3, ridge=1, intercept=True)
    G = np.array([[0], [0], [2]])
    near, far = (MultiTaskSolution(problem, [[0]], dual=G + mean) for mean in (0, 2**53))
    assert bounds_of(far).lower == pytest.approx(bounds_of(near).lower)
    assert bounds_of(far).lower == pytest.approx(4 - 2 / 3 - 1)


def test_balancing_the_classes_costs_the_square_of_the_error():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 2)), np.arange(30) % 4
    problem = ref.MultiTaskProblem(X, y, [0] * 30, loss="multinomial", ridge=1, intercept=True)

    def gradient(v):
        W, b = v[:8].reshape(2, 4), v[8:]
        G = softmax(X @ W + b, axis=1) - np.eye(4)[y]
        return np.r_[(X.T @ G + 2 * W).ravel(), G.sum(axis=0) + b.sum()]

    v = root(gradient, np.zeros(12), tol=1e-13).x + 1e-7 * rng.normal(size=12)
    assert bounds_of(MultiTaskSolution(problem, v[:8].reshape(2, 4), v[8:])).gap < 1e-12


def test_a_large_mean_of_the_targets_costs_no_digits():
    y = 2.0**40 + np.array([-3, 0, 3])
    problem = ref.MultiTaskProblem([[-1], [0], [1]], y, [0] * 3, ridge=5, intercept=True)
    bounds = bounds_of(MultiTaskSolution(problem, [[6 / 7]], [2.0**40]))
    assert (bounds.lower, bounds.upper) == pytest.approx((90 / 7, 90 / 7), rel=1e-14)


@pytest.mark.parametrize(
    ("loss", "y", "b"),
    [("squared", [0.1 + 0.2, 0.3, 7], [0.3, 7]), ("hinge", [1, 1, 0], [1 - 1e-16, -1])],
)
def test_where_intercepts_alone_fit_only_a_fit_to_rounding_has_a_small_gap(loss, y, b):
    problem = ref.MultiTaskProblem(
        [[1], [2], [3]], y, [0, 0, 1], loss=loss, trace=1, intercept=True
    )
    solution = MultiTaskSolution(problem, [[0, 0]], b)
    assert bounds_of(solution).upper > 0
    assert 0 < bounds_of(solution).gap < 1e-15
    assert bounds_of(solution, W=[[1e-6, 0]]).gap == pytest.approx(1)


@pytest.mark.parametrize(("miss", "gap"), [(0, 0), (1e-6, 1), (1e-2, 1), (200, 1)])
def test_large_targets_do_not_hide_intercepts_that_miss(miss, gap):
    y = np.array([250_000, 400_000])
    problem = ref.MultiTaskProblem([[1], [2]], y, [0, 1], ridge=1, intercept=True)
    assert bounds_of(MultiTaskSolution(problem, [[0, 0]], y + miss)).gap == gap


def test_a_small_optimum_is_not_taken_for_zero():
    problem = ref.MultiTaskProblem([[1], [2]], [1, 1 + 1e-10], [0, 0], ridge=1, intercept=True)
    assert bounds_of(MultiTaskSolution(problem, [[0]], [1])).gap > 0.1


@pytest.mark.parametrize("penalty", ["trace_squared", "trace", "ridge"])
def test_overflow_gives_trivial_bounds(penalty):
    problem = ref.MultiTaskProblem([[1e60]], [1], [0], loss_scale=1e300, **{penalty: 1})
    bounds = bounds_of(MultiTaskSolution(problem, [[1e60]]))
    assert (bounds.lower, bounds.upper, bounds.gap) == (0, math.inf, math.inf)


def test_a_gradient_that_overflows_leaves_a_lower_bound_of_zero():
    problem = ref.MultiTaskProblem([[1], [-1]], [1, 2], loss="poisson", ridge=1, intercept=True)
    bounds = bounds_of(MultiTaskSolution(problem, [[1000]]))
    assert (bounds.lower, bounds.upper) == (0, math.inf)


def test_the_problem_argument_decides_and_not_the_solutions_own():
    _, solution = solved("squared", (0.3, 0, 0), False)
    optimum, other = solved("squared", (0, 0, 0.2), False)
    bounds = ref.certify(other.problem, solution)
    assert bounds.lower < optimum < bounds.upper
    assert bounds.gap > 0.01


def test_a_solution_that_does_not_fit_the_problem_is_refused():
    plain = solved("squared", MIXES[0], False)[1]
    fewer_rows = ref.MultiTaskProblem.stl(np.eye(3), [1, 2, 3], [0, 1, 1], 1)
    for problem, solution, message in [
        (plain.problem, solved("multinomial", MIXES[0], False)[1], r"W has shape \(3, 6\)"),
        (plain.problem, solved("squared", MIXES[0], True)[1], "has intercepts"),
        (fewer_rows, plain, r"dual has shape \(11, 1\)"),
        (solved_weighted("stl", 1)[1].problem, solved_weighted("stl", 2)[1], "W has shape"),
    ]:
        with pytest.raises(ref.InputError, match=message):
            ref.certify(problem, solution)


def test_memory_follows_the_entries_of_x_and_w():
    n, d, rng = 4000, 50_000, np.random.default_rng(0)
    X = sp.random_array((n, d), density=1e-4, rng=rng)
    y, tasks = rng.integers(2, size=n), rng.integers(2, size=n)
    for solution in (
        MultiTaskSolution(ref.MultiTaskProblem.mtfl(X, y, tasks, 1), rng.normal(size=(d, 2))),
        WeightedSolution(ref.WeightedMultiTaskProblem(X, y, tasks, 1), rng.normal(size=(d, 6))),
    ):
        tracemalloc.start()
        ref.certify(solution.problem, solution)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4 * solution.W.nbytes
