"""Stage 1 of weighted multi-task learning: proximal gradient descent on its softmax losses."""

import numpy as np

from reference.dual.multitask.losses import Softmax
from reference.dual.multitask.penalties import norms
from reference.dual.weighted import softmaxes
from reference.problems import WeightedMultiTaskProblem
from reference.solutions import WeightedSolution
from reference.solutions.expansion import dense


def solve(
    problem: WeightedMultiTaskProblem, tol: float = 1e-12, steps: int = 100_000
) -> WeightedSolution:
    """Step until no weight changes by more than `tol`. The loss's gradient is the dual point."""
    X, (R,) = dense(problem.X), norms(problem.penalties)
    losses = [(tasks.entries, Softmax(tasks.y, tasks.s)) for tasks in softmaxes(problem)]
    rho = np.linalg.norm(X, 2) ** 2 * problem.row_weights.max() / 2  # This bounds the curvature.
    W, G = np.zeros((problem.n_columns, X.shape[1])), np.zeros((len(X), problem.n_columns))
    for _ in range(steps):
        Z = X @ W.T
        for entries, loss in losses:
            G[entries] = loss.expand(Z[entries]).gradient
        W, last = R.shrunk(W - G.T @ X / rho, rho), W
        if abs(W - last).max() <= tol:
            break
    return WeightedSolution(problem, W.T, G)
