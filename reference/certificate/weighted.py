"""Bounds on the optimum of stage 1 of weighted multi-task learning (Hamaguchi et al., §5).

Stage 1 is a sum of softmax losses under one penalty: the gate's on each row that has a task, and
an expert's on each pair of a row and one of its tasks.
"""

import math
from functools import partial

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask import losses
from reference.certificate.multitask.bounds import require_shape, spread_by_task
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.multitask.rounding import Bounds, product, widened
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Certificate, WeightedSolution

PENALTIES = {
    "mtfl": lambda lam: Penalty(trace_squared=lam),
    "mtrl": lambda lam: Penalty(trace_squared=lam),
    "stl": lambda lam: Penalty(ridge=lam),
}


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(
    problem: WeightedMultiTaskProblem, solution: WeightedSolution, seconds: float = math.inf
) -> Certificate:
    """Bound the optimum of stage 1 of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W. The lower bound is the Fenchel dual at its dual
    point, or at the loss's gradient if it has none, once that is made feasible.
    """
    (n, d), columns = problem.X.shape, problem.n_tasks * (1 + problem.n_classes)
    require_shape(solution.W, "W", (d, columns))
    require_shape(solution.dual, "dual", (n, columns))
    return widened(partial(_bounds, problem, solution), problem.X, seconds)


def _bounds(
    problem: WeightedMultiTaskProblem, solution: WeightedSolution, accurate: bool
) -> Bounds:
    X, W, T, K = problem.X, solution.W, problem.n_tasks, problem.n_classes
    penalty = PENALTIES[problem.penalty](problem.lam)
    upper = penalty.upper_bound(W)
    if sp.issparse(X):  # M is 0 in the row of an unused feature, which changes no singular value.
        used = np.union1d(X.indices, [0])
        X, W = X[:, used], W[used]
    gate, experts = _gate(problem), _experts(problem)
    rows, tasks = np.nonzero(problem.membership)
    parts = [
        (*gate, X[gate[0][0][:, 0]], W[:, :T]),
        (*experts, spread_by_task(X[rows], tasks, T), W[:, T:].reshape(-1, K)),
    ]
    rise, M, error, terms = 0.0, np.empty(W.shape), 0.0, []
    for (where, s, y, A, weights), columns in zip(parts, np.hsplit(M, [T]), strict=True):
        z = product(A, weights, accurate)
        upper += float((s * losses.multinomial(y, z.value)).sum())
        rise += float(s @ losses.multinomial_rise(y, *z))
        if solution.dual is None:
            g = losses.multinomial_gradient(y, z.value)
        else:
            g = solution.dual[where] / s[:, None]
        g = losses.into_simplex(y, g)
        terms.append((s, y, g))
        G = s[:, None] * g
        image = product(A.T, G, accurate, losses.simplex_remainder(y, G, accurate))
        columns[:] = image.value.reshape(columns.shape)
        error = math.hypot(error, np.linalg.norm(image.error))

    def loss_conjugate(theta: float) -> float:
        values = (s * losses.multinomial_conjugate(y, theta * g) for s, y, g in terms)
        return sum(float(value.sum()) for value in values)

    lower, fall = penalty.dual_value(M, loss_conjugate, error)
    return Bounds(lower, upper + rise, fall, rise)


def _gate(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Floats, Floats]:
    """Return where the gate's scores are in XW, their weights, and their targets r_il."""
    rows = np.flatnonzero(problem.membership.any(axis=1))
    member = problem.membership[rows]
    shares = member / member.sum(axis=1, keepdims=True)
    return (rows[:, None], np.arange(problem.n_tasks)), np.ones(len(rows)), shares


def _experts(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Floats, Floats]:
    """Return where the experts' scores are in XW, their weights r_il, and their targets."""
    T, K = problem.n_tasks, problem.n_classes
    rows, tasks = np.nonzero(problem.membership)
    shares = 1 / problem.membership.sum(axis=1)[rows]
    targets = (problem.class_index[rows, None] == np.arange(K)).astype(float)
    return (rows[:, None], T + tasks[:, None] * K + np.arange(K)), shares, targets
