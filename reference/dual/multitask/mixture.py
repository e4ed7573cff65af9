"""The loss of stage 2 of weighted multi-task learning (Hamaguchi et al., §5.2 and §7.1)."""

from dataclasses import dataclass

import numpy as np

from reference.dual.multitask.losses import (
    Expansion,
    Loss,
    inner,
    log_softmax,
    softmax_change,
    total,
)
from reference.problems.checks import Bools, Floats, Ints, Matrix


@dataclass(frozen=True)
class Mixture(Loss):
    """-Σ_i s_i ln Σ_l p(l, y_i | x_i), which is not convex.

    The columns of Z are the nodes of a tree: the gates, and below each task its expert's classes.
    So a leaf is a pair (l, k), and p(l, k | x) is a softmax of the scores summed along each path.
    If the gates are nested, the scores of each set of siblings are first normalised.
    """

    y: Bools  # The leaves of each row's class.
    s: Floats
    paths: Matrix  # The nodes on the way to each leaf.
    siblings: list[Ints]  # The sets that are normalised,
    members: Matrix  # and the same as a matrix, with a row for each.

    def expand(self, Z: Floats) -> Expansion:
        Z, g = Z.copy(), np.zeros(Z.shape)  # g is a node's probability among its siblings.
        for nodes in self.siblings:
            Z[:, nodes] = log_softmax(Z[:, nodes])
            g[:, nodes] = np.exp(Z[:, nodes])
        log_prior = log_softmax(Z @ self.paths.T)
        log_both = np.where(self.y, log_prior, -np.inf)
        log_posterior = log_softmax(log_both)
        prior, posterior = np.exp(log_prior), np.exp(log_posterior)
        # Where p(y | x) is near 1, its logarithm is accurate only by way of 1 - p(y | x).
        miss = total(prior * ~self.y)
        direct = (log_both.max(axis=1) - log_posterior.max(axis=1))[:, None]
        log_likelihood = np.where(miss < 1 / 2, np.log1p(-np.minimum(miss, 1 / 2)), direct)
        by_node = np.where(self.y, -posterior * miss, prior) @ self.paths  # Prior less posterior.
        by_parent = self._over_siblings(by_node)

        def curvature(E: Floats) -> Floats:
            E = E - self._over_siblings(g * E)
            U = E @ self.paths.T
            change = (softmax_change(prior, U) - softmax_change(posterior, U)) @ self.paths
            return self.s * (change - g * (self._over_siblings(change) + by_parent * E))

        def variance(p: Floats) -> Floats:
            """Return the variance, over the leaves, of their derivative by each node's score."""
            below = p @ self.paths
            parent = self._over_siblings(below)
            return below * (1 - g) ** 2 + (parent - below) * g**2 - (below - g * parent) ** 2

        def diagonal() -> Floats:
            return self.s * (variance(prior) - variance(posterior) - by_parent * g * (1 - g))

        G = self.s * (by_node - g * by_parent)
        return Expansion(-inner(self.s, log_likelihood), G, curvature, diagonal)

    def _over_siblings(self, A: Floats) -> Floats:
        """Return for each node the sum of A over its set of siblings."""
        return A @ self.members.T @ self.members
