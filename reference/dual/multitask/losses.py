"""The losses, as functions of a matrix Z of scores with a row for each sample.

`s` is a column of weights, one for each sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import helmert

from reference.problems.checks import Floats


@dataclass(frozen=True)
class Expansion:
    """A loss to second order at one Z.

    For a convex loss, `offset` is -L*(G) at the gradient G: the value of the tangent at 0.
    For a stand-in, `strain` is the squared distance of G from its centre, divided by σ.
    """

    value: float
    gradient: Floats
    curvature: Callable[[Floats], Floats]
    offset: float
    strain: float = 0.0


class Loss(ABC):
    """A sum over the rows of Z."""

    @abstractmethod
    def expand(self, Z: Floats) -> Expansion:
        """Return the expansion at Z of the loss, or of its smooth stand-in if it has a kink."""

    def value(self, Z: Floats) -> float:
        """Return the loss itself."""
        return self.expand(Z).value

    def smoothed(self, G: Floats, sigma: float) -> Self:
        """Return the loss with its stand-in centred on the multiplier G, with stiffness σ."""
        return self


@dataclass(frozen=True)
class Squared(Loss):
    """Σ s (z - y)²."""

    y: Floats
    s: Floats

    def expand(self, Z: Floats) -> Expansion:
        G = 2 * self.s * (Z - self.y)
        value = inner(G, Z - self.y) / 2
        return Expansion(value, G, lambda E: 2 * self.s * E, value - inner(G, Z))


@dataclass(frozen=True)
class Hinge(Loss):
    """Σ s max(0, 1 - yz). Its stand-in is Σ s max_{0<=a<=1} a(1 - yz) - (a - centre)²/2σ."""

    y: Floats
    s: Floats
    centre: Floats | float = 0.0
    sigma: float = 1.0

    def value(self, Z: Floats) -> float:
        return inner(self.s, np.maximum(1 - self.y * Z, 0))

    def expand(self, Z: Floats) -> Expansion:
        slack = 1 - self.y * Z
        a = np.clip(self.centre + self.sigma * slack, 0, 1)
        strain = inner(self.s, (a - self.centre) ** 2) / self.sigma
        value = inner(self.s, a * slack) - strain / 2
        h = self.s * self.sigma * ((a > 0) & (a < 1))
        return Expansion(value, -self.s * self.y * a, lambda E: h * E, inner(self.s, a), strain)

    def smoothed(self, G: Floats, sigma: float) -> Self:
        return replace(self, centre=-G * self.y / self.s, sigma=sigma)


@dataclass(frozen=True)
class Softmax(Loss):
    """Σ s (ln Σ_k exp(u_k) - ⟨y, u⟩), where u = z·basis and each row of y sums to 1."""

    y: Floats
    s: Floats
    basis: Floats

    def expand(self, Z: Floats) -> Expansion:
        log_p = log_softmax(Z @ self.basis)
        p = np.exp(log_p)
        G = self.s * np.where(self.y == 1, np.expm1(log_p), p - self.y) @ self.basis.T
        value = -inner(self.s * self.y, log_p)

        def curvature(E: Floats) -> Floats:
            return self.s * (softmax_change(p, E @ self.basis) @ self.basis.T)

        return Expansion(value, G, curvature, value - inner(G, Z))


def contrasts(K: int) -> Floats:
    """Return K - 1 orthonormal rows that each sum to 0, or one row of 0 if K is 1.

    A softmax ignores the mean of its K weight vectors, and removing that mean raises no singular
    value of W. So an optimum lies in the span of these rows.
    """
    return helmert(K) if K > 1 else np.zeros((1, 1))


def log_softmax(U: Floats) -> Floats:
    """Return ln softmax over the last axis, accurate even where a probability is nearly 1."""
    U = U - U.max(axis=-1, keepdims=True)
    others = np.exp(U)
    np.put_along_axis(others, U.argmax(axis=-1, keepdims=True), 0, axis=-1)
    return U - np.log1p(total(others))


def softmax_change(p: Floats, E: Floats) -> Floats:
    """Return the derivative of p = softmax(u) along E."""
    return p * (E - total(p * E))


def inner(A: Any, B: Any) -> float:
    """Return ⟨A, B⟩ = Σ A_ij B_ij."""
    return np.vdot(A, B)


def total(A: Floats) -> Floats:
    """Sum over the last axis and keep it. On short rows a product is faster than `sum`."""
    return A @ np.ones((A.shape[-1], 1))
