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

    def bound(self, offset: float, M: Floats) -> float:
        """Return `dual_value` for the matrix M."""
        return self.dual_value(offset, singular_values(M))

    def shrunk(self, Y: Floats, rho: float) -> Floats:
        """Return the V that minimises R(V) + ρ‖V - Y‖²/2, by a Gram matrix: fast, but not exact."""
        if len(Y) < Y.shape[1]:
            return self.shrunk(Y.T, rho).T
        squares, Q = np.linalg.eigh(-Y.T @ Y)
        s = np.sqrt(np.maximum(-squares, np.finfo(float).tiny))
        return Y @ ((Q * (self.shrink(rho * s, rho) / s)) @ Q.T)

    def stiffness(self, length: float) -> float:
        """Return R's slope per unit of ‖W‖, for a W of this length."""
        return self.beta / length + 2 * self.alpha + 2 * self.gamma


def singular_values(M: Floats) -> Floats:
    """Return the singular values of M from its smaller Gram matrix: the large ones are accurate."""
    gram = M @ M.T if len(M) <= M.shape[1] else M.T @ M
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram)[::-1], 0))


class Barrier:
    """R with its kinks rounded off, and its derivatives, at one W.

    It is the least, over t > σ, of α(Σt)² + βΣt + γ‖σ‖² - μ Σ ln(t² - σ²). With the slope
    c = β + 2αΣt and ν = μ / c, that is at t = ν + √(ν² + σ²), where t² - σ² = 2νt.
    """

    def __init__(self, penalty: Penalty, W: Floats, mu: float) -> None:
        self.penalty, self.W, self.mu = penalty, W, mu
        self.value, self.gradient = penalty.gamma * np.vdot(W, W), 2 * penalty.gamma * W
        self.has_kinks = bool(penalty.alpha or penalty.beta)
        if self.has_kinks:
            self.U, self.sigma, self.Vt = np.linalg.svd(W)
            self.c, k = self._slope(), len(self.sigma)
            nu = mu / self.c
            t = nu + np.hypot(nu, self.sigma)
            self.value += (penalty.alpha * t.sum() + penalty.beta) * t.sum()
            self.value -= mu * (np.log(2 * nu) + np.log(t)).sum()
            self.gradient += (self.U[:, :k] * (self.c * self.sigma / t)) @ self.Vt[:k]

    def root(self) -> Floats:
        """Return a stack of matrices S_j in the shape of W. The Hessian is Σ_j S_j ⊗ S_j.

        Its eigenvectors are u_i v_jᵀ ± u_j v_iᵀ, but for one more term that α adds through c.
        """
        (m, d), ridge = self.W.shape, 2 * self.penalty.gamma
        if not self.has_kinks:
            return np.sqrt(ridge) * np.eye(m * d).reshape(-1, m, d)
        k, nu, alpha = len(self.sigma), self.mu / self.c, self.penalty.alpha
        sigma = np.concatenate([self.sigma, np.zeros(max(m, d) - k)])
        r = np.hypot(nu, sigma)
        t, excess = nu + r, nu + nu * (nu / (r + sigma))  # The excess is t - σ.
        plus = np.outer(t[:m], t[:d]) + np.outer(sigma[:m], sigma[:d])
        minus = np.outer(excess[:m], t[:d]) + np.outer(sigma[:m], excess[:d])
        curvatures = ridge + 2 * self.mu / np.where(np.tri(m, d, dtype=bool), plus, minus)

        S = self.U.T[:, None, :, None] * self.Vt[None, :, None, :]
        i, j = np.tril_indices(k, -1)
        S[i, j], S[j, i] = (S[i, j] + S[j, i]) / np.sqrt(2), (S[i, j] - S[j, i]) / np.sqrt(2)
        S *= np.sqrt(curvatures)[:, :, None, None]
        coupling = 2 * alpha / (1 + 2 * alpha * nu / self.c * (t / r)[:k].sum())
        through_c = np.sqrt(coupling) * (self.U[:, :k] * (sigma / r)[:k]) @ self.Vt[:k]
        return np.concatenate([S.reshape(-1, m, d), through_c[None]])

    def truncated(self, W: Floats) -> Floats:
        """Return W without those singular values that are of the order of ν, as a 0 becomes."""
        if not self.has_kinks:
            return W
        U, sigma, Vt = np.linalg.svd(W, full_matrices=False)
        kept = sigma > 1000 * self.mu / self.c
        return W if kept.all() else (U * sigma * kept) @ Vt

    def _slope(self) -> float:
        """Solve c = β + 2αΣt. From below, Newton's method rises straight to the root."""
        alpha, beta, sigma = self.penalty.alpha, self.penalty.beta, self.sigma
        c = max(beta + 2 * alpha * sigma.sum(), 2 * np.sqrt(alpha * self.mu * len(sigma)))
        while True:
            nu = self.mu / c
            r = np.hypot(nu, sigma)
            excess = beta + 2 * alpha * (nu + r).sum() - c
            rise = excess / (1 + 2 * alpha * nu / c * (1 + nu / r).sum())
            c += rise
            if not rise > 1e-9 * c:  # The error left is about the square of this.
                return c
