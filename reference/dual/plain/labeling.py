"""Maximal Margin Labeling: coordinate ascent on eq. (5) of Kazawa et al., with Q written out."""

from itertools import product

import numpy as np

from reference.dual.labeling import kernel
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution, Multipliers
from reference.solutions.expansion import dense


def solve(problem: LabelingProblem, tol: float = 1e-9, sweeps: int = 100_000) -> LabelingSolution:
    """Maximise Σα - ½ αᵀQα over 0 <= α <= C, with an α for each sample and each of its rivals."""
    X, Y, L = dense(problem.X), problem.Y, problem.Y.shape[1]
    sets = np.array(list(product([False, True], repeat=L)))
    members, sizes = kernel.members(sets).astype(float), sets.sum(axis=1)
    F = members @ members.T * kernel.size_weights(L, problem.similarity)[np.ix_(sizes, sizes)]

    # Pair p is the sample i[p], whose label set is number t[p], with the rival number w[p].
    flips = (Y[:, None] != sets).sum(axis=2)
    is_rival = kernel.is_rival(flips, problem.rivals)
    i, w = np.nonzero(is_rival & X.any(axis=1, keepdims=True))  # A row of 0 only adds a constant.
    t, C = flips.argmin(axis=1)[i], problem.C * problem.row_weights[i]
    norms = np.sqrt(kernel.squared_distance(F[t, w]))
    Q = kernel.pair_kernel(F[np.ix_(t, t)], F[np.ix_(t, w)], F[np.ix_(w, t)], F[np.ix_(w, w)])
    Q *= X[i] @ X[i].T / np.outer(norms, norms)

    alpha = np.zeros(len(Q))
    for _ in range(sweeps):
        for p in range(len(Q)):
            alpha[p] = min(max(alpha[p] + (1 - Q[p] @ alpha) / Q[p, p], 0), C[p])
        margins = Q @ alpha
        upper = alpha @ margins / 2 + C @ np.maximum(1 - margins, 0)  # Eq. (4).
        lower = alpha.sum() - alpha @ margins / 2  # Eq. (5).
        if upper - lower <= tol * upper:
            break
    return LabelingSolution(problem, Multipliers(i, sets[w], alpha))
