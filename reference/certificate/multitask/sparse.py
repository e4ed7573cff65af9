"""The penalty R(W) = μ Σ_j ‖W[j, :]‖₂ + ν Σ_jc |W[j, c]| + γ‖W‖_F², and its conjugate.

These are the ℓ2,1 norm of Hamaguchi et al., §3.3, and the ℓ1 norm of §2.2. Both R and R* add up
over the rows, and rise with the size of each entry.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from reference.certificate.multitask.penalty import quadratic_conjugate
from reference.certificate.multitask.rounding import ALLOWANCE, UNIT
from reference.problems.checks import Floats


def lengths(A: Floats) -> Floats:
    """Return the 2-norm of each row. No square is formed, so none underflows."""
    return np.hypot.reduce(A, axis=1)


def beyond(sizes: Any, level: Any) -> Any:
    """Return by how much each size exceeds a level, or 0."""
    return np.maximum(sizes - level, 0)


def sparse_value(W: Any, mu: Any, nu: Any, gamma: Any) -> Any:
    """Return R(W)."""
    return (mu * lengths(W)).sum() + (nu * abs(W) + gamma * W * W).sum()


def sparse_conjugate(m: Any, mu: Any, nu: Any, gamma: Any) -> Any:
    """Return R*(M) from m = |M|, for γ > 0."""
    return quadratic_conjugate(beyond(lengths(beyond(m, nu)), mu), gamma)


def best_weights(M: Any, mu: Any, nu: Any, gamma: Any) -> Any:
    """Return the W that maximises ⟨M, W⟩ - R(W), for γ > 0. Entries shrink, and then rows."""
    u = beyond(abs(M), nu)
    length = lengths(u)[:, None]
    kept = beyond(length, mu) / np.where(length > 0, length, 1)
    return np.where(M < 0, -u, u) * kept / (2 * gamma)


def feasible_scale(largest: Any, length: Any, mu: Any, nu: Any) -> Any:
    """Return a θ with ‖(θm - ν)₊‖ ≤ μ, for a row m ≥ 0 that has ‖(m - ν)₊‖ = `length` > μ.

    That norm is convex in θ, and is 0 until the `largest` entry reaches ν. So it lies below its
    chord, and equals it if μ or ν is 0.
    """
    start = nu / largest
    return start + (1 - start) * (mu / length)


class SparsePenalty(NamedTuple):
    """The weights μ, ν and γ. None is negative, and μ or ν is positive."""

    l21: float = 0.0
    l1: float = 0.0
    ridge: float = 0.0

    def value(self, W: Floats) -> float:
        """Return R(W)."""
        return float(sparse_value(W, *self))

    def upper_bound(self, W: Floats) -> float:
        """Return R(W), allowing for the rounding of its rows' lengths."""
        return self.value(W) * (1 + _slack(W))

    def shrunk(self, Y: Floats, rho: Floats) -> Floats:
        """Return the U that minimises R(U) + ρ‖U - Y‖²/2, with a column of one ρ for each row."""
        return best_weights(rho * Y, self.l21, self.l1, self.ridge + rho / 2)

    def dual_value(
        self, M: Floats, loss_conjugate: Callable[[float], float], error: Floats
    ) -> tuple[float, float]:
        """Return a lower bound despite an `error` in each entry of M, and what that has cost."""
        loss_conjugate, raised = cache(loss_conjugate), 1 + _slack(M)
        lower = self._best_multiple((abs(M) + error) * raised, loss_conjugate)
        return lower, self._best_multiple(abs(M) * raised, loss_conjugate) - lower

    def _best_multiple(self, m: Floats, loss_conjugate: Callable[[float], float]) -> float:
        """Return the best of -loss_conjugate(θ) - R*(θm) at up to three scales θ in [0, 1].

        They are 1, one at which R* is 0, as it must be without a ridge, and 0.
        """
        mu, nu, gamma = self
        if not np.isfinite(m).all():
            return 0.0
        length = lengths(beyond(m, nu))
        outside, values = length > mu, []
        if gamma:
            values.append(-loss_conjugate(1.0) - sparse_conjugate(m, *self))
        theta = feasible_scale(m[outside].max(axis=1), length[outside], mu, nu).min(initial=1)
        values.append(-loss_conjugate(theta))
        return max([0.0, *filter(np.isfinite, values)])


def _slack(A: Floats) -> float:
    """Return a share that covers the rounding of a row's length, and a few operations more."""
    return ALLOWANCE / 2 + 2 * UNIT * A.shape[1]
