"""Bounds under a graph, bounds on W, mixed penalties and none, from solvers that are not ours."""

import dataclasses
from fractions import Fraction

import flint
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import lsq_linear
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import reference as ref
from experiments.benchmark import scales
from reference import verifier
from reference.certificate.multitask import equations, recession, uncovered
from reference.certificate.multitask.bounds import certify
from reference.certificate.rounding import Enclosure
from reference.problems import terms
from reference.solutions import MultiTaskSolution
from tests.certificate.cases import TASKS, VALUES, WEIGHTS, X, assert_brackets

rng = np.random.default_rng(0)
N, EDGES = 60, [(0, 1), (2, 1, 3.0), (0, 2, 0.5)]  # Task 3 has no edge.
FOUR, PLAIN, NOISE = np.arange(N) % 4, rng.normal(size=(N, 3)), rng.normal(size=N)
SCORES = PLAIN @ [1, -1, 0.2] / 2 + NOISE
TABLES = {
    "plain": PLAIN,
    "raw scales": PLAIN * [1e-4, 1e3, 1e6] + [0, 0, 1e9],
    "a column twice": PLAIN[:, [0, 1, 2, 0]],
    "dummies": np.c_[PLAIN, np.eye(3)[np.arange(N) % 3], np.arange(N) == 5],
}


def assert_closes(solution, gap=1e-9):
    """Both kinds of bound are tight, and the floats enclose the exact ones."""
    floats, exact = (ref.certify(solution.problem, solution, rigorous=r) for r in (False, True))
    assert floats.gap < gap
    assert floats.lower <= exact.lower <= exact.upper <= floats.upper
    return dataclasses.replace(solution, certificate=exact)


def least_squares(problem):
    """Solve it as one bounded least-squares problem, with a row for each edge and feature."""
    X, T = sp.csr_array(problem.X).toarray(), problem.n_tasks
    d, own, root = X.shape[1], np.eye(T)[problem.task_index], np.sqrt(problem.row_weights)
    mean = X.mean(axis=0) * problem.intercept
    A = np.c_[((X - mean)[:, :, None] * own[:, None]).reshape(len(X), -1), own * problem.intercept]
    rows = [root[:, None] * A, np.sqrt(problem.ridge) * np.eye(d * T, d * T + T)]
    for s, t, weight in zip(*problem.links, strict=True):
        edge = np.sqrt(problem.graph * weight) * (np.eye(T)[s] - np.eye(T)[t])
        rows.append(np.kron(np.eye(d, d + 1), edge))
    A, (lower, upper) = np.vstack(rows), problem.box
    size = np.where(A.any(axis=0), np.linalg.norm(A, axis=0), 1)
    sides = [np.append(lower, [-np.inf] * T) * size, np.append(upper, [np.inf] * T) * size]
    y = np.pad(root * problem.y, (0, len(A) - len(X)))
    if problem.bounds:
        w = lsq_linear(A / size, y, sides, "bvls", tol=1e-15).x / size
    else:
        w = np.linalg.lstsq(A / size, y)[0] / size
    W = np.clip(w[:-T].reshape(d, T), lower, upper)
    return MultiTaskSolution(problem, W, (w[-T:] - mean @ W) * problem.intercept)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("bounds", [None, (0, None), (-0.3, 0.2)])
@pytest.mark.parametrize("graph", [0, 2])
def test_least_squares_closes_with_no_penalty_to_cover_it(table, bounds, graph):
    options = {"graph": graph, "edges": EDGES, "bounds": bounds, "intercept": True}
    problem = ref.MultiTaskProblem(TABLES[table], SCORES, FOUR, **options)
    assert_closes(least_squares(problem))


@pytest.mark.parametrize("ridge", [0, 0.5])
def test_no_candidate_gets_a_false_bound_under_a_graph_and_bounds(ridge):
    options = {"graph": 2, "edges": [(0, 1)], "bounds": (0.1, None), "sample_weight": WEIGHTS}
    problem = ref.MultiTaskProblem(sp.csr_array(X), VALUES, TASKS, ridge=ridge, **options)
    optimum = assert_closes(least_squares(problem))
    G = 2 * WEIGHTS * (optimum.scores(X, TASKS) - VALUES)
    assert_brackets(optimum, W=optimum.W, dual=G[:, None])


