"""Bounds on the optimum of a multi-task problem, by Fenchel's weak duality.

The objective at any (W, b) is at least the optimum. For any feasible G, with M = Σ_i x_i G_iᵀ in
the columns of each row's task, -Σ_i s_i loss*(y_i, G_i / s_i) - R*(-M) is at most the optimum.
"""

import dataclasses
import math
from functools import partial

import numpy as np
import scipy.sparse as sp
from numpy.linalg import norm

from reference.certificate.multitask.intercepts import balanced, remainder
from reference.certificate.multitask.losses import LOSSES, simplex_remainder
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.multitask.rounding import Bounds, Enclosure, product, widened
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import Certificate, MultiTaskSolution

ROUNDING = 4 * np.finfo(float).eps


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(problem: MultiTaskProblem, solution: MultiTaskSolution) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W and intercepts. The lower bound is the dual value at
    its dual point, or at the loss's gradient if it has none, once that is made feasible.
    """
    (n, d), T, K = problem.X.shape, problem.n_tasks, problem.n_outputs
    require_shape(solution.W, "W", (d, T * K))
    require_shape(solution.intercept, "intercept", (T * K,))
    require_shape(solution.dual, "dual", (n, K))
    if solution.intercept.any() and not problem.intercept:
        raise InputError("solution has intercepts, but problem has none; set intercept=True")

    return against_targets(problem, widened(partial(_bounds, problem, solution), problem.X))


def _bounds(problem: MultiTaskProblem, solution: MultiTaskSolution, accurate: bool) -> Bounds:
    (n, d), T, K = problem.X.shape, problem.n_tasks, problem.n_outputs
    loss, task, s = LOSSES[problem.loss], problem.task_index, _row_weights(problem)
    penalty = Penalty(problem.trace_squared, problem.trace, problem.ridge)
    # The squared loss sees only z - y. With its targets as one more feature, of weight -1, that
    # difference is formed inside the product, whose rounding is known.
    shift = problem.targets[:, :1] * (problem.loss == "squared")
    y, b = problem.targets - shift, solution.intercept.reshape(T, K)
    stack = partial(sp.hstack, format="csr") if sp.issparse(problem.X) else np.hstack
    A = spread_by_task(stack([problem.X, np.hstack([np.ones((n, 1)), shift])]), task, T)

    if solution.W.any():
        z = product(A, np.vstack([solution.W.reshape(d * T, K), b, -np.ones((T, K))]), accurate)
    else:  # Intercepts that fit exactly have an objective of exactly 0.
        z = Enclosure(b[task] - shift, np.zeros((n, K)))
    rise = float(s @ loss.rise(y, *z))
    upper = float((s * loss.value(y, z.value)).sum()) + penalty.upper_bound(solution.W) + rise

    g = loss.gradient(y, z.value) if solution.dual is None else solution.dual / s[:, None]
    g = loss.into_domain(y, g)
    if problem.intercept:
        g = balanced(problem.loss, y, g, task)
    # The slopes g + low meet the dual's equalities exactly.
    low = Enclosure(np.zeros((n, K)), np.zeros((n, K)))
    if problem.loss == "multinomial":
        low = simplex_remainder(y, g, accurate)
    if problem.intercept:
        low = remainder(problem.loss, y, g, low, task, accurate)
    reach = abs(low.value) + low.error

    # A task's weight is applied after its sums, so that it does not round the slopes.
    weights = np.empty((T, 1))
    weights[task, 0] = s
    M, error = (part.reshape(d + 2, T, K) for part in product(A.T, g, accurate, low))
    M *= weights
    error *= weights
    linear, doubt = float(M[-1].sum()), float(error[-1].sum())  # Of ⟨G, shift⟩.
    # The squared loss's conjugate, at y = 0, rises with |g|. Any other has a domain, to which
    # g + low returns if it is scaled down by as much as `low` moves.
    g, excess = (abs(g) + reach, 0) if problem.loss == "squared" else (g, reach.sum(axis=1).max())

    def loss_conjugate(theta: float) -> float:
        return float((s * loss.conjugate(y, theta * g)).sum()) + theta * (linear + doubt)

    by_feature = M[:d].reshape(d, T * K)
    lower, fall = penalty.dual_value(by_feature, loss_conjugate, float(norm(error[:d])))
    return Bounds(lower / (1 + excess), upper, fall + doubt + lower * excess, rise)


def against_targets(problem: MultiTaskProblem, bounds: Certificate) -> Certificate:
    """Give a gap to a candidate that fits to rounding, where the optimum of 0 allows no ratio.

    It is the size of the residuals beside that of the targets, so only an exact fit has none.
    """
    if not intercepts_alone_fit(problem) or not bounds.upper:
        return bounds
    y = problem.targets
    at_origin = _row_weights(problem) @ LOSSES[problem.loss].value(y, np.zeros(y.shape))
    misfit = bounds.upper / at_origin if 0 < at_origin < math.inf else math.inf
    misfit = math.sqrt(misfit) if problem.loss == "squared" else misfit
    return dataclasses.replace(bounds, gap=float(misfit)) if misfit <= 4 * ROUNDING else bounds


def require_shape(array: Floats | None, name: str, shape: tuple[int, ...]) -> None:
    """Require that a part of a solution, if it is there, has the shape that the problem needs."""
    if array is not None and array.shape != shape:
        raise InputError(
            f"solution.{name} has shape {array.shape}, but problem needs {shape}; "
            "give the problem that was solved"
        )


def _row_weights(problem: MultiTaskProblem) -> Floats:
    """Return s_t for each row."""
    rows = np.bincount(problem.task_index) if problem.task_mean else np.ones(problem.n_tasks)
    return (problem.loss_scale / rows)[problem.task_index]


def spread_by_task(X: Matrix, task: Ints, T: int) -> Matrix:
    """Return X as a sparse (n, d·T) matrix, with feature j of a row of task t in column j·T + t."""
    n, d = X.shape
    if sp.issparse(X):
        columns = np.repeat(task, np.diff(X.indptr))
        columns += X.indices * np.intp(T)
        return sp.csr_array((X.data, columns, X.indptr), shape=(n, d * T))
    columns = task[:, None] + np.arange(d) * T
    return sp.csr_array((X.ravel(), columns.ravel(), np.arange(n + 1) * d), shape=(n, d * T))


def intercepts_alone_fit(problem: MultiTaskProblem) -> bool:
    """Return whether each task has one target, up to rounding, so that the optimum is 0."""
    if not problem.intercept:
        return False
    y = problem.targets
    one_of_each = np.empty((problem.n_tasks, problem.n_outputs))
    one_of_each[problem.task_index] = y
    return bool((abs(y - one_of_each[problem.task_index]) <= ROUNDING * abs(y)).all())
