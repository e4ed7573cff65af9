"""The penalty R(W) = α‖W‖_*² + β‖W‖_* + γ‖W‖_F² and its conjugate, from singular values."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.linalg

from reference.certificate.multitask.rounding import ALLOWANCE
from reference.problems.checks import Floats

BLOCK_ROWS = 2048  # A block of a few columns fits in the processor's cache.


def penalty_value(sigma: Floats, alpha: float, beta: float, gamma: float) -> float:
    """Return R(W) from the singular values of W (Hamaguchi et al., §3.3 and §3.4)."""
    return (alpha * sigma.sum() + beta) * sigma.sum() + (gamma * sigma * sigma).sum()


def quadratic_conjugate(u: Floats, weight: float) -> float:
    """Return ‖u‖² / (4·weight), the conjugate of weight·‖σ‖²."""
    return (u * (u / (4 * weight))).sum()


def best_level(u: Floats, alpha: float, gamma: float) -> Floats:
    """Return [τ] that minimises τ²/4α + ‖(u - τ)₊‖²/4γ, for u >= 0 in falling order."""
    return (np.cumsum(u) / (np.arange(1, len(u) + 1) + gamma / alpha)).max(keepdims=True)


def singular_values(A: Floats) -> Floats:
    """Return them in falling order, each to within rounding of the largest.

    Eigenvalues of AᵀA would put an error of 1e-8 times the largest on every value that is 0.
    """
    if len(A) > BLOCK_ROWS > 8 * A.shape[1]:
        blocks = np.split(A, range(BLOCK_ROWS, len(A), BLOCK_ROWS))
        A = np.vstack([np.linalg.qr(block, mode="r") for block in blocks])
    if not np.isfinite(A).all():
        return np.array([np.inf])
    return scipy.linalg.svdvals(A, check_finite=False)


class Penalty(NamedTuple):
    """The weights α, β and γ. None is negative, and at least one is positive."""

    trace_squared: float = 0.0
    trace: float = 0.0
    ridge: float = 0.0

    def value(self, W: Floats, slack: float = 0) -> float:
        """Return R(W), once each singular value is raised by this share of the largest."""
        sigma = self._spectrum(W)
        return penalty_value(sigma + slack * sigma[0], *self)

    def upper_bound(self, W: Floats) -> float:
        """Return R(W), allowing for the rounding of its singular values."""
        return self.value(W, ALLOWANCE / 4)

    def conjugate(self, M: Floats) -> float:
        """Return R*(M), with no allowance for rounding."""
        return self._conjugate(self._spectrum(M))

    def shrunk(self, Y: Floats, rho: Floats) -> Floats:
        """Return the U that minimises R(U) + ρ‖U - Y‖²/2, for ρ of shape (1, 1)."""
        P, s, Qt = np.linalg.svd(Y, full_matrices=False)
        u, stiffness = np.maximum(rho[0] * s - self.trace, 0), self.ridge + rho[0] / 2
        tau = best_level(u, self.trace_squared, stiffness.item()) if self.trace_squared else 0
        return P * (np.maximum(u - tau, 0) / (2 * stiffness)) @ Qt

    def dual_value(
        self, M: Floats, loss_conjugate: Callable[[float], float], error: Floats | float
    ) -> tuple[float, float]:
        """Return a lower bound despite an `error` in each entry of M, and what that has cost.

        No singular value is off by more than the error's norm (Weyl), and R* rises with each.
        """
        m = self._spectrum(M)
        m += ALLOWANCE * m[0]
        loss_conjugate = cache(loss_conjugate)
        lower = self._best_multiple(m + np.linalg.norm(error), loss_conjugate)
        return lower, self._best_multiple(m, loss_conjugate) - lower

    def _best_multiple(self, m: Floats, loss_conjugate: Callable[[float], float]) -> float:
        """Return the best of -loss_conjugate(θ) - R*(-θM) at up to three scales θ in [0, 1].

        θ = 1 is the dual point itself. θ = β/‖M‖₂ brings it into the ball where R* is 0, which
        the trace norm alone requires. θ = 0 gives 0, which also stands in after an overflow.
        """
        values = [-loss_conjugate(1.0) - self._conjugate(m)]
        if m[0] > self.trace > 0:
            values.append(-loss_conjugate(self.trace / m[0]))
        return max([0.0, *filter(np.isfinite, values)])

    def _conjugate(self, m: Floats) -> float:
        """Return R*(M) from the singular values of M."""
        alpha, beta, gamma = self
        u = np.maximum(m - beta, 0)
        if not u.any():
            return 0.0
        # Each of these is at least R*(M), and the last that applies equals it. Rounding in the
        # last is divided by γ, so an earlier one can be closer.
        bounds = [np.inf]
        if alpha:
            bounds.append(quadratic_conjugate(u[:1], alpha))
        if gamma:
            bounds.append(quadratic_conjugate(u, gamma))
        if alpha and gamma:
            tau = best_level(u, alpha, gamma)
            excess = np.maximum(u - tau, 0)
            bounds.append(quadratic_conjugate(tau, alpha) + quadratic_conjugate(excess, gamma))
        return min(bounds)

    def _spectrum(self, A: Floats) -> Floats:
        if self.trace_squared or self.trace:
            return singular_values(A)
        # Ridge alone sees only the 2-norm of the singular values.
        return np.array([scipy.linalg.norm(A.ravel(), check_finite=False)])
