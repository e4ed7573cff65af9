"""Bounds on the optimum of a multi-task problem, by Fenchel's weak duality.

The objective at any (W, b) is at least the optimum. For any feasible G, with M = Σ_i x_i G_iᵀ in
the columns of each row's task, -Σ_i s_i loss*(y_i, G_i / s_i) - R*(-M) is at most the optimum.
With shared weights, that loses ‖Σ_t M_t‖² / (4·shared) as well.
"""

import dataclasses
import math
from functools import partial

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask import shared
from reference.certificate.multitask.intercepts import balanced, remainder
from reference.certificate.multitask.losses import LOSSES, simplex_remainder
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.multitask.rounding import UNIT, Bounds, Enclosure, product, widened
from reference.certificate.multitask.sparse import SparsePenalty
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import Certificate, MultiTaskSolution

ROUNDING = 4 * np.finfo(float).eps


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(
    problem: MultiTaskProblem, solution: MultiTaskSolution, seconds: float = math.inf
) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W, intercepts and v. The lower bound is the dual value
    at its dual point, or at the loss's gradient if it has none, once that is made feasible.
    """
    (n, d), T, K = problem.X.shape, problem.n_tasks, problem.n_outputs
    require_shape(solution.W, "W", (d, T * K))
    require_shape(solution.intercept, "intercept", (T * K,))
    require_shape(solution.dual, "dual", (n, K))
    require_shape(solution.v, "v", (d, K))
    if solution.intercept.any() and not problem.intercept:
        raise InputError("solution has intercepts, but problem has none; set intercept=True")

    bounds_at = partial(_bounds, problem, solution, _penalty_bound(problem, solution, seconds))
    return against_targets(problem, widened(bounds_at, problem.X, seconds))


def penalty_of(problem: MultiTaskProblem) -> Penalty | SparsePenalty:
    """Return R, which falls on W's departure from the shared weights if there are any."""
    if problem.l21 or problem.l1:
        return SparsePenalty(problem.l21, problem.l1, problem.ridge)
    return Penalty(problem.trace_squared, problem.trace, problem.ridge)


def _penalty_bound(problem: MultiTaskProblem, solution: MultiTaskSolution, seconds: float) -> float:
    """Bound all of the objective but the loss. A solution that has a v is held to it."""
    penalty, W, v = penalty_of(problem), solution.W, solution.v
    if problem.shared is None:
        return penalty.upper_bound(W)
    if v is None:
        v = shared.best_part(penalty, problem.shared, W, problem.n_outputs, seconds)
    return shared.cost(penalty, problem.shared, W, v)


def _bounds(
    problem: MultiTaskProblem, solution: MultiTaskSolution, penalty_bound: float, accurate: bool
) -> Bounds:
    rows, loss = counted_rows(problem.row_weights), LOSSES[problem.loss]
    X = problem.X if isinstance(rows, slice) else problem.X[rows]
    (n, d), T, K = X.shape, problem.n_tasks, problem.n_outputs
    task, c, weights = problem.task_index[rows], problem.row_weights[rows], _task_weights(problem)
    s = weights[task] * c
    # The squared loss sees only z - y. With its targets as one more feature, of weight -1, that
    # difference is formed inside the product, whose rounding is known.
    shift = problem.targets[rows, :1] * (problem.loss == "squared")
    y, b = problem.targets[rows] - shift, solution.intercept.reshape(T, K)
    stack = partial(sp.hstack, format="csr") if sp.issparse(X) else np.hstack
    A = spread_by_task(stack([X, np.hstack([np.ones((n, 1)), shift])]), task, T)

    if solution.W.any():
        z = product(A, np.vstack([solution.W.reshape(d * T, K), b, -np.ones((T, K))]), accurate)
    else:  # Intercepts that fit exactly have an objective of exactly 0.
        z = Enclosure(b[task] - shift, np.zeros((n, K)))
    rise = float(s @ loss.rise(y, *z))
    upper = float((s * loss.value(y, z.value)).sum()) + penalty_bound + rise

    g = loss.gradient(y, z.value) if solution.dual is None else solution.dual[rows] / s[:, None]
    g = loss.into_domain(y, g)
    if problem.intercept:
        g = balanced(problem.loss, y, g, task, c)
    # The weighted slopes G + low meet the dual's equalities exactly.
    G, low = c[:, None] * g, Enclosure(np.zeros((n, K)), np.zeros((n, K)))
    if problem.loss == "multinomial":
        low = simplex_remainder(y, G, accurate)
    if problem.intercept:
        low = remainder(problem.loss, y, G, low, task, c, accurate)
    reach = (abs(low.value) + low.error) / c[:, None]
    if problem.sample_weight is not None:
        reach += UNIT * abs(g)

    # A task's weight is applied after its sums, so that it does not round the slopes.
    M, error = (part.reshape(d + 2, T, K) for part in product(A.T, G, accurate, low))
    M *= weights[:, None]
    error *= weights[:, None]
    linear, doubt = float(M[-1].sum()), float(error[-1].sum())  # Of ⟨G, shift⟩.
    # The squared loss's conjugate, at y = 0, rises with |g|. Any other has a domain, to which
    # g + low returns if it is scaled down by as much as `low` moves.
    g, excess = (abs(g) + reach, 0) if problem.loss == "squared" else (g, reach.sum(axis=1).max())
    pooled, pooling = 0.0, 0.0
    if problem.shared is not None:
        pooled, pooling = shared.conjugate(Enclosure(M[:d], error[:d]), problem.shared)

    def loss_conjugate(theta: float) -> float:
        of_loss = float((s * loss.conjugate(y, theta * g)).sum()) + theta * (linear + doubt)
        return of_loss + theta * (theta * pooled)

    by_feature, errors = M[:d].reshape(d, T * K), error[:d].reshape(d, T * K)
    lower, fall = penalty_of(problem).dual_value(by_feature, loss_conjugate, errors)
    return Bounds(lower / (1 + excess), upper, fall + doubt + pooling + lower * excess, rise)


