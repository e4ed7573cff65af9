"""Scores that are small differences of large products, as those of timestamps are.

Rounding each weight to the nearest float then moves them by far more than their own last digit.
Other floats nearby do better, since their errors cancel. They are found by lattice reduction.
"""

import numpy as np

from reference.problems.checks import Floats

MAX_WEIGHTS = 500  # That are rounded together.
FINEST = 2.0**-52  # No step has less effect.


def product(X: Floats, W: Floats) -> Floats:
    """Return XW with some 7 more digits of its terms, by taking their leading bits exactly."""
    bits, units = (53 - len(W).bit_length()) // 2, _power_above(X)
    X, W = X / units, W * units[:, None]
    last = _power_above(W) / 2**bits
    X1, W1 = np.rint(X * 2**bits) / 2**bits, np.rint(W / last) * last
    return X1 @ W1 + (X1 @ (W - W1) + (X - X1) @ W)


def cancelling(W: Floats, A: Floats, miss: Floats, reach: Floats) -> Floats:
    """Return the floats V that about minimise ‖miss + A(V - W)‖² + ‖(V - W) / reach‖².

    All but A are vectors. An entry of no reach stays. This is a closest vector problem, which LLL
    solves once `miss` is one more vector of the lattice (Kannan's embedding).
    """
    import flint

    free, V = np.flatnonzero(reach > 1e-100), W.copy()
    if not 0 < len(free) <= MAX_WEIGHTS:
        return W
    A = np.vstack([A[:, free], np.diag(1 / reach[free])])
    digits = np.maximum(np.spacing(abs(W[free])), FINEST / _power_above(A))
    order = (abs(A).max(axis=0) * digits).argsort()
    basis = np.column_stack([(A * digits)[:, order], np.pad(miss, (0, len(free)))])
    R = np.array(np.linalg.qr(basis, "r"))
    R[-1, -1] = 4 * len(R) * abs(R).max()  # So `miss` is reduced last, and is used once.
    unit = abs(R.diagonal()).min() / 2**30  # The lattice is in whole multiples of this.
    if not R[-1, -1] < unit * 2**200:
        return W
    lattice = flint.fmpz_mat([list(map(int, row)) for row in R.T / unit])
    *steps, sign = map(float, lattice.lll(transform=True)[1].tolist()[-1])
    V[free[order]] += sign * digits[order] * steps
    return V


def _power_above(A: Floats) -> Floats:
    """Return a power of 2 above each column, and well above underflow."""
    return np.ldexp(1.0, np.frexp(abs(A).max(axis=0, initial=1e-200))[1])
