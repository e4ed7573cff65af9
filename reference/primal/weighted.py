"""The losses of weighted multi-task learning (Hamaguchi et al., §5), for the multi-task program."""

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from reference.primal.losses import multinomial
from reference.primal.multitask import Model
from reference.primal.penalties import Penalty
from reference.problems.checks import Floats


def nested_loss(Y: Floats, r: Floats, Z: cp.Expression) -> cp.Expression:
    """Return Σ_i Σ_l r_il [-ln p(l | x_i) - ln p(y_i | x_i, l)], §5.1's product of softmaxes.

    Y is (n, K) and r is (n, T), with rows that sum to 1. Z lists each row's T gate scores, and
    then K expert scores for each r_il that is not 0.
    """
    i, l = np.nonzero(r)
    gate = cp.reshape(Z[: r.size], r.shape, order="C")
    experts = cp.reshape(Z[r.size :], Y[i].shape, order="C")
    return cp.sum(multinomial(r, gate)) + r[i, l] @ multinomial(Y[i], experts)


def joint_loss(Y: Floats, r: Floats, Z: cp.Expression) -> cp.Expression:
    """Return -Σ_i Σ_l r_il ln(exp⟨x_i, w_l + w_(y_i,l)⟩ / C), with §5.1's single normaliser C.

    Z lists each row's T gate scores, and then each row's T·K expert scores.
    """
    (n, T), K = r.shape, Y.shape[1]
    gate = cp.reshape(Z[: n * T], (n, T), order="C")
    experts = cp.reshape(Z[n * T :], (n, T * K), order="C")
    targets = (r[:, :, None] * Y[:, None, :]).reshape(n, T * K)
    return cp.sum(multinomial(targets, gate[:, np.repeat(np.arange(T), K)] + experts))


# Each normaliser's loss, and the pairs of a row and an expert whose scores it reads, given r.
NORMALIZERS: dict[str, Any] = {
    "nested": (nested_loss, np.sign),
    "joint": (joint_loss, np.ones_like),
}

# R, given λ. MTFL and MTRL are one penalty.
PENALTIES = {
    "mtfl": lambda lam: Penalty(trace_squared=lam),
    "mtrl": lambda lam: Penalty(trace_squared=lam),
    "stl": lambda lam: Penalty(ridge=lam),
}


def likelihood(normalizer: str, Y: Floats, r: Floats) -> Model:
    """Return a normaliser's loss, with the row and the column of W behind each of its scores."""
    (n, T), K = r.shape, Y.shape[1]
    loss, reads = NORMALIZERS[normalizer]
    i, l = np.nonzero(reads(r))
    return Model(
        partial(loss, Y, r),
        rows=np.r_[np.repeat(np.arange(n), T), np.repeat(i, K)],
        columns=np.r_[np.tile(np.arange(T), n), (T + l[:, None] * K + np.arange(K)).ravel()],
        n_columns=T + T * K,
    )
