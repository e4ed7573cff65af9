"""The Hessian of a function of magnitudes, and the approximations of it that precondition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reference.problems.checks import Floats


class Derivatives(NamedTuple):
    """A function of σ has the gradient g and the Hessian diag(h) + wwᵀ. Where h = ρ, g = ρσ."""

    g: Floats
    h: Floats
    w: Floats
    rho: float


@dataclass(frozen=True)
class ByFeature:
    """diag(h) + c uuᵀ on each feature's weights, and then wwᵀ over all of them."""

    h: Floats
    w: Floats | None
    c: Any = 0.0
    u: Any = 0.0

    def times(self, E: Floats) -> Floats:
        """Return the Hessian times E."""
        result = self.h * E
        if np.ndim(self.u):
            result += self.u * (self.c * (self.u * E).sum(axis=0))
        return result if self.w is None else result + np.vdot(self.w, E) * self.w

    def preconditioner(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """Return a positive definite approximation to the inverse of this plus a diagonal."""
        total = diagonal + self.diagonal
        return lambda E: E / total

    def row_blocks(self, pooled: Callable[[Floats], Floats]) -> Floats:
        """Return the Hessian by each row of W alone, as (., d, d), under a linear map of rows."""
        return pooled(self.diagonal)[:, :, None] * np.eye(self.h.shape[1])

    @property
    def diagonal(self) -> Floats:
        return np.maximum(self.h + self.c * self.u**2, 0)


class Spectral:
    """The Hessian at P diag(s) Qᵀ of a function of singular values, with the same methods.

    Within the spans of P and Q, it scales the symmetric part of a direction by
    (g_i - g_j)/(s_i - s_j) and the skew part by (g_i + g_j)/(s_i + s_j) (Lewis and Sendov,
    "Nonsmooth analysis of singular values", 2005).
    """

    def __init__(self, P: Floats, s: Floats, Qt: Floats, tall: bool, f: Derivatives) -> None:
        self.P, self.Qt, self.tall, (g, h, self.w, rho) = P, Qt, tall, f
        symmetric, self.skew = np.maximum.outer(h, h), np.zeros((len(s), len(s))) + rho
        mixed = (h[:, None] != h) & (s[:, None] != s)
        np.divide(g[:, None] - g, s[:, None] - s, out=symmetric, where=mixed)
        np.divide(g[:, None] + g, s[:, None] + s, out=self.skew, where=np.minimum.outer(h, h) < rho)
        self.symmetric = symmetric.clip(0, rho)
        self.outside = self.skew.diagonal()  # Outside the span of Q, this scales row i of PᵀE.

    def times(self, E: Floats) -> Floats:
        E = self._wide(E)
        core = self.P.T @ (E @ self.Qt.T)
        change = _scale_parts(core, self.symmetric, self.skew)
        change += np.diag(self.w * (self.w @ core.diagonal()))
        result = (self.P @ (change - self.outside[:, None] * core)) @ self.Qt
        result += ((self.P * self.outside) @ self.P.T) @ E
        return self._wide(result)

    def preconditioner(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """Add two inverses: one entry by entry, and one within the spans, where H can be tiny."""
        diagonal = self.P.T**2 @ self._wide(diagonal)
        scale = 1 / (self.outside[:, None] + diagonal)
        extra = diagonal @ self.Qt.T**2
        extra = (extra + extra.T) / 2
        inverses = 1 / (self.symmetric + extra), 1 / (self.skew + extra)

        def apply(E: Floats) -> Floats:
            E = self.P.T @ self._wide(E)
            core = _scale_parts(E @ self.Qt.T, *inverses)
            E *= scale
            E += core @ self.Qt
            return self._wide(self.P @ E)

        return apply

    def row_blocks(self, pooled: Callable[[Floats], Floats]) -> Floats:
        features, weights, outside = self._by_row()
        inside = (features * pooled(weights)[:, None, :]) @ features.T
        return inside + pooled(outside)[:, None] * (np.eye(len(features)) - features @ features.T)

    @property
    def diagonal(self) -> Floats:
        features, weights, outside = self._by_row()
        return weights @ features.T**2 + outside * (1 - (features**2).sum(axis=1)).clip(0)

    def _by_row(self) -> tuple[Floats, Floats, Floats]:
        """Return the features' singular vectors, and each row's curvature along and across them."""
        rows, features = (self.Qt.T, self.P) if self.tall else (self.P, self.Qt.T)
        weights, outside = rows**2 @ self.skew, rows**2 @ self.outside[:, None]
        if self.tall:
            weights += np.maximum(1 - (rows**2).sum(axis=1), 0)[:, None] * self.outside
        return features, weights, outside

    def _wide(self, E: Floats) -> Floats:
        return E.T if self.tall else E


def _scale_parts(C: Floats, symmetric: Floats, skew: Floats) -> Floats:
    """Scale the symmetric and the skew part of C, entry by entry."""
    return (symmetric * (C + C.T) + skew * (C - C.T)) / 2