def against_targets(problem: MultiTaskProblem, bounds: Certificate) -> Certificate:
    """Give a gap to a candidate that fits to rounding, where the optimum of 0 allows no ratio.

    It is the size of the residuals beside that of the targets, so only an exact fit has none.
    """
    if not intercepts_alone_fit(problem) or not bounds.upper:
        return bounds
    rows = counted_rows(problem.row_weights)
    y, s = problem.targets[rows], _task_weights(problem)[problem.task_index] * problem.row_weights
    at_origin = s[rows] @ LOSSES[problem.loss].value(y, np.zeros(y.shape))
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


def counted_rows(c: Floats) -> Ints | slice:
    """Return the rows of positive weight. The others are in neither bound, whatever they hold."""
    return slice(None) if c.all() else np.flatnonzero(c)


def _task_weights(problem: MultiTaskProblem) -> Floats:
    """Return s_t for each task. Under `task_mean` it is 0 for a task with no weight."""
    task, totals = problem.task_index, np.ones(problem.n_tasks)
    if problem.task_mean:  # A running sum of many weights could be off by more than the allowance.
        by_task = np.split(problem.row_weights[task.argsort()], np.bincount(task).cumsum()[:-1])
        totals = np.array([math.fsum(c) for c in by_task])
    return np.divide(problem.loss_scale, totals, out=np.zeros(len(totals)), where=totals > 0)


def spread_by_task(X: Matrix, task: Ints, T: int) -> Matrix:
    """Return X as a sparse (n, d·T) matrix, with feature j of a row of task t in column j·T + t."""
    n, d = X.shape
    if sp.issparse(X):
        columns = np.repeat(task, np.diff(X.indptr))
        columns += X.indices * np.intp(T)
        return sp.csr_array((X.data, columns, X.indptr), shape=(n, d * T))
    index = sp.get_index_dtype(maxval=d * max(n, T))
    columns = task.astype(index)[:, None] + np.arange(d, dtype=index) * T
    starts = np.arange(n + 1, dtype=index) * d
    return sp.csr_array((X.ravel(), columns.ravel(), starts), shape=(n, d * T))


def intercepts_alone_fit(problem: MultiTaskProblem) -> bool:
    """Return whether each task has one target, up to rounding, so that the optimum is 0."""
    if not problem.intercept:
        return False
    rows = counted_rows(problem.row_weights)
    y, task = problem.targets[rows], problem.task_index[rows]
    one_of_each = np.empty((problem.n_tasks, problem.n_outputs))
    one_of_each[task] = y
    return bool((abs(y - one_of_each[task]) <= ROUNDING * abs(y)).all())
