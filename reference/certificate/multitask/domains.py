"""The two kinds of loss, by the domain of the conjugate, and how a dual point enters each.

Row i has the weight c_i > 0 and the dual variables g_i. Free intercepts add one constraint: in each
task, the G_i = c_i g_i sum to 0. A dual point is made feasible in two steps. `into_domain` and
`balanced` do it up to rounding. Then `remainder` bounds the rest in floats, or `exactly` moves it
in fractions.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from reference.certificate.multitask.scores import spread, task_sums
from reference.certificate.rounding import UNIT, Enclosure, product
from reference.problems.checks import Bools, Floats, Ints

Exact = Any  # An array of fractions.
# So small a share of a task's dual point is better scaled away, over many rows, than shifted.
NEARLY = 1e-13


class Loss(ABC):
    """A loss, with what weak duality needs: value(y, z) + conjugate(y, g) >= ⟨g, z⟩.

    The targets y, scores z and dual variables g have shape (n, K), and c has shape (n, 1).
    """

    curvature = 0.0, np.inf  # Bounds on its second derivative in z.

    @abstractmethod
    def value(self, y: Floats, z: Floats) -> Floats:
        """Return the loss of each row, in shape (n,)."""

    @abstractmethod
    def gradient(self, y: Floats, z: Floats) -> Floats:
        """Return a subgradient in z, in shape (n, K)."""

    @abstractmethod
    def conjugate(self, y: Floats, g: Floats) -> Floats:
        """Return it in shape (n,), for g in its domain, which is convex and holds 0."""

    @abstractmethod
    def rise(self, y: Floats, z: Floats, error: Floats) -> Floats:
        """Return the most that these errors in z add to `value`."""

    def conjugate_error(self, y: Floats, g: Floats) -> Floats:
        """Return what rounding may take from `conjugate`, if its terms cancel."""
        return np.zeros(len(y))

    @abstractmethod
    def into_domain(self, y: Floats, g: Floats) -> Floats:
        """Return a point near g in the conjugate's domain."""

    @abstractmethod
    def dependent(self, y: Floats) -> Bools:
        """Mark the entries of g that the domain sets to minus the sum of the others."""

    @abstractmethod
    def room(self, y: Floats, g: Floats) -> Floats:
        """Return how far each other entry can move alone, either way, within the domain."""

    @abstractmethod
    def balanced(self, y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
        """Return a point near g, still in the domain, at which each task's G sums to about 0."""

    @abstractmethod
    def remainder(
        self, y: Floats, G: Floats, task: Ints | None, c: Floats, accurate: bool
    ) -> tuple[Enclosure | None, float]:
        """Return a `low` with which G + low meets the equalities exactly, and a share ε.

        Floats alone leave a sum near their last digit, which a feature with a large mean magnifies.
        The change adds at most ε|conjugate| to each conjugate. Without intercepts, `task` is None.
        """

    @abstractmethod
    def exactly(self, sy: Exact, G: Exact, intercept: bool) -> Exact:
        """Make one task's G exactly feasible, given the weighted targets, rounded towards 0.

        Only sums and differences are taken, so a G of binary fractions stays one.
        """


class ScalarLoss(Loss):
    """A loss of one score. The domain is an interval, so any g may move towards 0."""

    @abstractmethod
    def domain(self, y: Floats) -> tuple[Any, Any]:
        """Return the least and greatest g, exactly or rounded inwards. Either may be infinite."""

    def rise(self, y: Floats, z: Floats, error: Floats) -> Floats:
        steepest = np.maximum(-self.gradient(y, z - error), self.gradient(y, z + error))
        return (error * steepest)[:, 0]

    def into_domain(self, y: Floats, g: Floats) -> Floats:
        return np.clip(g, *self.domain(y))

    def dependent(self, y: Floats) -> Bools:
        return np.zeros(y.shape, bool)

    def room(self, y: Floats, g: Floats) -> Floats:
        least, greatest = self.domain(y)
        return np.minimum(g - least, greatest - g)

    def balanced(self, y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
        """Shift the rows that lie inside the interval, which costs only the square of the shift.

        If that is not enough, scale down the heavier sign.
        """
        least, greatest = self.domain(y)
        for _ in range(2):  # Removing a large mean leaves its rounding error behind, as a new mean.
            surplus, size = task_sums(c * g, task), task_sums(c * abs(g), task)
            if not (abs(surplus) > NEARLY * size).any():
                break
            typical = _ratio(size, task_sums(c, task))[task]
            reach = np.minimum(self.room(y, g), typical)
            shift = np.clip(_ratio(surplus, task_sums(c * reach, task)), -1, 1)
            g = np.clip(g - shift[task] * reach, least, greatest)
        totals, side = _by_sign(c * g, task)
        return g * _ratio(totals.min(axis=1, keepdims=True), totals).ravel()[side]

    def remainder(
        self, y: Floats, G: Floats, task: Ints | None, c: Floats, accurate: bool
    ) -> tuple[Enclosure | None, float]:
        """The heavier sign shrinks by ε. The conjugate is convex, and is at most 0 at 0."""
        if task is None:
            return None, 0.0
        (sums, doubt), (totals, side) = _imbalance(G, None, task, accurate), _by_sign(G, task)
        share, unsure = _ratio(np.maximum(sums * [-1, 1], 0), totals), _ratio(doubt, totals)
        low = Enclosure(-G * share.ravel()[side], abs(G) * unsure.ravel()[side])
        return low, (share + unsure).max()

    def exactly(self, sy: Exact, G: Exact, intercept: bool) -> Exact:
        if intercept and (surplus := G.sum()):
            sign = 1 if surplus > 0 else -1
            order = np.argsort(-sign * G[:, 0].astype(float))  # The largest gives way first.
            G[order, 0] -= sign * _taken(sign * G[order, 0], abs(surplus))
        return G


class SoftmaxLoss(Loss):
    """A loss of a score for each class. In the domain, each row of y + g is a distribution."""

    def into_domain(self, y: Floats, g: Floats) -> Floats:
        """The row's own class takes what the others leave.

        Its entry of y + g is never formed: 1 + g would round away the g of a row that fits well.
        """
        own = own_class(y)
        others = np.where(own, 0, np.maximum(y + g, 0))
        others /= np.maximum(others.sum(axis=1, keepdims=True), 1)
        g = np.where(own, 0, others - y)
        return np.where(own, -g.sum(axis=1, keepdims=True), g)

    def dependent(self, y: Floats) -> Bools:
        return own_class(y)

    def room(self, y: Floats, g: Floats) -> Floats:
        others = np.where(own_class(y), 0, y + g)
        left = 1 - others.sum(axis=1, keepdims=True) * (1 + y.shape[1] * UNIT)
        return np.minimum(others, np.maximum(left, 0))

    def balanced(self, y: Floats, g: Floats, task: Ints, c: Floats) -> Floats:
        """Move the least probability that leaves each class receiving as much as it gives.

        A row gives probability g_k > 0 from its own class to each other class k. A class that
        receives too much has its receipts scaled down, and that goes to the classes that are short.
        """
        q = np.maximum(g, 0)
        received, given = task_sums(c * q, task), task_sums(c * (q - g), task)
        kept = q * np.minimum(_ratio(given, received), 1)[task]
        freed = (q - kept).sum(axis=1, keepdims=True)
        return self.into_domain(y, kept + freed * _shares(given - received)[task])

    def remainder(
        self, y: Floats, G: Floats, task: Ints | None, c: Floats, accurate: bool
    ) -> tuple[Enclosure | None, float]:
        """Rows only give more, so the point returns to the domain when divided by 1 + ε."""
        sums, own = product(G, np.ones((G.shape[1], 1)), accurate), own_class(y)
        low = Enclosure(own * -sums.value, own * sums.error)
        if task is not None:  # The rows of a class with too much give it to those that are short.
            surplus, doubt = _imbalance(G, low, task, accurate)
            part = c / (y * task_sums(c * y, task)[task]).sum(axis=1, keepdims=True)
            given = (y * np.maximum(surplus, 0)[task]).sum(axis=1, keepdims=True) * part
            value = low.value + given * (_shares(-surplus)[task] - y)
            low = Enclosure(value, low.error + doubt[task] * part + UNIT * abs(value))
        return low, ((abs(low.value) + low.error) / c).sum(axis=1).max()

    def exactly(self, sy: Exact, G: Exact, intercept: bool) -> Exact:
        G = np.maximum(G, -sy)
        for g, target in zip(G, sy, strict=True):  # The row's own class takes what is left.
            own = target.argmax()
            g[own] = Fraction(0)
            g -= _taken(g, g.sum() - target[own])
            g[own] = -g.sum()
        if intercept:  # Rows take back what they gave to a class with too much, and pass it on.
            surplus, freed = G.sum(axis=0), 0 * G[:, 0]
            for k in np.argsort(-surplus):
                too_much = surplus[k] > 0
                moved = _taken(G[:, k], surplus[k]) if too_much else -_taken(freed, -surplus[k])
                G[:, k] -= moved
                freed += moved
        return G


def own_class(y: Floats) -> Bools:
    """Mark the likeliest class of each row."""
    return y.argmax(axis=1)[:, None] == np.arange(y.shape[1])


def _imbalance(G: Floats, low: Enclosure | None, task: Ints, accurate: bool) -> Enclosure:
    """Return each task's sum of G + low, with an error that also covers sharing it out."""
    members = spread(np.ones((len(task), 1)), task, task.max() + 1)
    sums, error = product(members, G, accurate, low)
    operations = G.shape[1] + 4 + np.bincount(task)[:, None]
    return Enclosure(sums, 2 * (error + operations * UNIT * abs(sums)).sum(axis=1, keepdims=True))


def _by_sign(G: Floats, task: Ints) -> tuple[Any, Ints]:
    """Return each task's total |G| of each sign, negative first, and each row's place in those."""
    side = 2 * task + (G[:, 0] > 0)
    return np.bincount(side, abs(G[:, 0]), 2 * task.max() + 2).reshape(-1, 2), side[:, None]


def _ratio(a: Floats, b: Floats) -> Floats:
    return np.divide(a, b, out=np.zeros(np.broadcast(a, b).shape), where=b != 0)


def _shares(amounts: Floats) -> Floats:
    """Return the positive amounts as shares of their row's total."""
    amounts = np.maximum(amounts, 0)
    return _ratio(amounts, amounts.sum(axis=1, keepdims=True))


def _taken(amounts: Exact, limit: Fraction) -> Exact:
    """Take from each positive amount in turn, up to `limit` in all."""
    taken = np.full(len(amounts), Fraction(0))
    for k, amount in enumerate(amounts):
        if limit > 0 and amount > 0:
            taken[k] = min(amount, limit)
            limit -= taken[k]
    return taken
