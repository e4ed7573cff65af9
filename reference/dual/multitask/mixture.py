"""The loss of stage 2 of weighted multi-task learning (Hamaguchi et al., §5.2)."""

from dataclasses import dataclass

import numpy as np

from reference.dual.multitask.losses import Expansion, Loss, log_softmax, softmax_change, total
from reference.problems.checks import Floats


@dataclass(frozen=True)
class Mixture(Loss):
    """-Σ_i ln Σ_l p(l | x_i) p(y_i | x_i, l), which is not convex.

    A row of Z holds T gate scores, then K scores for each expert. `y` is (n, 1, K), of 0 and 1.
    """

    y: Floats
    joint: bool

    def expand(self, Z: Floats) -> Expansion:
        log_p, log_prior, log_both = self._logarithms(Z)
        log_posterior = log_softmax(log_both)
        p, prior, posterior = np.exp(log_p), np.exp(log_prior), np.exp(log_posterior)
        error = np.where(self.y == 1, np.expm1(log_p), p)
        # Where p(y | x) is near 1, its logarithm is accurate only by way of 1 - p(y | x).
        miss = -total(prior * total(self.y * error)[:, :, 0])[:, 0]
        direct = total(posterior * (log_both - log_posterior))[:, 0]
        value = -np.where(miss < 1 / 2, np.log1p(-np.minimum(miss, 1 / 2)), direct).sum()

        def curvature(E: Floats) -> Floats:
            d_gate, d_experts = self._split(E)
            if self.joint:
                d_gate = d_gate + total(p * d_experts)[:, :, 0]
            d_p = softmax_change(p, d_experts)
            d_posterior = softmax_change(posterior, d_gate - total(error * d_experts)[:, :, 0])
            by_gate = softmax_change(prior, d_gate) - d_posterior
            by_experts = d_posterior[:, :, None] * error + posterior[:, :, None] * d_p
            if self.joint:
                by_experts += by_gate[:, :, None] * p + (prior - posterior)[:, :, None] * d_p
            return _join(by_gate, by_experts)

        by_experts = posterior[:, :, None] * error
        if self.joint:
            by_experts += (prior - posterior)[:, :, None] * p
        G = _join(prior - posterior, by_experts)
        return Expansion(value, G, curvature, value - np.vdot(G, Z))

    def diagonal(self, Z: Floats) -> Floats:
        log_p, log_prior, log_both = self._logarithms(Z)
        p, prior, posterior = np.exp(log_p), np.exp(log_prior), np.exp(log_softmax(log_both))
        a, h = prior[:, :, None], posterior[:, :, None]
        if self.joint:
            by_experts = a * p * (1 - a * p) - h * (1 - h) * self.y
        else:
            by_experts = h * p * (1 - p) - h * (1 - h) * (p - self.y) ** 2
        return _join(prior * (1 - prior) - posterior * (1 - posterior), by_experts)

    def _logarithms(self, Z: Floats) -> tuple[Floats, Floats, Floats]:
        """Return ln p(k | x, l), ln p(l | x) and ln p(y, l | x)."""
        gate, experts = self._split(Z)
        log_p = log_softmax(experts)
        if self.joint:
            gate = gate + (experts - log_p)[:, :, 0]  # ln C_l
        log_prior = log_softmax(gate)
        return log_p, log_prior, log_prior + total(self.y * log_p)[:, :, 0]

    def _split(self, Z: Floats) -> tuple[Floats, Floats]:
        K = self.y.shape[2]
        T = Z.shape[1] // (K + 1)
        return Z[:, :T], Z[:, T:].reshape(len(Z), T, K)


def _join(gate: Floats, experts: Floats) -> Floats:
    return np.hstack([gate, experts.reshape(len(gate), -1)])
