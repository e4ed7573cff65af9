"""Bounds on the optimum of stage 1 of weighted multi-task learning (Hamaguchi et al., §5).

Stage 1 is a sum of softmax losses under one penalty: a gate's on each row and each family of
siblings on the way to its tasks (§7.1), and an expert's on each row and each of its leaves.
Stage 2 is not convex, so a W is only measured there.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_softmax, logsumexp, softmax

from reference.certificate.multitask import bounds, fenchel
from reference.certificate.multitask.conjugate import Near
from reference.certificate.multitask.losses import Multinomial
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.reading import checked, counted_rows
from reference.certificate.rounding import product, widened
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Certificate, WeightedSolution

# Whether each family of siblings, and each expert, has a normaliser of its own.
IS_NESTED = {"nested": True, "joint": False}
BLURRED = 1e-12  # A score that rounding may move by more is worked out again.


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(
    problem: WeightedMultiTaskProblem, solution: WeightedSolution, seconds: float = math.inf
) -> Certificate:
    """Bound the optimum of stage 1 of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W. The lower bound is the Fenchel dual at its dual
    point, or at the loss's gradient if it has none, once that is made feasible.
    """
    parts, near = blocks(problem, solution), Near(Regulariser.of(problem), solution.W)
    return widened(partial(fenchel.bounds, parts, near), problem.X, seconds)


def blocks_of(problem: Any, solution: Any) -> list[fenchel.Block]:
    """Return the blocks of either linear model."""
    is_weighted = isinstance(problem, WeightedMultiTaskProblem)
    return blocks(problem, solution) if is_weighted else [bounds.block(problem, solution)]


def blocks(problem: WeightedMultiTaskProblem, solution: WeightedSolution) -> list[fenchel.Block]:
    """Return the rows of each gate, and those of the experts."""
    X, W = problem.X, checked(solution.W, "W", (problem.X.shape[1], problem.n_columns))
    G = None if solution.dual is None else checked(solution.dual, "dual", (X.shape[0], W.shape[1]))
    if sp.issparse(X):  # M is 0 in the row of an unused feature, which changes no singular value.
        used = np.union1d(X.indices, [0])
        X, W = X[:, used], W[used]
    found = []
    for rows, task, c, y, columns in softmaxes(problem):
        if len(rows):
            own = None if G is None else G[rows[:, None], columns[task]]
            scales, weights = np.ones(len(columns)), W[:, columns.ravel()]
            A = X if np.array_equal(rows, np.arange(X.shape[0])) else X[rows]
            found.append(fenchel.Block(Multinomial(), A, y, task, c, scales, columns, weights, own))
    return found


def softmaxes(problem: WeightedMultiTaskProblem) -> Iterator[tuple[Any, ...]]:
    """Reduce stage 1 to multi-task problems under the multinomial loss.

    For each, yield the rows of X, their tasks, weights and targets, and each task's columns of W.
    """
    N, T, K = problem.n_nodes, problem.n_tasks, problem.n_classes
    member, c = problem.membership, problem.row_weights
    below, nodes = member @ sp.csr_array(problem.paths, dtype=float), member.sum(axis=1)
    for family in _families(problem):  # A gate has the rows with a node at or below one of these.
        rows = np.flatnonzero(below[:, family].any(axis=1) & (c > 0))
        counts = below[rows[:, None], family]
        total = counts.sum(axis=1)
        s = c[rows] * (total / nodes[rows])
        yield rows, np.zeros_like(rows), s, counts / total[:, None], family[None]
    # An expert has each row of its leaf, with the weight r_il.
    rows, leaves = np.nonzero(member[:, :T] & (c > 0)[:, None])
    classes = (problem.class_index[rows, None] == np.arange(K)).astype(float)
    yield rows, leaves, c[rows] / nodes[rows], classes, N + np.arange(T * K).reshape(T, K)


class Stage2(NamedTuple):
    """E(W), and the share of it by which its convex majoriser at W can fall at most."""

    objective: float
    stationarity: float


@np.errstate(over="ignore", invalid="ignore")
def stage2(problem: WeightedMultiTaskProblem, W: Floats) -> Stage2:
    """Measure W for stage 2 (§5.2). These are plain floating-point values, and bound no optimum."""
    checked(W, "W", (problem.X.shape[1], problem.n_columns))
    rows, (penalty,) = counted_rows(problem.row_weights), Regulariser.of(problem).families
    X, c = problem.X[rows], problem.row_weights[rows]
    Z, error = product(X, W, accurate=False)
    if BLURRED < error.max() < math.inf:
        Z = product(X, W, accurate=True).value
    loss, G = mixture(problem, Z, problem.class_index[rows])
    M, R = X.T @ (c[:, None] * G), penalty.value(W)
    objective = float(c @ loss + R)
    slack = float(R + penalty.conjugate(penalty.sizes(M)) + np.vdot(M, W))
    is_known = 0 < objective < math.inf and math.isfinite(slack)
    return Stage2(objective, max(slack, 0) / objective if is_known else math.inf)


def mixture(problem: WeightedMultiTaskProblem, Z: Floats, y: Ints) -> tuple[Floats, Floats]:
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
    # In this form, a row that is fitted well keeps the digits of its loss and gradient.
    pull = expit(odds)[:, None, None] * (softmax(wrong, axis=(1, 2)) - softmax(right, axis=(1, 2)))
    G = np.hstack([pull.sum(axis=2) @ paths, pull.reshape(n, T * K)])
    for group in groups:
        G[:, group] -= G[:, group].sum(axis=1, keepdims=True) * np.exp(Z[:, group])
    return np.logaddexp(0, odds), G


def _families(problem: WeightedMultiTaskProblem) -> list[Ints]:
    """Return the children of the root, and those of each inner node."""
    parents = problem.parent_index
    return [np.flatnonzero(parents == parent) for parent in np.unique(parents)]
