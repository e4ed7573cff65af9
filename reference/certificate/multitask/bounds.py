"""Bounds on the optimum of a multi-task problem, by Fenchel's weak duality.

The objective at any (W, b) is at least the optimum. For any feasible G, with M = Σ_i x_i G_iᵀ in
the columns of each row's task, -Σ_i s_i loss*(y_i, G_i / s_i) - R*(-M) is at most the optimum.
"""

import dataclasses
import math

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask.intercepts import balanced, task_means
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalty import Penalty
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Matrix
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

    loss = LOSSES[problem.loss]
    penalty = Penalty(problem.trace_squared, problem.trace, problem.ridge)
    task, s, X = problem.task_index, _row_weights(problem), _spread_by_task(problem)
    y, b = problem.targets, solution.intercept.reshape(T, K)[task]
    if problem.intercept and problem.loss == "squared":
        offset = task_means(y, task)  # It changes neither bound, and would cost them digits.
        y, b = y - offset, b - offset

    z = X @ solution.W.reshape(d * T, K) + b
    upper = float(s @ loss.value(y, z)) + penalty.value(solution.W)

    g = loss.gradient(y, z) if solution.dual is None else solution.dual / s[:, None]
    g = loss.into_domain(y, g)
    if problem.intercept:
        g = balanced(problem.loss, y, g, task)
    M = (X.T @ (s[:, None] * g)).reshape(d, T * K)
    lower = penalty.dual_value(M, lambda theta: float(s @ loss.conjugate(y, theta * g)))

    bounds = Certificate.from_bounds(lower, upper if math.isfinite(upper) else math.inf)
    if intercepts_alone_fit(problem):
        at_origin = s @ loss.value(problem.targets, np.zeros((n, K)))
        if upper <= ROUNDING * at_origin < math.inf:
            return dataclasses.replace(bounds, gap=0.0)
    return bounds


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


def _spread_by_task(problem: MultiTaskProblem) -> Matrix:
    """Return X as a sparse (n, d·T) matrix, with feature j of a row of task t in column j·T + t."""
    X, T, task = problem.X, problem.n_tasks, problem.task_index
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