@pytest.mark.parametrize("options", [{}, {"bounds": (0, None)}, {"graph": 2, "edges": [(0, 1)]}])
def test_on_large_data_a_solvers_point_is_not_projected_and_none_gets_a_false_bound(
    monkeypatch, options
):
    random, n = np.random.default_rng(1), 4000
    X = random.integers(5, size=(n, 3))
    X = np.c_[X, X[:, 0] + X[:, 1], np.arange(n) == 3]  # A sample of rows misses the last column.
    y = X @ [1, -1, 0, 0, 9] + random.normal(size=n)
    problem = ref.MultiTaskProblem(X, y, np.arange(n) % 2, **options)
    optimum = ref.solve(problem)
    above = ref.certify(problem, optimum).upper
    monkeypatch.setattr(uncovered.Search, "_points", lambda *_: iter(()))
    assert certify(problem, optimum, tol=1e-9).gap <= 1e-9
    for change in 1 - 1e-6, 1 - 1e-3, 1 + 1e-3, np.c_[[1, 1, 1, 1, 0.99]]:
        candidate = MultiTaskSolution(problem, optimum.W * change)
        assert 0 < certify(problem, candidate, tol=1).lower <= above


def test_weights_that_v_supplies_whole_close_under_bounds_without_a_solvers_parts():
    problem = ref.MultiTaskProblem(PLAIN, SCORES, l1=30, shared=0.01, bounds=(-0.3, 0.2))
    solution = ref.solve(problem)
    v = solution.W * (1 - 1e-15)
    assert ref.certify(problem, dataclasses.replace(solution, v=v, parts=None)).gap <= 1e-9


def test_finite_bounds_take_the_rounding_that_a_light_norm_cannot():
    assert ref.solve(scales.variation(2009, "raw", "bounds")).certificate.gap <= 1e-9


def test_weights_outside_the_bounds_have_an_infinite_objective():
    problem = ref.MultiTaskProblem([[1.0]], [-1], bounds=(0, None))
    for rigorous in False, True:
        bounds = ref.certify(problem, MultiTaskSolution(problem, [[-1e-300]]), rigorous=rigorous)
        assert (bounds.lower, bounds.upper) == (pytest.approx(1), np.inf)


@pytest.mark.parametrize("loss", ["poisson", "multinomial"])
def test_scikit_learns_unpenalised_fits_close_and_are_proved(loss, tmp_path):
    options, y = {"solver": "newton-cholesky", "tol": 1e-12}, np.digitize(SCORES, [-0.5, 0.5])
    models = {
        "poisson": PoissonRegressor(alpha=0, **options),
        "multinomial": LogisticRegression(C=np.inf, **options),
    }
    fit = models[loss].fit(PLAIN, y)
    W = np.atleast_2d(fit.coef_).T
    problem = ref.MultiTaskProblem(TABLES["a column twice"], y, loss=loss, intercept=True)
    W = np.vstack([W, 0 * W[:1]])
    optimum = assert_closes(MultiTaskSolution(problem, W, np.atleast_1d(fit.intercept_)))
    assert_brackets(optimum, W=W)
    ref.prove(optimum, tmp_path / "proof.json")
    assert verifier.main([str(tmp_path / "proof.json")]) == 0


def test_columns_that_are_dependent_only_to_rounding_get_no_false_bound():
    # The weights (-2^52, 2^52) fit every row, but no solver in floats would find them.
    problem = ref.MultiTaskProblem([[1, 1], [1, 1 + 2**-52], [1, 1]], [0, 1, 0])
    bounds = ref.certify(problem, MultiTaskSolution(problem, [[1 / 3], [0]]))
    assert (bounds.lower, bounds.gap) == (0, 1)


def test_a_dual_point_that_cannot_be_repaired_within_the_domain_is_not_used(monkeypatch):
    monkeypatch.setattr("reference.certificate.multitask.uncovered.ROUNDS", 0)
    problem = ref.MultiTaskProblem([[1], [-2]], [1, 0], loss="squared_hinge")  # The optimum is 0.
    assert ref.certify(problem, MultiTaskSolution(problem, [[0.0]])).lower == 0


def test_noise_in_rows_that_must_be_zero_does_not_spoil_the_bound():
    X, y = np.c_[np.ones(6), [0, 0, 1, 2, 3, 4]], [0, 1, 1, 1, 1, 1]  # Only two rows conflict.
    problem = ref.MultiTaskProblem(X, y, loss="hinge")
    G = np.array([[1, -1, -1e-9, -1e-12, -3e-13, -1e-10]]).T
    assert_closes(MultiTaskSolution(problem, [[0.0], [2]], dual=G))


def test_a_task_with_fewer_rows_than_features_adds_nothing():
    tasks = np.arange(N) < 2
    assert_closes(least_squares(ref.MultiTaskProblem(PLAIN, SCORES, tasks)))
    fit = least_squares(ref.MultiTaskProblem(PLAIN[:2], SCORES[:2]))
    assert ref.certify(fit.problem, fit).gap < 1e-13
    assert ref.certify(fit.problem, dataclasses.replace(fit, W=fit.W * 1.001)).gap == 1


