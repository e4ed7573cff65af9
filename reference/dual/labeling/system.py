"""The linear system of an interior-point step, whose matrix is I + Aᵀ D A.

Near the optimum, D is huge on the *tight* constraints, whose margin is about 1, and tiny on the
others. If the tight ones leave some direction of W free, their rounding swamps all that the matrix
holds about it. They then enter the factor by a QR update, which does not square their size.
"""

import contextlib
from collections.abc import Callable

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky
from scipy.linalg.lapack import dtpqrt

from reference.dual.labeling.constraints import Constraints
from reference.problems.checks import Bools, Floats

SHIFTS = (0, 1e-14, 1e-12, 1e-10)  # Shares of the diagonal, added until a factor exists.
CG_STEPS = 5
BATCH = 256  # Constraints in one update.


class System:
    """Holds a triangular R with RᵀR close to I + Aᵀ D A."""

    def __init__(self, A: Constraints, D: Floats, tight: Bools, tick: Callable[[], None]) -> None:
        self.A, self.D, self.tight, self.tick = A, D, tight, tick
        self.R, self.is_careful = _cholesky(A.normal_matrix(D, tick)), not tight.any()

    def solve(self, W: Floats, alpha: Floats, enough: float) -> tuple[Floats, Floats]:
        """Return Δ and β = α - D A Δ with ‖W + Δ - Aᵀβ‖² at most `enough`, if rounding allows."""
        error, answer = self._conjugate_gradients(W, alpha, enough)
        if error <= enough or self.is_careful:
            return answer
        self.R, self.is_careful = self._careful_factor(), True
        return self._conjugate_gradients(W, alpha, enough)[1]

    def _conjugate_gradients(
        self, W: Floats, alpha: Floats, enough: float
    ) -> tuple[float, tuple[Floats, Floats]]:
        """Return the least error reached, and its answer. With an exact R, one step does it."""
        A, D = self.A, self.D
        delta, direction, previous = np.zeros_like(W), np.zeros_like(W), 1.0
        least, answer, residual = np.inf, (delta, alpha), A.weights(alpha) - W
        for _ in range(CG_STEPS):
            self.tick()
            guess = cho_solve((self.R, False), residual.ravel(), check_finite=False)
            if not (size := float(residual.ravel() @ guess)) > 0:
                break
            direction, previous = guess.reshape(W.shape) + size / previous * direction, size
            shift = A.margins(direction)
            curvature = np.square(direction).sum() + (D * shift**2).sum()
            length = np.vdot(residual, direction) / curvature
            delta, alpha = delta + length * direction, alpha - length * D * shift
            residual = A.weights(alpha) - W - delta
            if (error := float(np.square(residual).sum())) < least:
                least, answer = error, (delta, alpha)
            if error <= enough:
                break
        return least, answer

    def _careful_factor(self) -> Floats:
        A, D = self.A, self.D
        R = _cholesky(A.normal_matrix(D * ~self.tight, self.tick))
        tight = np.argwhere(self.tight)
        for start in range(0, len(tight), BATCH):
            self.tick()
            i, j = tight[start : start + BATCH].T
            rows = np.sqrt(D[i, j])[:, None, None] * A.Z[i, :, None] * A.U[i, j, None, :]
            R = dtpqrt(0, min(32, len(R)), R, rows.reshape(len(i), -1), overwrite_a=True)[0]
        return R


def _cholesky(matrix: Floats) -> Floats:
    """Return the upper factor of a matrix that rounding may have left indefinite."""
    diagonal = matrix.diagonal().copy()
    if np.isfinite(diagonal).all():
        for shift in SHIFTS:
            np.fill_diagonal(matrix, diagonal * (1 + shift))
            with contextlib.suppress(LinAlgError):
                return cholesky(matrix, check_finite=False)
    raise LinAlgError("the normal matrix has no Cholesky factor")
