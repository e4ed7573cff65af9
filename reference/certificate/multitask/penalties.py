"""The penalties, by family, and the conjugate of each family.

A *family* holds the terms that depend on the same *sizes* σ of W, which are its singular values
or the lengths of its rows. Every family has the form

    R(W) = norm·Σσ + square·(Σσ)² + ridge·Σσ².

Its conjugate is a rising function of the same sizes m of the dual matrix M, so upper bounds on
them are enough. The terms take their parts of m in turn. The norm takes up to its weight from each
size, at no cost. The square takes up to a level τ more, and the ridge takes what is left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from reference.certificate.multitask.structure import Graph
from reference.certificate.rounding import ALLOWANCE, UNIT, Enclosure
from reference.problems.checks import Floats

BLOCK_ROWS = 2048  # A block of a few columns fits in the processor's cache.

Cost = Callable[[float], float]  # Of the other terms, with the dual point scaled by θ.


def singular_values(A: Floats) -> Floats:
    """Return them in falling order, each to within rounding of the largest.

    Eigenvalues of AᵀA would put an error of 1e-8 times the largest on every value that is 0.
    """
    if len(A) > BLOCK_ROWS > 8 * A.shape[1]:
        blocks = np.split(A, range(BLOCK_ROWS, len(A), BLOCK_ROWS))
        A = np.vstack([np.linalg.qr(block, mode="r") for block in blocks])
    if not np.isfinite(A).all():
        return np.array([np.inf])
    return scipy.linalg.svdvals(A, check_finite=False)


def frobenius(A: Floats) -> Floats:
    """Return [‖A‖_F]. No square underflows."""
    return np.array([scipy.linalg.norm(A.ravel(), check_finite=False)])


def lengths(A: Floats) -> Floats:
    """Return the 2-norm of each row. No square underflows."""
    if A.shape[1] == 1:
        return abs(A[:, 0])
    try:
        with np.errstate(under="raise", over="raise"):
            return np.sqrt(np.square(A) @ np.ones(A.shape[1], A.dtype))
    except FloatingPointError:
        return np.hypot.reduce(A, axis=1)  # This takes ten times as long.


def beyond(sizes: Any, level: Any) -> Any:
    """Return by how much each size exceeds a level, or 0."""
    return np.maximum(sizes - level, 0)


def quadratic_conjugate(u: Floats, weight: float) -> float:
    """Return ‖u‖² / (4·weight), the conjugate of weight·‖σ‖²."""
    return (u * (u / (4 * weight))).sum()


def best_level(u: Floats, alpha: float, gamma: Any) -> Floats:
    """Return [τ] that minimises τ²/4α + Σ_j (u_j - τ)₊²/4γ_j. One γ may stand for all."""
    order, least = np.argsort(-u), np.min(gamma)
    shares = np.broadcast_to(least / np.ravel(gamma), u.shape)[order]
    return (np.cumsum(shares * u[order]) / (shares.cumsum() + least / alpha)).max(keepdims=True)


def feasible_scale(start: Any, size: Any, weight: Any) -> Any:
    """Return a θ with f(θ) ≤ weight, for a convex f with f(start) = 0 and f(1) = size > weight."""
    return start + (1 - start) * (weight / size)


@dataclass(frozen=True)
class Family:
    """The form that all families share. As it stands it is a ridge alone, with the size ‖W‖_F."""

    norm: float = 0
    square: float = 0
    ridge: float = 0
    l1: float = 0  # Only `Rowwise` has this term.

    def sizes(self, A: Floats, allowance: float = 0) -> Floats:
        """Return the numbers that the terms depend on, plus an `allowance` for their rounding."""
        return frobenius(A) * (1 + allowance)

    def reach(self, error: Floats) -> Floats:
        """Return how far these errors in the entries can move each size (Weyl)."""
        return frobenius(error)

    def at(self, sigma: Floats) -> float:
        """Return R(W) from the sizes of W."""
        total = sigma.sum()
        return self.norm * total + self.square * total * total + (self.ridge * sigma * sigma).sum()

    def value(self, W: Floats, allowance: float = 0) -> float:
        """Return R(W)."""
        return float(self.at(self.sizes(W, allowance)))

    def excess(self, m: Floats) -> Floats:
        """Return what is left of the sizes of M, once the norms have taken their parts."""
        return beyond(m, self.norm)

    def level(self, u: Floats, gamma: Any) -> Any:
        """Return how much of each excess the square takes, beside a ridge of weight γ > 0."""
        return best_level(u, self.square, gamma) if self.square else 0

    def conjugate(self, m: Floats) -> float:
        """Return R*(M) from the sizes of M, as the sum of the conjugates of its parts."""
        u = self.excess(m)
        if not u.any():
            return 0.0
        # Rounding in the best level is divided by γ, so one term can do better by taking all.
        costs = [np.inf]
        if self.square:
            costs.append(quadratic_conjugate(u.max(keepdims=True), self.square))
        if self.ridge:
            costs.append(quadratic_conjugate(u, self.ridge))
        if self.square and self.ridge:
            tau = self.level(u, self.ridge)
            of_ridge = quadratic_conjugate(beyond(u, tau), self.ridge)
            costs.append(quadratic_conjugate(tau, self.square) + of_ridge)
        return min(costs)

    def scale(self, m: Floats) -> Any:
        """Return a θ in [0, 1] at which the norms take all of θM."""
        return 1 if m.max() <= self.norm else self.norm / m.max()

    def best_multiple(self, m: Floats, cost: Cost) -> float:
        """Return the best of -cost(θ) - R*(θM) at up to three scales θ in [0, 1].

        θ = 1 is the dual point itself. `scale` brings it to where R* is 0, which norms alone
        require. θ = 0 gives 0, which also serves after an overflow.
        """
        whole, theta = self.conjugate(m), self.scale(m)
        values = [-cost(1.0) - whole] if whole < np.inf else []
        if theta > 0:
            values.append(-cost(theta))
        return max([0.0, *filter(np.isfinite, values)])

    def dual_value(self, M: Enclosure, cost: Cost) -> tuple[float, float]:
        """Return `best_multiple` for any M in the enclosure, and what its errors have cost."""
        m = self.sizes(M.value, ALLOWANCE)
        lower = self.best_multiple(m + self.reach(M.error), cost)
        return lower, self.best_multiple(m, cost) - lower

    def within_domain(self, M: Floats) -> tuple[Floats, float]:
        """Return M, scaled down if need be, and a finite bound on the conjugate there."""
        m = self.sizes(M, ALLOWANCE)
        return (M, self.conjugate(m)) if self.square or self.ridge else (self.scale(m) * M, 0.0)

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        """Return the part of M that the other terms leave for a ridge of weight γ > 0."""
        return M

    def prox(self, Y: Floats, step: Any) -> Floats:
        """Return the U that minimises R(U) + ‖U - Y‖² / (2·step).

        Unless the family is `Spectral`, `step` may be a column, with a step for each row.
        """
        gamma = self.ridge + 1 / step / 2
        return self.shrunk(Y / step, gamma) / (2 * gamma)


class Spectral(Family):
    """The sizes are the singular values, whose sum is ‖W‖_* (Hamaguchi et al., §3.3 and §3.4)."""

    def sizes(self, A: Floats, allowance: float = 0) -> Floats:
        sigma = singular_values(A)
        return sigma + allowance * sigma[0]

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        P, m, Qt = np.linalg.svd(M, full_matrices=False)
        u = self.excess(m)
        return P * beyond(u, self.level(u, gamma)) @ Qt


class Rowwise(Family):
    """The sizes are the lengths of the rows (§3.3, with U = I), beside l1·Σ_jk |W[j, k]| (§2.2).

    That norm takes its part of each entry first. So `sizes` returns a matrix, whose rows have those
    lengths: the entries' absolute values if l1 needs them, and otherwise one column.
    """

    def sizes(self, A: Floats, allowance: float = 0) -> Floats:
        m = abs(A) if self.l1 else lengths(abs(A))[:, None]
        if allowance:  # The length of a row is rounded once for each entry.
            m += (allowance + 2 * UNIT * A.shape[1]) * m
        return m

    def reach(self, error: Floats) -> Floats:
        return self.sizes(error, ALLOWANCE)

    def at(self, sigma: Floats) -> float:
        return (self.l1 * abs(sigma)).sum() + super().at(lengths(sigma))

    def excess(self, m: Floats) -> Floats:
        return super().excess(lengths(beyond(m, self.l1)))

    def scale(self, m: Floats) -> Any:
        """What l1 leaves of a row is convex in θ, and is 0 where l1 takes all."""
        left = lengths(beyond(m, self.l1)).max()
        return 1 if left <= self.norm else feasible_scale(self.l1 / m.max(), left, self.norm)

    def shrunk(self, M: Floats, gamma: Any) -> Floats:
        left = beyond(abs(M), self.l1)
        length = lengths(left)
        u = beyond(length, self.norm)
        kept = beyond(u, self.level(u, gamma)) / np.where(length > 0, length, 1)
        return np.where(M < 0, -left, left) * kept[:, None]


class Term(NamedTuple):
    """The class that a penalty belongs to, and the argument of it that takes the weight."""

    piece: type
    argument: str


PENALTIES = {
    "l1": Term(Rowwise, "l1"),
    "l21": Term(Rowwise, "norm"),
    "l21_squared": Term(Rowwise, "square"),
    "trace": Term(Spectral, "norm"),
    "trace_squared": Term(Spectral, "square"),
    "ridge": Term(Family, "ridge"),  # It joins the last of the other families, if there is one.
    "graph": Term(Graph, "weight"),
}
