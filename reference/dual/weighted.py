"""Both stages of weighted multi-task learning (Hamaguchi et al., §5)."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex, descent
from reference.dual.multitask.features import Features
from reference.dual.multitask.losses import Softmax, contrasts
from reference.dual.multitask.mixture import Mixture
from reference.dual.multitask.model import Model, Term
from reference.dual.multitask.penalty import Penalty
from reference.problems import WeightedMultiTaskProblem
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
    """Solve stage 1, in which the gate is one more softmax task beside the T experts.

    `start` is a solution for the same data, perhaps under another λ.
    """
    clock = Clock(time_limit)
    T, K, membership = problem.n_tasks, problem.n_classes, problem.membership
    known = np.flatnonzero(membership.any(axis=1))
    shares = membership[known] / membership[known].sum(axis=1, keepdims=True)
    tasks, rows = np.nonzero(shares.T)
    features = Features.of(problem.X[known])
    few, classes = T <= MAX_CONTRASTS, contrasts(K)
    gates = contrasts(T) if few else sparse.eye_array(T)
    basis = sparse.block_diag([gates, sparse.kron(sparse.eye_array(T), classes)], format="csr")
    y = np.eye(K)[problem.class_index[known[rows]]]
    gate_loss = Softmax(shares, np.ones((len(known), 1)), gates if few else None)
    expert_loss = Softmax(y, shares[rows, tasks, None], classes)
    terms = [
        Term.of(features.X, np.array([len(known)]), gates.shape[0], gate_loss),
        Term.of(features.X[rows], membership.sum(axis=0), K - 1, expert_loss, first=gates.shape[0]),
    ]
    model = Model(terms, PENALTIES[problem.penalty](problem.lam))
    expert_entries = known[rows, None], T + tasks[:, None] * K + np.arange(K)

    W, G = np.zeros(model.shape), None
    if start is not None:
        W = basis @ features.reduce(start.W)
        if start.dual is not None:
            G = [start.dual[known, :T] @ gates.T, start.dual[expert_entries] @ classes.T]
    passes = 1 + problem.refine * (1 + K)  # Stage 2 scores every row for every expert too.
    W, G = convex.minimise(
        model, W, G, tol=tol, clock=clock, progress=progress, passes_after=passes
    )

    dual = np.zeros((len(membership), T + T * K))
    dual[known, :T], dual[expert_entries] = G[0] @ gates, G[1] @ classes
    return WeightedSolution(problem, features.restore(basis.T @ W), dual)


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
    features = Features.of(problem.X)
    y = np.eye(problem.n_classes)[problem.class_index, None]
    loss = Mixture(y, joint=IS_JOINT[problem.normalizer])
    term = Term.of(features.X, np.array([len(y)]), stage1.W.shape[1], loss)
    model = Model([term], PENALTIES[problem.penalty](problem.lam))
    W, stationarity = descent.descend(
        model, features.reduce(stage1.W), tol=tol, clock=clock, progress=progress
    )
    return WeightedSolution(problem, features.restore(W), stationarity=stationarity, stage1=stage1)
