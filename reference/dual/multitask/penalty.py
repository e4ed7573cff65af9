"""The penalty R(W) = α‖W‖_*² + β‖W‖_* + γ‖W‖_F², which depends on W's singular values alone."""

from dataclasses import dataclass

import numpy as np

from reference.problems.checks import Floats


@dataclass(frozen=True)
class Penalty:
    """α, β and γ. Singular values are always in descending order."""

    alpha: float
    beta: float
    gamma: float

    def value(self, sigma: Floats) -> float:
        """Return R at a matrix with singular values `sigma`."""
        return self.alpha * sigma.sum() ** 2 + self.beta * sigma.sum() + self.gamma * sigma @ sigma

    def at(self, W: Floats) -> float:
        """Return R(W)."""
        return self.value(np.linalg.svd(W.T, compute_uv=False).astype(float))

    def shrink(self, m: Floats, rho: float) -> Floats:
        """Return the v >= 0 that maximises ⟨m, v⟩ - R(v) - ρ‖v‖²/2.

        It is (m - β - 2αΣv)₊ / (ρ + 2γ). Each guess k at the number of non-zero entries gives a
        value for Σv, and the greatest of these is the true one.
        """
        k = np.arange(1, len(m) + 1)
        total = (np.cumsum(m - self.beta) / (rho + 2 * self.gamma + 2 * self.alpha * k)).max()
        v = np.maximum(m - self.beta - 2 * self.alpha * max(total, 0), 0)
        # The subtraction cancels if α is far above ρ, but `total` stays accurate.
        return v * (total / v.sum()) if v.any() else v

    def conjugate(self, m: Floats) -> float:
        """Return R*(M) = max ⟨M, V⟩ - R(V), for a matrix M with singular values `m`."""
        if m[0] <= self.beta:
            return 0
        if not self.gamma:
            return (m[0] - self.beta) ** 2 / (4 * self.alpha) if self.alpha else np.inf
        v = self.shrink(m, 0)
        return (m * v).sum() - self.value(v)

    def dual_value(self, offset: float, m: Floats) -> float:
        """Return a lower bound from a G with -L*(G) = `offset`, whose M has singular values `m`.

        G may also be scaled down until R* is 0. As -L* is concave, and 0 at 0, that scales
        `offset` down by no more.
        """
        inside = self.beta / m[0] if m[0] > self.beta else 1
        return max(offset - self.conjugate(m), inside * offset)


def singular_values(M: Floats) -> Floats:
    """Return the singular values of M from its smaller Gram matrix: the large ones are accurate."""
    gram = M @ M.T if len(M) <= M.shape[1] else M.T @ M
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram)[::-1], 0))
