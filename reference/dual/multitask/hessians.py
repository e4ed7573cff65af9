"""The Hessians of the terms' envelopes, and the approximations of them that precondition."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reference.problems.checks import Floats

Linear = Callable[[Floats], Floats]


class Derivatives(NamedTuple):
    """A function of σ has the gradient g and the Hessian diag(h) + wwᵀ. Where h = ρ, g = ρσ."""

    g: Floats
    h: Floats
    w: Floats
    rho: float


class Hessian(ABC):
    """A Hessian by W. The defaults approximate it by its diagonal."""

    @abstractmethod
    def times(self, E: Floats) -> Floats:
        """Return the Hessian times E, or times each of a stack."""

    @abstractmethod
    def diagonal(self) -> Floats:
        """Return about its diagonal, which broadcasts to the shape of W."""

    def add_blocks(self, blocks: Floats, pooled: Linear) -> None:
        """Add the Hessian by each row of W alone to (., d, d), under a linear map of the rows."""
        np.einsum("rjj->rj", blocks)[:] += pooled(self.diagonal())

    def preconditioner(self, diagonal: Floats) -> Linear:
        """Return a positive definite approximation to the inverse of this plus a diagonal."""
        total = diagonal + self.diagonal()
        return lambda E: E / total


@dataclass(frozen=True)
class ByFeature(Hessian):
    """diag(h) + c uuᵀ on each feature's weights, and then wwᵀ over all of them."""

    h: Floats
    w: Floats | None = None
    c: Any = 0.0
    u: Any = 0.0

    def times(self, E: Floats) -> Floats:
        result = self.h * E
        if np.ndim(self.u):
            result += self.u * (self.c * (self.u * E).sum(axis=-2, keepdims=True))
        if self.w is not None:
            result += self.w * (self.w * E).sum(axis=(-2, -1), keepdims=True)
        return result

    def diagonal(self) -> Floats:
        return np.maximum(self.h + self.c * self.u**2, 0)


class Spectral(Hessian):
    """The Hessian at P diag(s) Qᵀ of a function of singular values.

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
        change += np.multiply.outer(np.einsum("...ii,i", core, self.w), np.diag(self.w))
        result = (self.P @ (change - self.outside[:, None] * core)) @ self.Qt
        result += ((self.P * self.outside) @ self.P.T) @ E
        return self._wide(result)

    def diagonal(self) -> Floats:
        features, weights, outside = self._by_row()
        return weights @ features.T**2 + outside * (1 - (features**2).sum(axis=1)).clip(0)

    def add_blocks(self, blocks: Floats, pooled: Linear) -> None:
        features, weights, outside = self._by_row()
        blocks += (features * pooled(weights)[:, None, :]) @ features.T
        blocks += pooled(outside)[:, None] * (np.eye(len(features)) - features @ features.T)

    def preconditioner(self, diagonal: Floats) -> Linear:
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

    def _by_row(self) -> tuple[Floats, Floats, Floats]:
        """Return the features' singular vectors, and each row's curvature along and across them."""
        rows, features = (self.Qt.T, self.P) if self.tall else (self.P, self.Qt.T)
        weights, outside = rows**2 @ self.skew, rows**2 @ self.outside[:, None]
        if self.tall:
            weights += np.maximum(1 - (rows**2).sum(axis=1), 0)[:, None] * self.outside
        return features, weights, outside

    def _wide(self, E: Floats) -> Floats:
        return E.mT if self.tall else E


def _scale_parts(C: Floats, symmetric: Floats, skew: Floats) -> Floats:
    """Scale the symmetric and the skew part of C, entry by entry."""
    return (symmetric * (C + C.mT) + skew * (C - C.mT)) / 2
