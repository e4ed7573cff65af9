"""Bounds on the optimum of stage 1 of weighted multi-task learning (Hamaguchi et al., §5).

Stage 1 is a sum of softmax losses under one penalty: a gate's on each row and each family of
siblings on the way to its tasks (§7.1), and an expert's on each row and each of its leaves.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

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
    (n, d), columns = problem.X.shape, problem.n_columns
    require_shape(solution.W, "W", (d, columns))
    require_shape(solution.dual, "dual", (n, columns))
    return widened(partial(_bounds, problem, solution), problem.X, seconds)


class Softmaxes(NamedTuple):
    """Terms s_i·loss(y_i, z_i). Term i has the scores XW[rows[i], columns[i]]."""

    rows: Ints
    columns: Ints
    s: Floats
    y: Floats


def _bounds(
    problem: WeightedMultiTaskProblem, solution: WeightedSolution, accurate: bool
) -> Bounds:
    X, W, N = problem.X, solution.W, problem.n_nodes
    penalty = PENALTIES[problem.penalty](problem.lam)
    upper = penalty.upper_bound(W)
    if sp.issparse(X):  # M is 0 in the row of an unused feature, which changes no singular value.
        used = np.union1d(X.indices, [0])
        X, W = X[:, used], W[used]
    rise, M, error, terms = 0.0, np.zeros(W.shape), 0.0, []
    for rows, columns, s, y in [*_gates(problem), _experts(problem)]:
        if not len(rows):
            continue
        A, block = X[rows], columns[0]
        if block[0] >= N:  # All experts are taken at once, each on its own copy of the features.
            A = spread_by_task(A, (columns[:, 0] - N) // problem.n_classes, problem.n_tasks)
            block = np.arange(N, problem.n_columns)
        z = product(A, W[:, block].reshape(-1, y.shape[1]), accurate)
        upper += float((s * losses.multinomial(y, z.value)).sum())
        rise += float(s @ losses.multinomial_rise(y, *z))
        if solution.dual is None:
            g = losses.multinomial_gradient(y, z.value)
        else:
            g = solution.dual[rows[:, None], columns] / s[:, None]
        g = losses.into_simplex(y, g)
        terms.append((s, y, g))
        G = s[:, None] * g
        image = product(A.T, G, accurate, losses.simplex_remainder(y, G, accurate))
        M[:, block] = image.value.reshape(len(M), -1)
        error = math.hypot(error, np.linalg.norm(image.error))

    def loss_conjugate(theta: float) -> float:
        values = (s * losses.multinomial_conjugate(y, theta * g) for s, y, g in terms)
        return sum(float(value.sum()) for value in values)

    lower, fall = penalty.dual_value(M, loss_conjugate, error)
    return Bounds(lower, upper + rise, fall, rise)


def _families(problem: WeightedMultiTaskProblem) -> list[Ints]:
    """Return the children of the root, and those of each inner node."""
    parents = problem.parent_index
    return [np.flatnonzero(parents == parent) for parent in np.unique(parents)]


def _gates(problem: WeightedMultiTaskProblem) -> Iterator[Softmaxes]:
    """Yield a softmax for each family, on the rows that have a node at or below one of it."""
    member, c = problem.membership, problem.row_weights
    below, nodes = member @ sp.csr_array(problem.paths, dtype=float), member.sum(axis=1)
    for family in _families(problem):
        rows = np.flatnonzero(below[:, family].any(axis=1) & (c > 0))
        counts = below[rows[:, None], family]
        total = counts.sum(axis=1)
        s = c[rows] * (total / nodes[rows])
        yield Softmaxes(rows, np.broadcast_to(family, counts.shape), s, counts / total[:, None])


def _experts(problem: WeightedMultiTaskProblem) -> Softmaxes:
    """Return a softmax of weight r_il for each pair of a row and one of its leaves."""
    N, T, K, c = problem.n_nodes, problem.n_tasks, problem.n_classes, problem.row_weights
    rows, tasks = np.nonzero(problem.membership[:, :T] & (c > 0)[:, None])
    shares = c[rows] / problem.membership.sum(axis=1)[rows]
    targets = (problem.class_index[rows, None] == np.arange(K)).astype(float)
    return Softmaxes(rows, N + tasks[:, None] * K + np.arange(K), shares, targets)