def test_the_solution_of_a_system_is_enclosed():
    S = 1 / (np.arange(8.0) + np.arange(1, 9)[:, None])
    exact = flint.fmpq_mat(equations.rationals(S).tolist()).inv().tolist()
    x = equations.solved(S, Enclosure(np.eye(8)[0], np.zeros(8)))
    for value, error, row in zip(*x, exact, strict=True):
        assert abs(Fraction(value) - Fraction(str(row[0]))) <= error < 100
    assert np.isinf(equations.solved(np.ones((2, 2)), Enclosure(*np.ones((2, 2)))).error).all()


MIXES = [
    {"l21_squared": 0.3},
    {"l21_squared": 0.3, "l21": 0.2, "l1": 0.1, "ridge": 0.4},
    {"trace": 0.8, "l1": 0.5},
    {"trace_squared": 0.2, "l21_squared": 0.1, "graph": 1, "edges": EDGES},
    {"l1": 0.5, "graph": 2, "edges": EDGES, "bounds": (0.05, None)},
    {"trace": 0.8, "l21": 0.5, "ridge": 0.1, "bounds": (-0.2, 0.3)},
]


@pytest.mark.parametrize("options", MIXES)
def test_any_sum_closes_at_its_optimal_weights_alone(options):
    Y = PLAIN[:4].T
    problem = ref.MultiTaskProblem(np.eye(3), Y, **options)
    W = ref.solve(problem, tol=1e-12).W
    assert_brackets(assert_closes(MultiTaskSolution(problem, W)), W=W)


@pytest.mark.parametrize("case", range(len(MIXES)))
def test_any_sum_closes_with_shared_weights_whatever_the_hint(case):
    loss = ["squared_hinge", "poisson"][case % 2]
    y = np.digitize(SCORES, [0] if terms.LOSSES[loss].targets is terms.Targets.SIGNS else [0, 1])
    problem = ref.MultiTaskProblem(PLAIN, y, FOUR, loss=loss, shared=0.5, **MIXES[case])
    optimum = ref.solve(problem, tol=1e-10)
    for change in {}, {"parts": None}, {"v": None}, {"parts": {"l1": optimum.W + 1}}:
        assert ref.certify(problem, dataclasses.replace(optimum, **change)).gap < 1e-8
    assert_closes(optimum)


def test_a_saved_solution_keeps_its_parts(tmp_path):
    problem = ref.MultiTaskProblem([[1.0]], [3], l1=1, trace=1)
    ref.save(MultiTaskSolution(problem, [[2]], parts={"l1": [[1]]}), tmp_path / "solution")
    assert ref.load(tmp_path / "solution").parts == {"l1": [[1]]}


LINE, SIDES = np.array([[-2.0], [-1], [1], [3]]), [0, 0, 1, 1]
DUMMY = np.c_[PLAIN, np.arange(N) < 3]
TWO = {"X": np.r_[LINE, -LINE], "y": SIDES * 2, "tasks": [0] * 4 + [1] * 4, "edges": [(0, 1)]}


@pytest.mark.parametrize(
    ("options", "is_attained"),
    [
        ({"X": LINE, "y": SIDES}, False),
        ({"X": LINE, "y": SIDES, "bounds": (0, None)}, False),
        ({"X": LINE, "y": SIDES, "bounds": (None, 5)}, True),
        ({"X": LINE, "y": SIDES, "l1": 1e-9}, True),
        ({"X": LINE, "y": SIDES, "loss": "squared_hinge"}, True),
        ({"X": LINE + 5, "y": SIDES}, True),
        ({"X": LINE + 5, "y": SIDES, "intercept": True}, False),
        ({"X": np.r_[LINE, [[-1e-12]]], "y": [*SIDES, 1]}, True),
        ({"X": [[0.1], [0.3], [0.3], [0.7]], "y": SIDES, "intercept": True}, False),
        ({"X": np.c_[LINE, np.ones(4)], "y": [0, 1, 2, 2], "loss": "multinomial"}, False),
        ({"X": PLAIN, "y": np.arange(N) % 3, "loss": "multinomial"}, True),
        ({"X": DUMMY, "y": np.maximum(np.arange(N) - 2, 0), "loss": "poisson"}, False),
        ({"X": DUMMY, "y": np.maximum(np.arange(N) - 1, 0), "loss": "poisson"}, True),
        (TWO, False),
        (TWO | {"graph": 1}, True),
        (TWO | {"graph": 1, "X": np.r_[LINE, LINE]}, False),
    ],
)
def test_only_a_problem_with_no_optimum_is_refused(options, is_attained):
    problem = ref.MultiTaskProblem(**{"loss": "logistic"} | options)
    if is_attained:
        assert recession.require_optimum(problem) is None
    else:
        with pytest.raises(ref.InputError, match="the optimum is not attained"):
            recession.require_optimum(problem)
