"""The losses, as functions of a matrix Z of scores with a row for each sample.

A class in `LOSSES` is made from the targets y, a column s with a weight for each sample, and then
the loss's own parameters, by name.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import entr, xlog1py

from reference.problems.checks import Floats

NEWTON_STEPS = 6  # From within a factor of 2 of a root, these reach rounding.
MAX_EXPONENT = 300  # A trial step may go further, but the square of its exp must not overflow.


@dataclass(frozen=True)
class Expansion:
    """A loss to second order at one Z.

    For a convex loss, `offset` is -L*(G) at the gradient G: the value of the tangent at 0.
    For a smoothed loss, `dual_step` is the squared distance of G from its centre, divided by σ.
    """

    value: float
    gradient: Floats
    curvature: Callable[[Floats], Floats]
    offset: float
    dual_step: float = 0.0


class Loss(ABC):
    """A sum over the rows of Z. A smooth one needs only `expand` and `dual`."""

    is_quadratic: ClassVar[bool] = False

    @property
    def ignores_mean(self) -> bool:
        """Whether a constant may be added to a row of Z."""
        return False

    @abstractmethod
    def expand(self, Z: Floats) -> Expansion:
        """Return the value and the derivatives at Z, which are smoothed if the loss has been."""

    def value(self, Z: Floats) -> float:
        """Return the loss itself."""
        return self.expand(Z).value

    def smoothed(self, G: Floats, sigma: float) -> Self:
        """Return the loss with no kinks: its gradient is then a proximal step of σL* from G."""
        return self

    def barrier(self, mu: float) -> "Loss":
        """Return the loss with its kinks rounded off by a logarithmic barrier of weight μ."""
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
    is_quadratic = True

    def expand(self, Z: Floats) -> Expansion:
        G = 2 * self.s * (Z - self.y)
        value = inner(G, Z - self.y) / 2
        return Expansion(value, G, lambda E: 2 * self.s * E, value - inner(G, Z))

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
        value = (G - self.s * self.y * u).sum()
        return Expansion(value, G, lambda E: h * E, value - inner(G, Z))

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

    def value(self, Z: Floats) -> float:
        g = self._best(Z - self.y, self.q)[0]
        return inner(self.s * g, Z - self.y - self.q * g / 2)

    def expand(self, Z: Floats) -> Expansion:
        g, h = self._best(Z - self.y + self.centre / self.sigma, self.q + 1 / self.sigma)
        G, h, step = self.s * g, self.s * h, inner(self.s, (g - self.centre) ** 2) / self.sigma
        value = inner(G, Z - self.y - self.q * g / 2) - step / 2
        return Expansion(value, G, lambda E: h * E, -inner(G, self.y + self.q * g / 2), step)

    def smoothed(self, G: Floats, sigma: float) -> Self:
        return replace(self, centre=G / self.s, sigma=sigma)

    def barrier(self, mu: float) -> Loss:
        return PiecewiseBarrier(self, mu)

    def dual(self, G: Floats) -> tuple[Floats, float]:
        low, high = self.interval()
        G = np.clip(G, self.s * low, self.s * high)
        return G, -inner(G, self.y + self.q * G / (2 * self.s))

    def _best(self, r: Floats, q: float) -> tuple[Floats, Floats]:
        """Return the g that maximises g r - q g²/2, and its derivative by r."""
        low, high = self.interval()
        inverse = ((q * low < r) & (r < q * high)) / (q or 1)
        return np.where(inverse, r * inverse, np.where(r > 0, high, low)), inverse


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
class PiecewiseBarrier(Loss):
    """The loss with (μ/s)(ln a + ln b) in each maximand, where g is a and b from the two ends."""

    loss: Piecewise
    mu: float

    def expand(self, Z: Floats) -> Expansion:
        (low, high), s, q, r = self.loss.interval(), self.loss.s, self.loss.q, Z - self.loss.y
        width, nu, pull = high - low, self.mu / s, r - q * (low + high) / 2
        a = _distance_from_end(abs(pull) - q * width / 2, q, nu, width)
        b, side = width - a, np.where(pull > 0, 1, -1)
        g = np.where(pull > 0, high, low) - side * a
        if q:  # Far from both ends, that difference would cancel.
            g = np.where((a > width / 4) & (nu < q * a * a), (r + side * (nu / b - nu / a)) / q, g)
        G, h = s * g, s / (q + nu / a / a + nu / b / b)
        value = inner(G, r - q * g / 2) + self.mu * np.log(4 * (a / width) * (b / width)).sum()
        return Expansion(value, G, lambda E: h * E, value - inner(G, Z))


def _distance_from_end(c: Floats, q: float, nu: Floats, width: Any) -> Floats:
    """Solve c + qa - ν/a + ν/(width - a) = 0, for an a that is at most width / 2."""
    most = 2 * nu / width  # Of ν/(width - a).
    if not q:
        return 2 * nu / (c + most + np.hypot(c, most))
    # With `most` for that term, the root is too low. Newton's method rises straight from there.
    total = abs(c + most) + np.hypot(c + most, 2 * np.sqrt(q * nu))
    a = np.where(c + most > 0, 2 * nu / total, total / (2 * q))
    for _ in range(NEWTON_STEPS):
        b = width - a
        a = a - (c + q * a - nu / a + nu / b) / (q + nu / a / a + nu / b / b)
    return a


@dataclass(frozen=True)
class Softmax(Loss):
    """Σ s (ln Σ_k exp(u_k) - ⟨y, u⟩), where each row of y sums to 1.

    u = z·basis, or z itself if there is no basis.
    """

    y: Floats
    s: Floats
    basis: Floats | None = None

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
        if self.basis is not None:  # Recover the derivatives by u, which sum to 0.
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


class Logistic(Softmax):
    """Σ s ln(1 + exp(-yz)), which is a softmax over the scores (0, z)."""

    def __init__(self, y: Floats, s: Floats) -> None:
        super().__init__(np.hstack([1 - y, 1 + y]) / 2, s, np.array([[0.0, 1.0]]))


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
