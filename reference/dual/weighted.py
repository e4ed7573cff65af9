"""Both stages of weighted multi-task learning (Hamaguchi et al., §5)."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex, descent
from reference.dual.multitask.features import Features
from reference.dual.multitask.losses import Loss, Softmax, contrasts
from reference.dual.multitask.mixture import Mixture, TreeMixture
from reference.dual.multitask.model import Model, Term
from reference.dual.multitask.penalty import Penalty
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Ints
from reference.solutions import WeightedSolution

PENALTIES: dict[str, Callable[[float], Penalty]] = {
    "mtfl": lambda lam: Penalty(alpha=lam, beta=0, gamma=0),
    "mtrl": lambda lam: Penalty(alpha=lam, beta=0, gamma=0),
    "stl": lambda lam: Penalty(alpha=0, beta=0, gamma=lam),
}
IS_JOINT = {"nested": False, "joint": True}
# With more tasks, a product with the gate's contrasts costs more than the column that they save.
MAX_CONTRASTS = 16


def solve(
    problem: WeightedMultiTaskProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: WeightedSolution | None = None,
) -> WeightedSolution:
    """Solve stage 1, in which each set of siblings is one more softmax task beside the T experts.

    `start` is a solution for the same data, perhaps under another λ.
    """
    clock = Clock(time_limit)
    T, N, K, c = problem.n_tasks, problem.n_nodes, problem.n_classes, problem.row_weights
    known = np.flatnonzero(problem.membership.any(axis=1) & (c > 0))
    marks = problem.membership[known]
    r = marks * (c[known] / marks.sum(axis=1))[:, None]
    q = r @ sparse.csr_array(problem.paths) if problem.parents else r
    features = Features.of(problem.X[known])

    # Each term has its basis, the columns of W that this spans, and its entries of the dual point.
    terms, bases, columns, entries, first = [], [], [], [], 0
    for parent in np.unique(problem.parent_index):
        siblings = np.flatnonzero(problem.parent_index == parent)
        Q = q[:, siblings].sum(axis=1, keepdims=True)
        rows, few = np.flatnonzero(Q), len(siblings) <= MAX_CONTRASTS
        gates = contrasts(len(siblings)) if few else sparse.eye_array(len(siblings))
        loss = Softmax(q[rows[:, None], siblings] / Q[rows], Q[rows], gates if few else None)
        terms.append(Term.of(features.X[rows], np.array([len(rows)]), gates.shape[0], loss, first))
        bases.append(gates)
        columns.append(siblings)
        entries.append((known[rows, None], siblings))
        first += gates.shape[0]
    (tasks, rows), classes = np.nonzero(r[:, :T].T), contrasts(K)
    loss = Softmax(np.eye(K)[problem.class_index[known[rows]]], r[rows, tasks, None], classes)
    terms.append(Term.of(features.X[rows], np.bincount(tasks, minlength=T), K - 1, loss, first))
    entries.append((known[rows, None], N + tasks[:, None] * K + np.arange(K)))
    basis = sparse.block_diag([*bases, sparse.kron(sparse.eye_array(T), classes)], format="csr")
    basis = basis[:, np.argsort(np.concatenate([*columns, N + np.arange(T * K)]))]
    bases.append(classes)
    model = Model(terms, PENALTIES[problem.penalty](problem.lam))

    W, G = np.zeros(model.shape), None
    if start is not None:
        W = basis @ features.reduce(start.W)
        if start.dual is not None:
            G = [start.dual[part] @ B.T for part, B in zip(entries, bases, strict=True)]
    passes = 1 + problem.refine * (1 + K)  # Stage 2 scores every row for every expert too.
    W, G = convex.minimise(
        model, W, G, tol=tol, clock=clock, progress=progress, passes_after=passes
    )

    dual = np.zeros((len(c), problem.n_columns))
    for part, B, g in zip(entries, bases, G, strict=True):
        dual[part] = g @ B
    return WeightedSolution(problem, features.restore(basis.T @ W), dual)


def mixture(problem: WeightedMultiTaskProblem, rows: Ints) -> Loss:
    """Return the loss of stage 2 on these rows."""
    T, N = problem.n_tasks, problem.n_nodes
    y = np.eye(problem.n_classes)[problem.class_index[rows], None]
    flat = Mixture(y, IS_JOINT[problem.normalizer], problem.row_weights[rows, None])
    children = [np.flatnonzero(problem.parent_index == a) for a in range(T, N)]
    return TreeMixture(flat, problem.paths[:T, T:], children) if children else flat


def refine(
    problem: WeightedMultiTaskProblem,
    stage1: WeightedSolution,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
) -> WeightedSolution:
    """Descend on §5.2's objective from `stage1`, until the stationarity is at most `tol`."""
    clock = Clock(time_limit)
    rows = np.flatnonzero(problem.row_weights)
    features = Features.of(problem.X[rows])
    term = Term.of(features.X, np.array([len(rows)]), problem.n_columns, mixture(problem, rows))
    model = Model([term], PENALTIES[problem.penalty](problem.lam))
    W, stationarity = descent.descend(
        model, features.reduce(stage1.W), tol=tol, clock=clock, progress=progress
    )
    return WeightedSolution(problem, features.restore(W), stationarity=stationarity, stage1=stage1)
