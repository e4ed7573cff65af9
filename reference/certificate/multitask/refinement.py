"""Give a dual point more digits than floats hold.

A large feature magnifies the rounding of G: with timestamps, M = AᵀG is off by 1e-7, which may be
much beside the penalty's weight. A solver that says which M it meant lets G be moved there. Nothing
rests on the move, since the bound is then worked out for the point that it leads to.
"""

import numpy as np
import scipy.linalg

from reference.certificate.multitask.domains import Loss
from reference.certificate.rounding import UNIT, magnitudes
from reference.problems.checks import Floats, Matrix
from reference.solutions.expansion import dense

MAX_WORK = 10**10  # Operations, for one task.
# A miss of M matters above this share of M. Above that share of its terms, it is no rounding.
SLIGHT, GROSS = 1e-11, 2**12 * UNIT


def correction(
    loss: Loss, X: Matrix, y: Floats, s: Floats, G: Floats, miss: Floats, size: float, free: bool
) -> Floats:
    """Return a small change to one task's G that adds about `miss` to XᵀG, or else 0.

    Entries move as far as they have room. What is left of `miss` is measured against `size`, that
    of the whole M. If the intercepts are `free`, the change sums to 0 over the rows.
    """
    change, dependent, terms = np.zeros(G.shape), loss.dependent(y), magnitudes(X).T @ abs(G)
    room = np.minimum(s * loss.room(y, loss.into_domain(y, G / s)), abs(G).max())
    i, k = np.nonzero(room > 0)
    is_rounding = SLIGHT * size < abs(miss).max() < GROSS * terms.max()
    if not (is_rounding and len(i) > 0 and (len(i) + miss.size) * miss.size**2 <= MAX_WORK):
        return change
    X, weights = dense(X[i]), np.sqrt(room[i, k]) * np.sqrt(abs(G).max())
    moves = (k[:, None] == np.arange(y.shape[1])) - 1.0 * dependent[i]
    A = (np.hstack([X, np.ones((len(X), int(free)))])[:, :, None] * moves[:, None]).reshape(
        len(X), -1
    )
    A, b = np.vstack([A, np.eye(miss.size, A.shape[1])]), np.zeros(A.shape[1])
    b[: miss.size] = miss.ravel()
    change[i, k] = least_change(A, np.append(weights, size + GROSS * terms / 8), b)[: len(i)]
    return change - dependent * change.sum(axis=1, keepdims=True)


def scales(A: Floats) -> Floats:
    """Return for each column a power of 2 that is above it."""
    return np.ldexp(1.0, np.frexp(abs(A).max(axis=0, initial=0))[1])


def least_change(A: Floats, weights: Floats, b: Floats) -> Floats:
    """Return about the x with Aᵀx = b for which x / weights is shortest."""
    B = A * weights[:, None]
    scale = scales(B)
    options = {"lapack_driver": "gelsy", "check_finite": False}
    return weights * scipy.linalg.lstsq((B / scale).T, b / scale, 1e-14, **options)[0]
