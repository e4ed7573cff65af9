"""The losses and their convex conjugates. The rest follows from the kind, in `domains`.

A class takes its loss's parameters by name. A formula that reads none is a pure function.
Exact solves call `gradient` and `domain` on arrays of other numbers, so those use NumPy alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlog1py, xlogy

from reference.certificate.multitask.domains import Loss, ScalarLoss, SoftmaxLoss, own_class
from reference.certificate.rounding import UNIT
from reference.problems.checks import Floats


class Squared(ScalarLoss):
    """(y - z)², whose conjugate is gy + g²/4."""

    curvature = 2, 2

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        return ((y - z) ** 2).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        return 2 * (z - y)

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return (g * (y + g / 4)).sum(axis=1)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return -np.inf, np.inf


@dataclass(frozen=True)
class Huber(ScalarLoss):
    """r² up to |r| = δ, and then 2δ|r| - δ². Its conjugate is gy + g²/4, for |g| ≤ 2δ."""

    delta: float
    curvature = 0, 2

    def value(self, y: Floats, z: Floats) -> Floats:
        size = abs(y - z)
        within = np.minimum(size, self.delta)
        return (within * (2 * size - within)).sum(axis=1)

    def gradient(self, y: Floats, z: Floats) -> Floats:
        return 2 * np.maximum(-self.delta, np.minimum(z - y, self.delta))

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return Squared.conjugate(y, g)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return -2 * self.delta, 2 * self.delta


class Logistic(ScalarLoss):
    """ln(1 + exp(-yz)), whose conjugate is a ln a + (1 - a) ln(1 - a), for a = -yg in [0, 1]."""

    curvature = 0, 1 / 4

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        return np.logaddexp(0, -y * z).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return -y / (1 + np.exp(y * z))

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return negative_entropy(-y * g)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return np.minimum(-y, 0), np.maximum(-y, 0)


class Hinge(ScalarLoss):
    """max(0, 1 - yz), whose conjugate is -a, for a = -yg in [0, 1]."""

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        return np.maximum(0, 1 - y * z).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        return -y * (y * z < 1)

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return (y * g).sum(axis=1)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return np.minimum(-y, 0), np.maximum(-y, 0)


class SquaredHinge(ScalarLoss):
    """max(0, 1 - yz)², whose conjugate is gy + g²/4, for yg ≤ 0."""

    curvature = 0, 2

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        return (np.maximum(0, 1 - y * z) ** 2).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        return -2 * y * np.maximum(0, 1 - y * z)

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return Squared.conjugate(y, g)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return np.where(y > 0, -np.inf, 0), np.where(y > 0, 0, np.inf)


class Poisson(ScalarLoss):
    """exp(z) - yz + y ln y - y, whose conjugate is p ln p - y ln y - g, for p = y + g ≥ 0.

    Both are written so that large counts do not cancel.
    """

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        t = z - np.log(_or_one(y))
        return np.where(y > 0, y * (np.expm1(t) - t), np.exp(z)).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        return np.exp(z) - y

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        counted = xlog1py(y + g, g / _or_one(y)) + g * np.log(_or_one(y))
        return (np.where(y > 0, counted, xlogy(g, abs(g))) - g).sum(axis=1)

    def domain(self, y: Floats) -> tuple[Any, Any]:
        return -y, np.inf

    def rise(self, y: Floats, z: Floats, error: Floats) -> Floats:
        """The rounding of `value` counts as one more error in z."""
        return super().rise(y, z, error + 4 * UNIT * (abs(z) + abs(np.log(_or_one(y)))))

    def conjugate_error(self, y: Floats, g: Floats) -> Floats:
        logarithms = abs(np.log(_or_one(y))) + abs(np.log(_or_one(y + g)))
        return (8 * UNIT * abs(g) * (1 + logarithms)).sum(axis=1)


class Multinomial(SoftmaxLoss):
    """ln Σ_k exp(z_k) - ⟨y, z⟩ for a distribution y. Its conjugate is Σ p ln p, for p = y + g."""

    curvature = 0, 1 / 2

    @staticmethod
    def value(y: Floats, z: Floats) -> Floats:
        z = z - z.max(axis=1, keepdims=True)  # Neither term is then negative, so nothing cancels.
        return np.logaddexp.reduce(z, axis=1) - (y * z).sum(axis=1)

    @staticmethod
    def gradient(y: Floats, z: Floats) -> Floats:
        p = np.exp(z - z.max(axis=1, keepdims=True))
        return p / p.sum(axis=1, keepdims=True) - y

    @staticmethod
    def conjugate(y: Floats, g: Floats) -> Floats:
        return negative_entropy(np.where(own_class(y), 0, y + g))  # That has what others leave.

    def rise(self, y: Floats, z: Floats, error: Floats) -> Floats:
        """Use that the gradient's 1-norm is at most 2, and at most twice the loss."""
        reach = 2 * error.max(axis=1)
        return np.fmin(reach, self.value(y, z) * np.expm1(reach))


def negative_entropy(q: Floats) -> Floats:
    """Return Σ p ln p for each row's distribution p = (q_1, ..., q_K, 1 - Σq)."""
    total = np.minimum(q.sum(axis=1), 1)
    return xlogy(q, q).sum(axis=1) + xlog1py(1 - total, -total)


def _or_one(y: Floats) -> Floats:
    return np.where(y > 0, y, 1)


LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "huber": Huber,
    "logistic": Logistic,
    "hinge": Hinge,
    "multinomial": Multinomial,
    "squared_hinge": SquaredHinge,
    "poisson": Poisson,
}
