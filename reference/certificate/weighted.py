"""Bounds on the optimum of stage 1 of weighted multi-task learning (Hamaguchi et al., §5).

Stage 1 is a sum of softmax losses under one penalty: a gate's on each row and each family of
siblings on the way to its tasks (§7.1), and an expert's on each row and each of its leaves.
Stage 2 is not convex, so a W is only measured there.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_softmax, logsumexp, softmax

from reference.certificate.multitask import losses
from reference.certificate.multitask.bounds import counted_rows, require_shape, spread_by_task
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
# Whether each family of siblings, and each expert, has a normaliser of its own.
IS_NESTED = {"nested": True, "joint": False}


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


class Stage2(NamedTuple):
    """E(W), and the share of it by which its convex majoriser at W can fall at most."""

    objective: float
    stationarity: float


@np.errstate(over="ignore", invalid="ignore")
def stage2(problem: WeightedMultiTaskProblem, W: Floats) -> Stage2:
    """Measure W for stage 2 (§5.2). These are plain floating-point values, and bound no optimum."""
    require_shape(W, "W", (problem.X.shape[1], problem.n_columns))
    rows, penalty = counted_rows(problem.row_weights), PENALTIES[problem.penalty](problem.lam)
    X, c = problem.X[rows], problem.row_weights[rows]
    loss, G = _mixture(problem, X @ W, problem.class_index[rows])
    M, R = X.T @ (c[:, None] * G), penalty.value(W)
    objective, slack = float(c @ loss + R), float(R + penalty.conjugate(M) + np.vdot(M, W))
    is_known = 0 < objective < math.inf and math.isfinite(slack)
    return Stage2(objective, max(slack, 0) / objective if is_known else math.inf)


def _mixture(problem: WeightedMultiTaskProblem, Z: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Return each row's -ln p(y | x), and its derivative by the scores Z."""
    N, T, K, n = problem.n_nodes, problem.n_tasks, problem.n_classes, len(Z)
    nested, paths = IS_NESTED[problem.normalizer], sp.csr_array(problem.paths[:T], dtype=float)
    groups = [*_families(problem), *np.arange(N, Z.shape[1]).reshape(T, K)] if nested else []
    for group in groups:
        Z[:, group] = log_softmax(Z[:, group], axis=1)
    # Under either normaliser, p(l, k | x) is now the softmax of the sums along the paths.
    pairs = (Z[:, :N] @ paths.T)[:, :, None] + Z[:, N:].reshape(n, T, K)
    own = (y[:, None] == np.arange(K))[:, None, :]
    right, wrong = np.where(own, pairs, -np.inf), np.where(own, -np.inf, pairs)
    odds = logsumexp(wrong, axis=(1, 2)) - logsumexp(right, axis=(1, 2))
    # In this form, a row that is fitted well keeps the digits of its small loss and slopes.
    pull = expit(odds)[:, None, None] * (softmax(wrong, axis=(1, 2)) - softmax(right, axis=(1, 2)))
    G = np.hstack([pull.sum(axis=2) @ paths, pull.reshape(n, T * K)])
    for group in groups:
        G[:, group] -= G[:, group].sum(axis=1, keepdims=True) * np.exp(Z[:, group])
    return np.logaddexp(0, odds), G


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
