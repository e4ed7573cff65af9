"""Rounding must not push a row inside the margin: that can cost more than all the rest."""

import numpy as np

from reference.dual import floats
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions.expansion import dense

HARMLESS = 1e-11  # A stretch of W by this share.
MAX_FEATURES, MAX_ENTRIES = 100, 10**6  # Of a task whose weights are rounded together.
PASSES = 3


def kept(
    problem: MultiTaskProblem, rows: list[Ints], W: Floats, b: Floats, Z: list[Floats]
) -> tuple[Floats, Floats, float]:
    """Return W and b stretched by more than their scores are off, and that factor.

    Task t has these rows, on which the solver found the scores Z[t].
    """
    sizes = [(abs(problem.features[i]) @ abs(W[:, t])).max(initial=0) for t, i in enumerate(rows)]
    errors, stretch = 2 * np.finfo(float).eps * np.array(sizes), 1.0
    lower, upper = (side[:, : len(b)] for side in problem.box)  # Under bounds, no task is left out.
    is_small = np.array([len(i) * len(W) <= MAX_ENTRIES for i in rows])
    coarse = np.flatnonzero((errors > HARMLESS) & is_small & (len(W) <= MAX_FEATURES))
    errors[coarse] = HARMLESS / 10  # That is what better floats are hoped to leave.
    for _ in range(PASSES):
        step = (1 + min(errors.max(), 1)) / stretch  # Past that, no digit is left.
        W, b, stretch = (step * W).clip(lower, upper), step * b, step * stretch
        for t in coarse:
            X = np.column_stack([dense(problem.features[rows[t]]), np.ones(len(rows[t]))])
            w, z = np.append(W[:, t], b[t]), stretch * Z[t]
            is_free = np.append((lower[:, t] < W[:, t]) & (W[:, t] < upper[:, t]), True)
            w = floats.cancelling(w, X, (floats.product(X, w[:, None]) - z)[:, 0], is_free * abs(w))
            W[:, t], b[t] = w[:-1].clip(lower[:, t], upper[:, t]), w[-1]
            errors[t] = 2 * abs(floats.product(X, w[:, None]) - z).max()
        if not len(coarse) or errors.max() <= 2 * (stretch - 1):
            break
    return W, b, stretch
