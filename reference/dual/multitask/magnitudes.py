"""The ways to write W = Σ σ_i U_i, with magnitudes σ >= 0 and orthonormal directions U.

A penalty is a function f of σ. Its gradient is Σ ∂f/∂σ_i U_i, and its proximal step keeps the U_i.
Only its Hessian depends on the kind, through the way in which the U_i turn.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from reference.dual.multitask.hessians import ByFeature, Derivatives, Spectral
from reference.problems.checks import Floats

TINY = np.finfo(float).tiny


class Magnitudes(ABC):
    """One matrix, decomposed."""

    def __init__(self, W: Floats) -> None:
        self.W, self.sigma = W, self.of(W)

    @staticmethod
    @abstractmethod
    def of(W: Floats) -> Floats:
        """Return σ alone."""

    @classmethod
    def roughly(cls, W: Floats) -> Floats:
        """Return σ, in which only the large values need be accurate."""
        return cls.of(W)

    @classmethod
    def mapped(cls, W: Floats, function: Callable[[Floats], Floats]) -> Floats:
        """Return W with a function applied to σ, to the same accuracy."""
        sigma = cls.of(W)
        return W * (function(sigma) / np.maximum(sigma, TINY))

    def compose(self, values: Floats) -> Floats:
        """Return Σ values_i U_i."""
        return values * self.directions

    @cached_property
    def directions(self) -> Floats:
        """Σ U_i, where each U_i is a piece of W."""
        return self.W / np.where(self.sigma, self.sigma, 1)

    @abstractmethod
    def hessian(self, f: Derivatives) -> ByFeature | Spectral:
        """Return the Hessian by W of a function with these derivatives by σ."""

    @abstractmethod
    def barrier_root(self, nu: Any, mu: float, ridge: Any) -> Floats:
        """Return a stack S, where Σ_j S_j ⊗ S_j is ridge·I plus the Hessian of a `Barrier`."""


class Entries(Magnitudes):
    """The absolute values of the entries."""

    @staticmethod
    def of(W: Floats) -> Floats:
        return abs(W)

    def hessian(self, f: Derivatives) -> ByFeature:
        return ByFeature(f.h, self.compose(f.w) if f.w.any() else None)

    def barrier_root(self, nu: Any, mu: float, ridge: Any) -> Floats:
        r = np.hypot(nu, self.sigma)
        return np.sqrt(ridge + mu / (nu + r) / r) * identity(self.W)


class Lengths(Magnitudes):
    """The length of each feature's weights, as one row."""

    @staticmethod
    def of(W: Floats) -> Floats:
        return np.sqrt(np.einsum("ij,ij->j", W, W))[None]

    def hessian(self, f: Derivatives) -> ByFeature:
        across = np.divide(f.g, self.sigma, out=f.h.copy(), where=self.sigma > 0)
        w = self.compose(f.w) if f.w.any() else None
        return ByFeature(across, w, f.h - across, self.directions)

    def barrier_root(self, nu: Any, mu: float, ridge: Any) -> Floats:
        r, every = np.hypot(nu, self.sigma), identity(self.W)
        across, along = (np.sqrt(ridge + mu / (nu + r) / length) for length in (nu, r))
        radial = self.directions * (self.directions * every).sum(axis=1, keepdims=True)
        return across * (every - radial) + along * radial


class SingularValues(Magnitudes):
    """W = P diag(σ) Qᵀ, or its transpose if it is tall."""

    def __init__(self, W: Floats) -> None:
        self.W, self.tall = W, len(W) > W.shape[1]
        Q, self.sigma, Pt = np.linalg.svd(W if self.tall else W.T, full_matrices=False)
        self.P, self.Qt = Pt.T, np.ascontiguousarray(Q.T)

    @staticmethod
    def of(W: Floats) -> Floats:
        return np.linalg.svd(W.T, compute_uv=False).astype(float)

    @classmethod
    def roughly(cls, W: Floats) -> Floats:
        gram = W @ W.T if len(W) <= W.shape[1] else W.T @ W
        return np.sqrt(np.maximum(np.linalg.eigvalsh(gram), 0))

    @classmethod
    def mapped(cls, W: Floats, function: Callable[[Floats], Floats]) -> Floats:
        if len(W) < W.shape[1]:
            return cls.mapped(W.T, function).T
        squares, Q = np.linalg.eigh(W.T @ W)
        sigma = np.sqrt(np.maximum(squares, TINY))
        return W @ ((Q * (function(sigma) / sigma)) @ Q.T)

    def compose(self, values: Floats) -> Floats:
        wide = (self.P * values) @ self.Qt
        return wide.T if self.tall else wide

    def hessian(self, f: Derivatives) -> Spectral:
        return Spectral(self.P, self.sigma, self.Qt, self.tall, f)

    def barrier_root(self, nu: Any, mu: float, ridge: Any) -> Floats:
        """The Hessian's eigenvectors are u_i v_jᵀ ± u_j v_iᵀ."""
        (m, d), k, (U, sigma, Vt) = self.W.shape, len(self.sigma), np.linalg.svd(self.W)
        sigma = np.concatenate([sigma, np.zeros(max(m, d) - k)])
        r = np.hypot(nu, sigma)
        t, excess = nu + r, nu + nu * (nu / (r + sigma))  # The excess is t - σ.
        plus = np.outer(t[:m], t[:d]) + np.outer(sigma[:m], sigma[:d])
        minus = np.outer(excess[:m], t[:d]) + np.outer(sigma[:m], excess[:d])
        curvatures = ridge + 2 * mu / np.where(np.tri(m, d, dtype=bool), plus, minus)

        S = U.T[:, None, :, None] * Vt[None, :, None, :]
        i, j = np.tril_indices(k, -1)
        S[i, j], S[j, i] = (S[i, j] + S[j, i]) / np.sqrt(2), (S[i, j] - S[j, i]) / np.sqrt(2)
        return (S * np.sqrt(curvatures)[:, :, None, None]).reshape(-1, m, d)


def identity(W: Floats) -> Floats:
    """Return a stack of matrices in the shape of W, each with a single 1."""
    return np.eye(W.size).reshape(-1, *W.shape)
