"""The penalty R(W) = Σ_j l21·‖w_j‖₂ + l1·‖w_j‖₁ + ridge·‖w_j‖₂², over the features' columns w_j.

It has the methods by which the solvers know the penalty on singular values, and so have its
envelope and its barrier.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reference.problems.checks import Floats


@dataclass(frozen=True)
class Sparsity:
    """The three weights. Each may differ by feature, but is then positive for all or for none."""

    l21: Floats | float
    l1: Floats | float
    ridge: Floats | float

    def at(self, W: Floats) -> float:
        """Return R(W)."""
        length = _lengths(W)
        return ((self.l21 + self.ridge * length) * length + self.l1 * abs(W).sum(axis=0)).sum()

    def shrunk(self, Y: Floats, rho: float) -> Floats:
        """Return the V that minimises R(V) + ρ‖V - Y‖²/2: entries shrink, and then columns."""
        S = _soft(Y, self.l1 / rho)
        length = _lengths(S)
        kept = np.maximum(rho * length - self.l21, 0) / (rho + 2 * self.ridge)
        return S * (kept / np.where(kept, length, 1))

    def excess(self, M: Floats) -> Floats:
        """Return how far each column of M is outside ∂R(0). If it is inside, this is negative."""
        return _lengths(_soft(M, self.l1)) - self.l21 + np.minimum(abs(M).max(axis=0) - self.l1, 0)

    def bound(self, offset: float, M: Floats) -> float:
        """Return a lower bound from a G with -L*(G) = `offset`, and M = Aᵀ(G).

        R*(M) is Σ_j excess_j² / (4·ridge). Or G is scaled down until R* is 0. As ∂R(0) holds a ball
        of radius l21 + l1, a factor of 1 + excess / (l21 + l1) is enough.
        """
        excess = np.maximum(self.excess(M), 0)
        scaled = offset / (1 + (excess / (self.l21 + self.l1)).max())
        if not np.any(self.ridge):
            return scaled
        return max(scaled, offset - (excess**2 / (4 * self.ridge)).sum())

    def stiffness(self, length: float) -> float:
        """Return R's slope per unit of ‖W‖, for a typical feature and a W of this length."""
        return float(np.median((self.l21 + self.l1) / length + 2 * self.ridge))

    def in_units(self, unit: Floats) -> "Sparsity":
        """Return the penalty of W / unit."""
        return Sparsity(self.l21 * unit, self.l1 * unit, self.ridge * unit**2)


class Envelope:
    """min_V R(V) + ρ‖V - Y‖²/2 at one Y. Its Hessian is diag(h) - c uuᵀ for each feature."""

    def __init__(self, penalty: Sparsity, Y: Floats, rho: float) -> None:
        self.V = V = penalty.shrunk(Y, rho)
        self.penalty_value = penalty.at(V)
        length = _lengths(V)
        self.u = V / np.where(length, length, 1)
        # Where V is not 0, ρ(Y - V) would cancel; it equals the slope of R there.
        slope = penalty.l1 * np.sign(V) + penalty.l21 * self.u + 2 * penalty.ridge * V
        self.gradient = np.where(V, slope, rho * Y)
        self.value = self.penalty_value + np.vdot(self.gradient, self.gradient) / (2 * rho)
        # R's curvature along u and across it, each in series with ρ.
        stiff = rho + 2 * penalty.ridge
        self.along = 2 * penalty.ridge * (rho / stiff)
        before = np.where(length, stiff * length + penalty.l21, np.inf)
        self.c = rho * (rho / stiff) * penalty.l21 / before
        moves = V != 0 if np.any(penalty.l1) else np.broadcast_to(length > 0, V.shape)
        self.h = np.where(moves, self.along + self.c, rho)

    def minimiser(self) -> Floats:
        """Return V."""
        return self.V

    def curvature(self, E: Floats) -> Floats:
        """Return the derivative of the gradient along E, or along each of a stack."""
        return self.h * E - self.c * self.u * (self.u * E).sum(axis=-2, keepdims=True)

    def preconditioner(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """Return the inverse of `curvature` plus a positive diagonal (Sherman and Morrison)."""
        h = self.h + diagonal
        z = self.u / h
        rest = (self.u * z * (self.along + diagonal)).sum(axis=0)  # 1 - c⟨u, z⟩, uncancelled.
        gain = self.c / np.where(rest, rest, 1)
        return lambda E: E / h + z * (gain * (z * E).sum(axis=0))

    def row_curvatures(self) -> Floats:
        """Return `curvature` on each row of Y alone, as (., d, d)."""
        return (self.h - self.c * self.u**2)[:, :, None] * np.eye(self.h.shape[1])


class Barrier:
    """R with its kinks rounded off, and its derivatives, at one W.

    Each length σ, of a column or of an entry, has a weight c. Then cσ becomes the least, over
    t > σ, of ct - μ ln(t² - σ²). With ν = μ / c, that is at t = ν + √(ν² + σ²).
    """

    def __init__(self, penalty: Sparsity, W: Floats, mu: float) -> None:
        self.penalty, self.W, self.mu = penalty, W, mu
        columns, self.across, self.along = _rounded(penalty.l21, _lengths(W), mu)
        entries, slope, curvature = _rounded(penalty.l1, abs(W), mu)
        self.value = columns + entries + np.vdot(penalty.ridge * W, W)
        self.gradient = (self.across + slope + 2 * penalty.ridge) * W
        self.diagonal = curvature + 2 * penalty.ridge

    def root(self) -> Floats:
        """Return a stack of matrices S_j in the shape of W. The Hessian is Σ_j S_j ⊗ S_j."""
        (m, d), length = self.W.shape, _lengths(self.W)
        units = np.eye(m * d).reshape(-1, m, d)
        u = self.W / np.where(length, length, 1)
        radial = u * (u * units).sum(axis=1, keepdims=True)
        of_columns = np.sqrt(self.across) * (units - radial) + np.sqrt(self.along) * radial
        return np.concatenate([of_columns, np.sqrt(self.diagonal) * units])

    def truncated(self, W: Floats) -> Floats:
        """Return W without the columns and entries that are of the order of ν, as a 0 becomes."""
        kept = np.ones(W.shape, bool)
        for c, sigma in (self.penalty.l21, _lengths(W)), (self.penalty.l1, abs(W)):
            if np.any(c):
                kept &= c * sigma > 1000 * self.mu
        return W * kept


def _rounded(c: Floats | float, sigma: Floats, mu: float) -> tuple[float, Floats, Floats]:
    """Return the sum of the rounded cσ, each one's slope divided by σ, and its curvature."""
    if not np.any(c):
        return 0, np.zeros(sigma.shape), np.zeros(sigma.shape)
    nu = mu / c
    r = np.hypot(nu, sigma)
    t = nu + r
    return (c * t - mu * (np.log(2 * nu) + np.log(t))).sum(), c / t, mu / t / r


def _lengths(W: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", W, W))


def _soft(Y: Floats, threshold: Floats | float) -> Floats:
    return Y - np.clip(Y, -threshold, threshold) if np.any(threshold) else Y
