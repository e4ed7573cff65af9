"""Whether a linear model has only one optimal W.

Ridge makes the objective strictly convex in W. Without it, a smooth loss still fixes the training
scores, and so the gradient M. Every optimum is then -USVᵀ for a symmetric S, where U and V are the
singular vectors of M at its largest singular value. W is unique if the scores determine S.
"""

from typing import Any

import numpy as np

from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.validate.multitask import linear

TIED = 1e-3  # Singular values this close to the largest count as equal to it, to be safe.
MAX_RANK = 40  # The test takes the eigenvalues of a matrix whose side is about half the square.
SINGULAR = 1e-10


def is_unique(problem: Any, solution: Any) -> bool:
    """Return True if the optimal W is unique, and False if it is not, or may not be."""
    if linear.penalty(problem)[2]:
        return True
    if getattr(problem, "loss", None) == "hinge" or solution.dual is None:
        return False
    U, sigma, Vt = np.linalg.svd(gradient(problem, solution.dual), full_matrices=False)
    k = int((sigma >= (1 - TIED) * sigma[0]).sum())
    if k > MAX_RANK or sigma[0] == 0:
        return False
    Z, gram = problem.X @ U[:, :k], np.zeros((k * k, k * k))
    for rows, columns in _blocks(problem):
        A = Z[rows] - (Z[rows].mean(axis=0) if getattr(problem, "intercept", False) else 0)
        gram += np.kron(A.T @ A, Vt[:k, columns] @ Vt[:k, columns].T)
    i, j = np.triu_indices(k)
    on_symmetric = gram[i * k + j] + gram[j * k + i]
    values = np.linalg.eigvalsh(on_symmetric[:, i * k + j] + on_symmetric[:, j * k + i])
    return bool(values[0] > SINGULAR * np.square(Z).sum())


def gradient(problem: Any, G: Floats) -> Floats:
    """Return the loss's gradient in W, from its gradient G in the scores."""
    if not isinstance(problem, MultiTaskProblem):
        return problem.X.T @ G
    return np.hstack([problem.X[rows].T @ G[rows] for rows, _ in _blocks(problem)])


def _blocks(problem: Any) -> list[tuple[Ints, slice]]:
    """Return the rows that each loss reads, with its columns of W."""
    if isinstance(problem, MultiTaskProblem):
        order, K = np.argsort(problem.task_index, kind="stable"), problem.n_outputs
        tasks = np.split(order, np.bincount(problem.task_index).cumsum()[:-1])
        return [(rows, slice(t * K, (t + 1) * K)) for t, rows in enumerate(tasks)]
    T, K, member = problem.n_tasks, problem.n_classes, problem.membership
    experts = [(np.flatnonzero(member[:, t]), slice(T + t * K, T + (t + 1) * K)) for t in range(T)]
    return [(np.flatnonzero(member.any(axis=1)), slice(T)), *experts]
