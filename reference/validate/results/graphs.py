"""MALSAR's and RMTL's penalty ‖W R‖², as a graph of tasks and a ridge."""

from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem, checks

ROUNDING = 1e-12  # Of an entry of R Rᵀ, beside the size of its terms. Text keeps 15 digits of R.


def coupled(problem: MultiTaskProblem, weight: float, R: Any, name: str) -> MultiTaskProblem:
    """Return the problem plus weight·‖W R‖_F², which is weight·tr(W M Wᵀ) for M = R Rᵀ.

    If M is at most 0 off its diagonal, and each of its rows sums to c, then M - cI is the Laplacian
    of the graph with weights -M[s, t]. So the term is weight·(Σ -M[s, t] ‖w_s - w_t‖² + c‖W‖_F²).
    """
    if R is None:
        raise InputError(f"the matrix {name} is missing; save it, or give --set {name}=NAME")
    R, labels = checks.real_array(R, name), problem.task_labels.tolist()
    if R.shape[:1] != (len(labels),) or R.ndim > 2:
        raise InputError(f"{name} has shape {R.shape}; give a row for each of {len(labels)} tasks")
    R = R.reshape(len(labels), -1)
    M, noise = R @ R.T, ROUNDING * abs(R) @ abs(R).T
    sums, slack = M.sum(axis=1), noise.sum(axis=1)
    c = sums[slack.argmin()] * (sums[slack.argmin()] > slack.min())
    cause = ""
    if (abs(sums - c) > 2 * slack).any():
        cause = f"its rows have different sums, from {sums.min():.6g} to {sums.max():.6g}"
    if len(positive := np.argwhere(np.triu(noise < M, 1))):
        cause = "it is positive in row {} and column {}, counted from 1".format(*positive[0] + 1)
    if cause:
        raise InputError(
            f"{name} times its transpose is not a graph's Laplacian plus a multiple of I: {cause}; "
            f"check this model in Python, by adding cp.sum_squares(program.W @ {name}) times its "
            "weight to program = ref.program(problem)"
        )
    edges = [(labels[s], labels[t], -M[s, t]) for s, t in np.argwhere(np.triu(noise < -M, 1))]
    return problem.but(graph=weight, edges=tuple(edges), ridge=problem.ridge + weight * c)
