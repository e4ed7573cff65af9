"""Of the optima that dependent columns leave when there is no penalty, choose the shortest."""

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from reference.dual.multitask.gap import Best
from reference.dual.multitask.model import Model
from reference.dual.multitask.tables import SharedTable
from reference.problems.checks import Floats, Matrix
from reference.problems.stack import Stack
from reference.solutions.expansion import dense

MAX_WORK = 2 * 10**9  # Operations, in the decompositions of all tasks.
DEPENDENT = 1e-13  # A singular value below this share of the largest is taken for 0.
SAMPLED = 32  # About this many rows for each column usually have the null space of them all.


def shortest(model: Model, best: Best) -> Floats:
    """Return the best W less its part that moves no score, unless that would cost accuracy.

    Tasks that a graph connects move as one. Under bounds, W is left as it was found.
    """
    W, K = best.W.copy(), model.width
    tasks = _task_rows(model)
    sizes, d = [X.shape[0] for X in tasks], model.shape[1]
    if model.box or sum(sizes) * d * min(sum(sizes) if model.graph else max(sizes), d) > MAX_WORK:
        return W
    labels = np.arange(model.n_own // K) % len(tasks)
    if model.graph:
        labels = connected_components(model.graph.laplacian)[1][::K]
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        parts = [
            dense(tasks[t][:])[:, : model.n_features] for t in members[: len(tasks)] % len(tasks)
        ]
        means = np.array([X.sum(axis=0) / max(len(X), 1) for X in parts])
        if model.intercept:  # Each task's intercept makes up for a move of its mean score.
            parts = [X - mean for X, mean in zip(parts, means, strict=True)]
        rows = members[:, None] * K + np.arange(K)
        V = model.penalised(W)[rows]
        move = _null_part(np.vstack(parts), V.mean(axis=0, keepdims=True) if model.graph else V)
        model.penalised(W)[rows] = V - move
        if model.intercept:
            W[rows, -1] += (move * means[:, None]).sum(axis=2) / model.intercept
    allowed = best.upper * (1 + best.tol / 10) + DEPENDENT**2 * model.origin.value * (
        best.upper > 0
    )
    return W if model.objective(W) <= allowed else best.W


def _task_rows(model: Model) -> list[Matrix]:
    """Return each task's X, or just one if they all have the same."""
    table = model.tables[0]
    if not isinstance(table, SharedTable) or table.cells is None:
        return [table.X for table in model.tables]
    task, row = np.divmod(table.cells, table.X.shape[0])
    return [Stack(table.X, row[task == t]) for t in range(model.n_own // model.width)]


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
