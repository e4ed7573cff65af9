"""The Moreau envelope of the penalty, min_V R(V) + ρ‖V - Y‖²/2, and its first two derivatives.

With Y = P diag(s) Qᵀ, the minimiser is P diag(v) Qᵀ and the gradient is P diag(g) Qᵀ, where
g = ρ(s - v). The second derivative is that of any function of singular values (Lewis and Sendov,
"Nonsmooth analysis of singular values", 2005).
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from reference.dual.multitask.penalty import Penalty
from reference.problems.checks import Floats


class Envelope:
    """The envelope at one Y. Methods that take a direction also take a stack of them."""

    def __init__(self, penalty: Penalty, Y: Floats, rho: float) -> None:
        self.penalty, self.rho, self.tall = penalty, rho, len(Y) > Y.shape[1]
        Q, s, Pt = np.linalg.svd(self._wide(Y).T, full_matrices=False)
        self.P, self.s, self.Qt = Pt.T, s, np.ascontiguousarray(Q.T)
        self.v = v = penalty.shrink(rho * s, rho)
        # Where v > 0, ρ(s - v) would cancel; it equals the slope of R there.
        slope = penalty.beta + 2 * penalty.alpha * v.sum() + 2 * penalty.gamma * v
        self.g = np.minimum(slope, rho * s)
        self.penalty_value = penalty.value(v)
        self.value = self.penalty_value + self.g @ self.g / (2 * rho)
        self.gradient = self._compose(self.g)

    def minimiser(self) -> Floats:
        """Return V, which is Y with its singular values shrunk."""
        return self._compose(self.v)

    def curvature(self, E: Floats) -> Floats:
        """Return the derivative of the gradient along E."""
        E = self._wide(E)
        core = self.P.T @ (E @ self.Qt.T)
        symmetric, skew, coupling = self._slopes
        active = np.diag(self.v > 0)
        change = _scale_parts(core, symmetric, skew)
        change += coupling * (core * active).sum(axis=(-2, -1), keepdims=True) * active
        # Outside the span of Q, row i of PᵀE is scaled by g_i / s_i.
        outside = skew.diagonal()
        result = (self.P @ (change - outside[:, None] * core)) @ self.Qt
        result += ((self.P * outside) @ self.P.T) @ E
        return self._wide(result)

    def preconditioner(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """Return a positive definite likeness of the inverse of `curvature` plus a diagonal.

        It is the sum of two inverses: one entry by entry, and one within the span of P and Q,
        where `curvature` can be far smaller and ties only entry (i, j) to entry (j, i).
        """
        symmetric, skew, _ = self._slopes
        diagonal = self.P.T**2 @ self._wide(diagonal)
        scale = 1 / (skew.diagonal()[:, None] + diagonal)
        extra = diagonal @ self.Qt.T**2
        extra = (extra + extra.T) / 2
        inverses = 1 / (symmetric + extra), 1 / (skew + extra)

        def apply(E: Floats) -> Floats:
            E = self.P.T @ self._wide(E)
            core = _scale_parts(E @ self.Qt.T, *inverses)
            E *= scale
            E += core @ self.Qt
            return self._wide(self.P @ E)

        return apply

    def row_curvatures(self) -> Floats:
        """Return, for each row of Y, a likeness of `curvature` on that row alone, as (., d, d)."""
        skew = self._slopes[1]
        rows, features = (self.Qt.T, self.P) if self.tall else (self.P, self.Qt.T)
        weights, outside = rows**2 @ skew, rows**2 @ skew.diagonal()
        if self.tall:
            weights += np.maximum(1 - (rows**2).sum(axis=1), 0)[:, None] * skew.diagonal()
        inside = (features * weights[:, None, :]) @ features.T
        return inside + outside[:, None, None] * (np.eye(len(features)) - features @ features.T)

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats, float]:
        """(g_i - g_j)/(s_i - s_j), (g_i + g_j)/(s_i + s_j), and ∂g_i/∂s_j through α‖V‖_*²."""
        s, g, rho, active = self.s, self.g, self.rho, self.v > 0
        alpha, gamma = self.penalty.alpha, self.penalty.gamma
        kept = rho / (rho + 2 * gamma)
        symmetric = np.where(active[:, None] & active, 2 * gamma * kept, rho)
        mixed = (active[:, None] != active) & (s[:, None] != s)
        np.divide(g[:, None] - g, s[:, None] - s, out=symmetric, where=mixed)
        skew = np.full(symmetric.shape, rho)
        np.divide(g[:, None] + g, s[:, None] + s, out=skew, where=active[:, None] | active)
        coupling = 2 * alpha * rho * kept / (rho + 2 * gamma + 2 * alpha * active.sum())
        return symmetric.clip(0, rho), skew, coupling

    def _compose(self, sigma: Floats) -> Floats:
        return self._wide((self.P * sigma) @ self.Qt)

    def _wide(self, E: Floats) -> Floats:
        return E.mT if self.tall else E


def _scale_parts(C: Floats, symmetric: Floats, skew: Floats) -> Floats:
    """Scale the symmetric and the skew part of C, entry by entry."""
    return (symmetric * (C + C.mT) + skew * (C - C.mT)) / 2
