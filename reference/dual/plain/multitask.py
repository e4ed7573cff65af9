"""Multi-task learning: proximal steps on the saddle function ⟨G, A(W)⟩ - L*(G) + R(W).

Its greatest value over G is the objective, and its least over W is the Fenchel dual. G moves to the
loss's gradient, or towards it if there is a kink. W then steps against Aᵀ(G), and is shrunk by R.
Any other term has a multiplier of its own, which moves as G.
"""

import numpy as np
from numpy.linalg import norm

from reference.dual.multitask import penalties
from reference.dual.multitask.losses import LOSSES
from reference.dual.multitask.solver import loss_weights
from reference.problems import MultiTaskProblem
from reference.solutions import MultiTaskSolution
from reference.solutions.expansion import dense


def solve(problem: MultiTaskProblem, tol: float = 1e-12, steps: int = 100_000) -> MultiTaskSolution:
    """Step until no unknown changes by more than `tol`. A task scores with its U, plus v and b."""
    s, T, K = loss_weights(problem), problem.n_tasks, problem.n_outputs
    rows = np.flatnonzero(s)
    X, task = dense(problem.X)[rows], problem.task_index[rows]
    loss = LOSSES[problem.loss](problem.targets[rows], s[rows, None], **problem.loss_parameters)
    (R, *others), own = penalties.norms_of(problem), np.eye(T)[task]
    others += penalties.structure(problem, K, np.transpose)
    size = (1 + bool(problem.shared)) * norm(X, 2) ** 2 + problem.intercept * len(X)  # Of AᵀA.

    U, v, b = np.zeros((T, K, X.shape[1])), np.zeros((K, X.shape[1])), np.zeros((T, K))
    Z, last, G = np.zeros((3, len(X), K))
    parts = np.zeros((len(others), T * K, X.shape[1]))
    curvature, before = s.max(), (U, v, b, G, parts)
    for _ in range(steps):
        # Looking a step ahead keeps the iterates from circling the saddle point.
        at = loss.smoothed(G, 1).expand(2 * Z - last)
        U_ahead, v_ahead = 2 * U - before[0], 2 * v - before[1]
        G, before = at.gradient, (U, v, b, G, parts.copy())
        curvature = max(curvature, at.diagonal().max())
        rho = 3 * (size or 1) * curvature
        typical = rho / 10 / T

        M = np.einsum("it,ik,ij->tkj", own, G, X)
        of_v = M.sum(axis=0)
        for term, part in zip(others, parts, strict=True):
            Y = (U_ahead + term.with_shared * v_ahead).reshape(part.shape)
            stiffness = np.inf if term.is_quadratic else typical
            envelope = term.envelope(Y + part / stiffness, stiffness)
            part[:] = envelope.gradient
            rho += 6 * envelope.hessian.diagonal().max() if term.is_quadratic else 6 * T * stiffness
            M += part.reshape(M.shape)
            of_v += term.with_shared * part.reshape(M.shape).sum(axis=0)
        U = R.shrunk((U - M / rho).reshape(T * K, -1), rho).reshape(U.shape)
        if problem.shared:
            v = (rho * v - of_v) / (rho + 2 * problem.shared)
        if problem.intercept:
            b = b - own.T @ G / rho
        Z, last = np.einsum("ij,ikj->ik", X, (U + v)[task]) + b[task], Z
        changes = zip((U, v, b, G, parts), before, strict=True)
        if all(abs(new - old).max(initial=0) <= tol for new, old in changes):
            break

    dual = np.zeros((len(s), K))
    dual[rows] = G
    W = (U + v).reshape(T * K, -1).T.clip(*problem.box)
    return MultiTaskSolution(problem, W, b.ravel(), dual, v=v.T if problem.shared else None)
