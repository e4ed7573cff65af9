"""The Cholesky factor of a matrix that rounding may have left indefinite."""

import contextlib

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky

from reference.problems.checks import Floats

LIFTS = 0, *np.logspace(-15, -6, 10)  # The shares by which a diagonal is raised, until one works.


def factor(matrix: Floats, diagonal: Floats | float) -> Floats:
    """Return an upper triangular R with RᵀR close to the matrix with `diagonal` added to its own.

    Only the matrix's lower triangle is read.
    """
    total = matrix.diagonal() + diagonal
    if np.isfinite(total).all():
        for lift in LIFTS:
            R = matrix.T.copy(order="F")
            np.fill_diagonal(R, total * (1 + lift))
            with contextlib.suppress(LinAlgError):
                return cholesky(R, overwrite_a=True, check_finite=False)
    raise LinAlgError("the matrix has no Cholesky factor")


def solve(R: Floats, b: Floats) -> Floats:
    """Return (RᵀR)⁻¹ b."""
    return cho_solve((R, False), b, check_finite=False)
