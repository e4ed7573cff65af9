"""Weighted multi-task learning (Hamaguchi et al., §5): a sum of softmax losses, and a penalty.

`parent` numbers the parent of each of the N nodes, with the T leaves first (§7.1). W has a column
for each node, which is its gate, and then K for each leaf, which are its expert.
"""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.primal import penalties
from reference.primal.linear import MAX_SCORES, Linear, require_within
from reference.primal.losses import multinomial
from reference.primal.parts import Paper, Term, total
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints


class Softmax(NamedTuple):
    """A factor of p(a, y | x): an entry of the softmax of xᵀW·`logits`, or else 1.

    `logits` is (N + T·K, k). `outcomes` is (N, K, k), with a 1 at [a, y] for that entry.
    """

    logits: Ints
    outcomes: Ints

    def counts(self, r: Floats, Y: Floats) -> Floats:
        """Return the weight of each row at each entry, if it has r at the first nodes."""
        return np.einsum("ia,iy,ayk->ik", r, Y, self.outcomes[: r.shape[1]])


def nested(parent: Ints, K: int) -> list[Softmax]:
    """Return §5.1's product of softmaxes: a gate over each node's children, and the experts."""
    N, T, below = len(parent), n_leaves(parent), descent(parent)
    column, outcome = np.eye(N + T * K, dtype=int), np.eye(N * K, dtype=int).reshape(N, K, -1)
    families = [np.flatnonzero(parent == node) for node in np.unique(parent)]
    gates = [Softmax(column[:, c], below[:, None, c].repeat(K, axis=1)) for c in families]
    experts = np.arange(T * K).reshape(T, K)
    return gates + [Softmax(column[:, N + own], outcome[:, :, own]) for own in experts]


def joint(parent: Ints, K: int) -> list[Softmax]:
    """Return exp⟨x, Σ_a w_a + w_(y,l)⟩ / C, over the a on the path to l, with §5.1's single C."""
    N, T = len(parent), n_leaves(parent)
    paths = np.repeat(descent(parent)[:T], K, axis=0)
    logits = np.vstack([paths.T, np.eye(T * K, dtype=int)])
    return [Softmax(logits, np.eye(N * K, T * K, dtype=int).reshape(N, K, -1))]


NORMALIZERS = {"nested": nested, "joint": joint}


def program(problem: WeightedMultiTaskProblem, form: str, reduced: bool, r: Any = None) -> Paper:
    """Return -Σ_i Σ_a r_ia ln p(a, y_i | x_i) + R(W).

    In stage 1, p is nested, and r shares each row's weight among its nodes. A step of stage 2
    gives its own r, on the leaves.
    """
    Y, member = np.eye(problem.n_classes)[problem.class_index], problem.membership
    factors = nested if r is None else NORMALIZERS[problem.normalizer]
    gates = int(member[problem.row_weights > 0].any(axis=1).sum()) * problem.n_nodes
    require_within((gates, MAX_SCORES, "scores of gates"))
    if r is None:
        r = problem.row_weights[:, None] * member / member.sum(axis=1, keepdims=True).clip(1)
    softmaxes = [(s.logits, s.counts(r, Y)) for s in factors(problem.parent_index, Y.shape[1])]
    counted: Any = sum(np.outer(n.any(axis=1), S.any(axis=1)) for S, n in softmaxes) > 0
    tied = max(S.any(axis=1).sum() for S, _ in softmaxes)
    linear = Linear(problem, problem.n_columns, counted, reduced, tied)

    cost = total(cross_entropy(n, linear.scores, S) for S, n in softmaxes if n.any())
    loss = Term("-sum_i sum_l r_il (ln p(l | x_i) + ln p(y_i | x_i, l))", cost)
    named = {"U": linear.W, "y": sum(n @ S.T for S, n in softmaxes)}
    return Paper(linear, loss, penalties.terms(problem, linear.W, form), named)


def cross_entropy(counts: Floats, Z: cp.Expression, logits: Ints) -> cp.Expression:
    """Return -Σ_i Σ_k counts[i, k] ln softmax(Z[i]·logits)_k."""
    i, weights = np.flatnonzero(counts.any(axis=1)), counts.sum(axis=1)
    return weights[i] @ multinomial(counts[i] / weights[i, None], Z[i] @ sp.csr_array(logits))


def descent(parent: Ints) -> Ints:
    """Return the (N, N) matrix with a 1 at [a, c] if a is c, or lies below it."""
    step = parent[:, None] == np.arange(len(parent))
    return np.linalg.inv(np.eye(len(parent)) - step).round().astype(int)  # I + step + step² + ...


def n_leaves(parent: Ints) -> int:
    """Return T."""
    return len(np.setdiff1d(np.arange(len(parent)), parent))
