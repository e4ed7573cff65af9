"""Of the optima that dependent columns leave when there is no penalty, choose the shortest."""

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from reference.dual.multitask.gap import Best
from reference.dual.multitask.model import Model
from reference.problems.checks import Floats
from reference.solutions.expansion import dense

MAX_WORK = 2 * 10**9  # Operations, in the decompositions of all tasks.
DEPENDENT = 1e-13  # A singular value below this share of the largest is taken for 0.
SAMPLED = 32  # About this many rows for each column usually have the null space of them all.


def shortest(model: Model, best: Best) -> Floats:
    """Return the best W less its part that moves no score, unless that would cost accuracy.

    Tasks that a graph connects move as one. Under bounds, W is left as it was found.
    """
    (group,), (_, d), W = model.groups, model.shape, best.W.copy()
    sizes = [block.X.shape[0] for block in group.distinct]
    if model.box or sum(sizes) * d * min(sum(sizes) if model.graph else max(sizes), d) > MAX_WORK:
        return W
    labels = np.zeros(len(group.blocks)) if group.alike else np.arange(len(group.blocks))
    if model.graph:
        labels = connected_components(model.graph.laplacian)[1][:: group.width]
    for label in np.unique(labels):
        blocks = [group.blocks[t] for t in np.flatnonzero(labels == label)]
        parts = [dense(block.X[:]) for block in (blocks[:1] if group.alike else blocks)]
        means = np.array([X[:, :-1].sum(axis=0) / max(len(X), 1) for X in parts])
        if model.intercept:  # Each task's intercept makes up for a move of its mean score.
            parts = [X[:, :-1] - mean for X, mean in zip(parts, means, strict=True)]
        rows = np.array([np.arange(len(W))[block.outputs] for block in blocks])
        V = model.penalised(W)[rows]
        move = _null_part(np.vstack(parts), V.mean(axis=0, keepdims=True) if model.graph else V)
        model.penalised(W)[rows] = V - move
        if model.intercept:
            constants = np.array([dense(b.X[:1])[:, -1].sum() or np.inf for b in blocks])
            W[rows, -1] += (move * means[:, None]).sum(axis=2) / constants[:, None]
    allowed = best.upper * (1 + best.tol / 10) + DEPENDENT**2 * model.origin[0] * (best.upper > 0)
    return W if model.objective(W) <= allowed else best.W


def _null_part(X: Floats, V: Floats) -> Floats:
    """Project the rows of V on X's null space. Its rank is judged in each feature's units."""
    lengths = np.sqrt(np.einsum("ij,ij->j", X, X))
    lengths = np.where(lengths, lengths, 1)
    if len(X) < X.shape[1]:
        Q = np.linalg.qr(linalg.orth((X / lengths).T, DEPENDENT) * lengths[:, None])[0]
        return V - V @ Q @ Q.T
    for rows in X[:: max(len(X) // (SAMPLED * X.shape[1]), 1)], X:
        null = linalg.null_space(np.linalg.qr(rows / lengths, "r"), DEPENDENT)
        if len(rows) == len(X) or np.linalg.norm(X @ (null / lengths[:, None])) <= DEPENDENT:
            break
    Q = np.linalg.qr(null * (abs(null) > DEPENDENT) / lengths[:, None])[0]
    return V @ Q @ Q.T
