"""The ways to write W = Σ σ_i U_i, with magnitudes σ >= 0 and orthonormal directions U.

A penalty is a function f of σ. Its gradient is Σ ∂f/∂σ_i U_i, and its proximal step keeps the U_i.
Only its Hessian depends on the kind, through the way in which the U_i turn.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from reference.dual.multitask.hessians import ByFeature, Derivatives, Hessian, Spectral
from reference.problems.checks import Floats

TINY = np.finfo(float).tiny


class Magnitudes(ABC):
    """One matrix, decomposed."""

    def __init__(self, W: Floats) -> None:
        self.sigma = self.of(W)
        self.directions = W / np.where(self.sigma, self.sigma, 1)  # Σ U_i: each is a piece of W.

    @staticmethod
    @abstractmethod
    def of(W: Floats) -> Floats:
        """Return σ alone."""

    @classmethod
    def mapped(cls, W: Floats, function: Callable[[Floats], Floats]) -> Floats:
        """Return W with a function applied to σ, of which only large values need be accurate."""
        sigma = cls.of(W)
        return W * (function(sigma) / np.maximum(sigma, TINY))

    def compose(self, values: Floats) -> Floats:
        """Return Σ values_i U_i."""
        return values * self.directions

    @abstractmethod
    def hessian(self, f: Derivatives) -> Hessian:
        """Return the Hessian by W of a function with these derivatives by σ."""


class Entries(Magnitudes):
    """The absolute values of the entries."""

    @staticmethod
    def of(W: Floats) -> Floats:
        return abs(W)

    def hessian(self, f: Derivatives) -> ByFeature:
        return ByFeature(f.h, self.compose(f.w) if f.w.any() else None)


class Lengths(Magnitudes):
    """The length of each feature's weights, as one row."""

    @staticmethod
    def of(W: Floats) -> Floats:
        return np.sqrt(np.einsum("ij,ij->j", W, W))[None]

    def hessian(self, f: Derivatives) -> ByFeature:
        across = np.divide(f.g, self.sigma, out=f.h.copy(), where=self.sigma > 0)
        w = self.compose(f.w) if f.w.any() else None
        return ByFeature(across, w, f.h - across, self.directions)


class SingularValues(Magnitudes):
    """W = P diag(σ) Qᵀ, or its transpose if it is tall."""

    def __init__(self, W: Floats) -> None:
        self.tall = len(W) > W.shape[1]
        Q, self.sigma, Pt = np.linalg.svd(W if self.tall else W.T, full_matrices=False)
        self.P, self.Qt = Pt.T, np.ascontiguousarray(Q.T)

    @staticmethod
    def of(W: Floats) -> Floats:
        return np.linalg.svd(W.T, compute_uv=False).astype(float)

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
