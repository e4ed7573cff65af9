"""Weights v that all tasks share, at a cost of shared·‖v‖² + R(W - [v, ..., v])."""

import numpy as np

from reference.certificate.multitask.penalty import Penalty, quadratic_conjugate
from reference.certificate.multitask.rounding import UNIT, Enclosure
from reference.certificate.multitask.sparse import SparsePenalty
from reference.problems.checks import Floats


def cost(penalty: Penalty | SparsePenalty, shared: float, W: Floats, v: Floats) -> float:
    """Bound the cost from above. Each departure is rounded once, which R's allowance covers."""
    departures = W - np.tile(v, W.shape[1] // v.shape[1])
    return float((shared * v * v).sum()) + penalty.upper_bound(departures)


def conjugate(M: Enclosure, shared: float) -> tuple[float, float]:
    """Bound ‖Σ_t M_t‖² / (4·shared) for M of shape (d, T, K), and say how much is for rounding."""
    size = abs(M.value.sum(axis=1))
    error = (M.error + (M.value.shape[1] + 1) * UNIT * abs(M.value)).sum(axis=1)
    bound = quadratic_conjugate(size + error, shared)
    return bound, bound - quadratic_conjugate(size, shared)


def best_part(penalty: Penalty | SparsePenalty, shared: float, W: Floats, K: int) -> Floats:
    """Return a v for a W that comes without one. It is the best under a ridge alone."""
    blocks = W.reshape(len(W), -1, K)
    return penalty.ridge * blocks.sum(axis=1) / (shared + penalty.ridge * blocks.shape[1])
