"""The losses, as functions of a matrix Z of scores with a row for each sample.

A class in `LOSSES` is made from the targets y, a column s with a weight for each sample, and then
the loss's own parameters, by name.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import entr, expit, xlog1py

from reference.problems.checks import Floats

MAX_EXPONENT = 300  # A trial step may go further, but the square of its exp must not overflow.


@dataclass(frozen=True)
class Expansion:
    """A loss to second order at one Z. `curvature` multiplies by the Hessian."""

    value: float
    gradient: Floats
    curvature: Callable[[Floats], Floats]
    diagonal: Callable[[], Floats]

    @classmethod
    def by_entry(cls, value: float, gradient: Floats, h: Floats) -> Self:
        """Return one whose Hessian is diag(h)."""
        return cls(value, gradient, lambda E: h * E, lambda: h)


class Loss(ABC):
    """A sum over the rows of Z. A smooth one needs only `expand` and `dual`."""

    is_quadratic: ClassVar[bool] = False

    @abstractmethod
    def expand(self, Z: Floats) -> Expansion:
        """Return the value and the derivatives at Z."""

    def value(self, Z: Floats) -> float:
        """Return the loss."""
        return self.expand(Z).value

    def dual(self, G: Floats) -> tuple[Floats, float]:
        """Return a point near G at which the conjugate L* is finite, and -L* there."""
        raise NotImplementedError(f"{type(self).__name__} has no dual")

    def smoothed(self, G: Floats, sigma: float) -> Self:
        """Return the loss with no kinks: its gradient is then a proximal step of σL* from G."""
        return self

    def squared_norm(self, G: Floats) -> float:
        """Return ‖G‖² in the metric of that step, or 0 if the loss needs no smoothing."""
        return 0.0


@dataclass(frozen=True)
class Squared(Loss):
    """Σ s (z - y)²."""

    y: Floats
    s: Floats
    is_quadratic = True

    def expand(self, Z: Floats) -> Expansion:
        G = 2 * self.s * (Z - self.y)
        return Expansion.by_entry(inner(G, Z - self.y) / 2, G, 2 * self.s)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        return G, -inner(G, self.y + G / (4 * self.s))


@dataclass(frozen=True)
class SquaredHinge(Squared):
    """Σ s max(0, 1 - yz)², which is the squared loss of the rows inside the margin."""

    is_quadratic = False

    def expand(self, Z: Floats) -> Expansion:
        return Squared(self.y, self.s * (self.y * Z < 1)).expand(Z)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        return super().dual(G * (self.y * G < 0))


@dataclass(frozen=True)
class Poisson(Loss):
    """Σ s (exp(z) - yz + y ln y - y), which is Σ s y (exp(u) - 1 - u) for u = z - ln y."""

    y: Floats
    s: Floats

    def expand(self, Z: Floats) -> Expansion:
        y = np.where(self.y, self.y, 1)
        u = np.minimum(Z, MAX_EXPONENT) - np.log(y)
        h = self.s * y * np.exp(u)
        G = np.where(self.y, self.s * y * np.expm1(u), h)
        return Expansion.by_entry((G - self.s * self.y * u).sum(), G, h)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        G, y = np.maximum(G, -self.s * self.y), np.where(self.y, self.y, 1)
        t = np.maximum(G / (self.s * y), -1)  # The mean is y(1 + t), or t where y is 0.
        entropy = np.where(self.y, t - xlog1py(1 + t, t), t + entr(t))
        return G, inner(self.s * y, entropy) - inner(G, np.log(y))


@dataclass(frozen=True)
class Piecewise(Loss):
    """Σ s max_g g(z - y) - q g²/2, over a finite interval of g that holds 0.

    So it is linear in z at both ends, and between them quadratic, or kinked if q is 0. A subclass
    gives the `interval` and q. Smoothing takes (g - centre)²/2σ from each maximand.
    """

    y: Floats
    s: Floats
    centre: Floats | float = field(default=0.0, kw_only=True)
    sigma: float = field(default=np.inf, kw_only=True)
    q: ClassVar[float] = 0.0

    @abstractmethod
    def interval(self) -> tuple[Any, Any]:
        """Return the least and the greatest derivative, as numbers or as columns."""

    def expand(self, Z: Floats) -> Expansion:
        low, high = self.interval()
        # The maximand is g r - q g²/2 for these, up to a constant.
        r, q = Z - self.y + self.centre / self.sigma, self.q + 1 / self.sigma
        h = ((q * low < r) & (r < q * high)) / (q or 1)
        g = np.where(h, r * h, np.where(r > 0, high, low))
        rows = g * (Z - self.y - self.q * g / 2) - (g - self.centre) ** 2 / (2 * self.sigma)
        return Expansion.by_entry(inner(self.s, rows), self.s * g, self.s * h)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        low, high = self.interval()
        G = np.clip(G, self.s * low, self.s * high)
        return G, -inner(G, self.y + self.q * G / (2 * self.s))

    def smoothed(self, G: Floats, sigma: float) -> Self:
        return replace(self, centre=G / self.s, sigma=sigma)

    def squared_norm(self, G: Floats) -> float:
        return inner(G, G / self.s)


class Hinge(Piecewise):
    """Σ s max(0, 1 - yz), where 1 - yz = -y(z - y)."""

    def interval(self) -> tuple[Any, Any]:
        return np.minimum(-self.y, 0), np.maximum(-self.y, 0)


@dataclass(frozen=True)
class Huber(Piecewise):
    """Σ s (r² up to |r| = δ, and then 2δ|r| - δ²), where r² = max_g gr - g²/4 for r = z - y."""

    delta: float
    q = 0.5

    def interval(self) -> tuple[Any, Any]:
        return -2 * self.delta, 2 * self.delta


@dataclass(frozen=True)
class Logistic(Loss):
    """Σ s ln(1 + exp(-yz))."""

    y: Floats
    s: Floats

    def expand(self, Z: Floats) -> Expansion:
        margin = self.y * Z
        right, wrong = expit(margin), expit(-margin)  # The probabilities of the two classes.
        value = inner(self.s, np.logaddexp(0, -margin))
        return Expansion.by_entry(value, -self.s * self.y * wrong, self.s * right * wrong)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        wrong = np.clip(-self.y * G / self.s, 0, 1)
        return -self.s * self.y * wrong, inner(self.s, entr(wrong) - xlog1py(1 - wrong, -wrong))


@dataclass(frozen=True)
class Softmax(Loss):
    """Σ s (ln Σ_k exp(u_k) - ⟨y, u⟩), where each row of y sums to 1.

    u = z·basis for a basis of `contrasts`, or z itself if there is none.
    """

    y: Floats
    s: Floats
    basis: Floats | None = None

    def value(self, Z: Floats) -> float:
        return self._value(log_softmax(self._to_classes(Z)))

    def _value(self, log_p: Floats) -> float:
        return -inner(self.s, np.einsum("ik,ik->i", self.y, log_p))

    def expand(self, Z: Floats) -> Expansion:
        log_p = log_softmax(self._to_classes(Z))
        p = np.exp(log_p)
        G = self._from_classes(np.expm1(log_p, out=p - self.y, where=self.y == 1))
        G *= self.s

        def curvature(E: Floats) -> Floats:
            return self.s * self._from_classes(softmax_change(p, self._to_classes(E)))

        def diagonal() -> Floats:
            squares = p if self.basis is None else p @ self.basis.T**2
            return self.s * (squares - self._from_classes(p) ** 2)

        return Expansion(self._value(log_p), G, curvature, diagonal)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        g = self._to_classes(G / self.s)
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


@dataclass(frozen=True)
class Joined(Loss):
    """A sum of smooth losses of different widths. Z is one column, of each one's scores in turn."""

    losses: Sequence[Loss]
    shapes: list[tuple[int, int]]

    def value(self, Z: Floats) -> float:
        return sum(loss.value(z) for loss, z in zip(self.losses, self.split(Z), strict=True))

    def expand(self, Z: Floats) -> Expansion:
        parts = [loss.expand(z) for loss, z in zip(self.losses, self.split(Z), strict=True)]
        curvatures = [part.curvature for part in parts]
        diagonals = [part.diagonal for part in parts]

        def curvature(E: Floats) -> Floats:
            return joined(times(e) for times, e in zip(curvatures, self.split(E), strict=True))

        value, G = sum(part.value for part in parts), joined(part.gradient for part in parts)
        return Expansion(value, G, curvature, lambda: joined(each() for each in diagonals))

    def dual(self, G: Floats) -> tuple[Floats, float]:
        duals = [loss.dual(g) for loss, g in zip(self.losses, self.split(G), strict=True)]
        return joined(g for g, _ in duals), sum(offset for _, offset in duals)

    def split(self, Z: Floats) -> list[Floats]:
        """Return each loss's scores."""
        ends = accumulate(n * k for n, k in self.shapes)
        each = zip(ends, self.shapes, strict=True)
        return [Z[end - n * k : end].reshape(n, k) for end, (n, k) in each]


def joined(arrays: Iterable[Floats]) -> Floats:
    """Return the entries of these arrays in turn, as a column."""
    return np.concatenate(list(arrays), axis=None)[:, None]


LOSSES: dict[str, Callable[..., Loss]] = {
    "squared": Squared,
    "huber": Huber,
    "logistic": Logistic,
    "hinge": Hinge,
    "multinomial": Softmax,
    "squared_hinge": SquaredHinge,
    "poisson": Poisson,
}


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
    U -= np.log1p(total(others))
    return U


def softmax_change(p: Floats, E: Floats) -> Floats:
    """Return the derivative of p = softmax(u) along E."""
    E = E - np.einsum("...k,...k", p, E)[..., None]
    E -= np.einsum("...k,...k", p, E)[..., None]  # Near p = 1, the first pass leaves only rounding.
    E *= p
    return E


def inner(A: Any, B: Any) -> float:
    """Return ⟨A, B⟩ = Σ A_ij B_ij."""
    return np.vdot(A, B)


def total(A: Floats) -> Floats:
    """Sum over the last axis and keep it. On short rows a product is faster than `sum`."""
    return A @ np.ones((A.shape[-1], 1))
