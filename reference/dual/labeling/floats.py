"""Products and weights whose digits survive cancellation.

If two features are near 1e9, their weights may cancel in every score but for the last seven digits.
"""

import numpy as np

from reference.problems.checks import Floats

HARMLESS = 1e-12  # An error in a score that no gap shows.
MAX_FEATURES = 40  # The weights of this many, the largest, are rounded together.
TRIES = 512
MOVABLE = 1e-5  # The error in a score that is as bad as moving W by its own length.


def product(A: Floats, B: Floats) -> tuple[Floats, Floats]:
    """Return two terms whose sum is AB, with some six more digits than `A @ B` has.

    The leading bits of A and B are multiplied without error (Ozaki, Ogita, Oishi and Rump, 2012).
    """
    bits = (53 - len(B).bit_length()) // 2
    A1, B1 = _leading(A, bits), _leading(B.T, bits).T
    return A1 @ B1, A1 @ (B - B1) + (A - A1) @ B


def nearest(X: Floats, basis: Floats, V: Floats) -> Floats:
    """Return `basis @ V` as floats W, rounded so that their errors cancel in XW.

    The coarsest weight is rounded first, and the finer ones make up for it in turn, as in Babai's
    nearest-plane method. That is tried from each of its neighbouring floats, and the best is kept.
    """
    high, low = product(basis, V)
    W = high + low
    lost = (high - W) + low
    if not abs(X @ lost).max() > HARMLESS:
        return W
    sizes = abs(X).max(axis=0)
    largest = np.argsort(-sizes)[:MAX_FEATURES]
    features = largest[np.argsort(sizes[largest] * abs(W[largest]).max(axis=1))]
    ridge = MOVABLE * np.sqrt(len(X)) / np.linalg.norm(W) * np.eye(len(features))
    R = np.asarray(np.linalg.qr(np.vstack([X[:, features], ridge]), "r"))
    tried = np.zeros((len(features), TRIES, W.shape[1]))
    errors = np.zeros_like(tried)
    offsets = np.arange(-TRIES // 2, TRIES // 2)[:, None] * np.spacing(W[features[-1]])
    for j, f in reversed(list(enumerate(features))):
        tried[j] = W[f] + (lost[f] + offsets - np.tensordot(R[j], errors, 1) / R[j, j])
        errors[j], offsets[:] = (tried[j] - W[f]) - lost[f], 0
    best = np.linalg.norm(np.tensordot(R, errors, 1), axis=0).argmin(axis=0)
    W[features] = tried[:, best, np.arange(len(best))]
    return W


def _leading(A: Floats, bits: int) -> Floats:
    """Round each row to so many bits of its largest entry."""
    exponents = np.frexp(abs(A).max(axis=1, keepdims=True))[1] - bits
    return np.ldexp(np.rint(np.ldexp(A, -exponents)), exponents)
