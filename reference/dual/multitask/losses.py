"""The losses, as functions of a matrix Z of scores with a row for each sample.

`s` is a column of weights, one for each sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import entr, xlog1py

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

    @property
    def ignores_mean(self) -> bool:
        """Whether a constant may be added to a row of Z."""
        return False

    @abstractmethod
    def expand(self, Z: Floats) -> Expansion:
        """Return the expansion at Z of the loss, or of its smooth stand-in if it has a kink."""

    def value(self, Z: Floats) -> float:
        """Return the loss itself."""
        return self.expand(Z).value

    def smoothed(self, G: Floats, sigma: float) -> Self:
        """Return the loss with its stand-in centred on the multiplier G, with stiffness σ."""
        return self

    def barrier(self, mu: float) -> "Loss":
        """Return the loss with its kink rounded off by a logarithmic barrier of weight μ."""
        return self

    def root(self, Z: Floats) -> Floats:
        """Return an S for each row, whose Hessian is SᵀS. This default suits one column."""
        return np.sqrt(self.diagonal(Z))[:, :, None]

    def diagonal(self, Z: Floats) -> Floats:
        """Return the diagonal of each row's Hessian. This default suits one column."""
        return self.expand(Z).curvature(np.ones(Z.shape))

    def dual(self, G: Floats) -> tuple[Floats, float]:
        """Return a point near G at which the conjugate L* is finite, and -L* there."""
        raise NotImplementedError(f"{type(self).__name__} has no dual")


@dataclass(frozen=True)
class Squared(Loss):
    """Σ s (z - y)²."""

    y: Floats
    s: Floats

    def expand(self, Z: Floats) -> Expansion:
        G = 2 * self.s * (Z - self.y)
        value = inner(G, Z - self.y) / 2
        return Expansion(value, G, lambda E: 2 * self.s * E, value - inner(G, Z))

    def dual(self, G: Floats) -> tuple[Floats, float]:
        return G, -inner(G, self.y + G / (4 * self.s))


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

    def barrier(self, mu: float) -> Loss:
        return HingeBarrier(self.y, self.s, mu)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        weights = np.clip(-self.y * G, 0, self.s)
        return -self.y * weights, weights.sum()


@dataclass(frozen=True)
class HingeBarrier(Loss):
    """Σ min_ξ sξ - μ ln ξ - μ ln η, where η = ξ - (1 - yz) is the room in the margin."""

    y: Floats
    s: Floats
    mu: float

    def expand(self, Z: Floats) -> Expansion:
        slack, nu = 1 - self.y * Z, self.mu / self.s
        lesser = nu + 2 * nu * (nu / (np.hypot(slack, 2 * nu) + abs(slack)))
        xi, eta = lesser + np.maximum(slack, 0), lesser + np.maximum(-slack, 0)
        value = inner(self.s, xi) - self.mu * (np.log(xi) + np.log(eta)).sum()
        G, h = -self.y * self.mu / eta, self.mu / (xi**2 + eta**2)
        return Expansion(value, G, lambda E: h * E, value - inner(G, Z))


@dataclass(frozen=True)
class Softmax(Loss):
    """Σ s (ln Σ_k exp(u_k) - ⟨y, u⟩), where each row of y sums to 1.

    u = z·basis, or z itself if there is no basis.
    """

    y: Floats
    s: Floats
    basis: Floats | None

    @property
    def ignores_mean(self) -> bool:
        return self.basis is None

    def value(self, Z: Floats) -> float:
        return -inner(self.s * self.y, log_softmax(self._to_classes(Z)))

    def expand(self, Z: Floats) -> Expansion:
        log_p = log_softmax(self._to_classes(Z))
        p = np.exp(log_p)
        G = self.s * self._from_classes(np.where(self.y == 1, np.expm1(log_p), p - self.y))
        value = -inner(self.s * self.y, log_p)

        def curvature(E: Floats) -> Floats:
            return self.s * self._from_classes(softmax_change(p, self._to_classes(E)))

        return Expansion(value, G, curvature, value - inner(G, Z))

    def root(self, Z: Floats) -> Floats:
        p = np.exp(log_softmax(self._to_classes(Z)))
        deviations = self._from_classes(np.eye(p.shape[1])) - self._from_classes(p)[:, None]
        return np.sqrt(self.s * p)[:, :, None] * deviations

    def diagonal(self, Z: Floats) -> Floats:
        p = np.exp(log_softmax(self._to_classes(Z)))
        squares = p if self.basis is None else p @ self.basis.T**2
        return self.s * (squares - self._from_classes(p) ** 2)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        g = G / self.s
        if self.basis is not None:  # Recover the slopes by u, which sum to 0.
            g = g @ np.linalg.pinv(self.basis - self.basis.mean(axis=1, keepdims=True)).T
        # The likeliest class of y takes what the others leave, since 1 + g would round g away.
        own = self.y.argmax(axis=1)[:, None] == np.arange(self.y.shape[1])
        p = np.where(own, 0, self.y + g)
        q = np.maximum(p, 0)
        q /= np.maximum(total(q), 1)
        given = np.minimum(total(q), 1)
        entropy = total(entr(q)) - xlog1py(1 - given, -given)
        change = q - p - own * total(q - p)
        return G + self.s * self._from_classes(change), inner(self.s, entropy)

    def _to_classes(self, Z: Floats) -> Floats:
        return Z if self.basis is None else Z @ self.basis

    def _from_classes(self, U: Floats) -> Floats:
        return U if self.basis is None else U @ self.basis.T


def contrasts(K: int) -> Floats:
    """Return K - 1 orthonormal rows that each sum to 0, or one row of 0 if K is 1.

    A softmax ignores the mean of its K weight vectors, and removing that mean raises no singular
    value of W. So an optimum lies in the span of these rows. The same holds for ℓ2,1, but not ℓ1.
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
