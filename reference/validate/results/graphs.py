"""MALSAR's and RMTL's penalty ‖W R‖², as a graph of tasks and a ridge."""

from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import checks

ROUNDING = 1e-12  # Of an entry of R Rᵀ, beside the size of its terms. Text keeps 15 digits of R.


def penalty(weight: float, R: Any, name: str, ridge: float) -> dict[str, Any]:
    """Return the arguments for weight·‖W R‖_F² + ridge·‖W‖_F², on the tasks 0, 1, ...

    The first term is weight·tr(W M Wᵀ) for M = R Rᵀ. If M is at most 0 off its diagonal, and each
    of its rows sums to c, then M - cI is the Laplacian of the graph with weights -M[s, t]. So the
    term is weight·(Σ -M[s, t] ‖w_s - w_t‖² + c‖W‖_F²).
    """
    R = checks.real_array(R, name).reshape(len(R), -1)
    M, noise = R @ R.T, ROUNDING * abs(R) @ abs(R).T
    sums, errors = M.sum(axis=1), noise.sum(axis=1)
    c = sums[errors.argmin()] if sums[errors.argmin()] > errors.min() else 0.0
    if np.triu(noise < M, 1).any():
        cause = "it is positive off its diagonal"
    elif (abs(sums - c) > 2 * errors).any():
        cause = f"its rows have different sums, from {sums.min():.6g} to {sums.max():.6g}"
    else:
        edges = [(s, t, -M[s, t]) for s, t in np.argwhere(np.triu(noise < -M, 1))]
        return {"graph": weight, "edges": edges, "ridge": ridge + weight * c}
    raise InputError(
        f"{name} times its transpose is not a graph's Laplacian plus a multiple of I: {cause}; "
        f"check this model in Python, by adding cp.sum_squares(program.W @ {name}) times its "
        "weight to program = ref.program(problem)"
    )
