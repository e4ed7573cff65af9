"""The objective of wMTL's stage 2 and its gradient, in NumPy (Hamaguchi et al., §5)."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from reference.primal import penalties
from reference.primal.penalties import Penalty
from reference.primal.weighted import PENALTIES
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats

# Whether the gate p(l | x) has the factor C_l.
GATE_HAS_C = {"nested": False, "joint": True}


class Point(NamedTuple):
    """W, with E(W), the posterior p(l | x_i, y_i) as (n, T), and the stationarity of W."""

    W: Floats
    objective: float
    posterior: Floats
    stationarity: float


def penalty_of(problem: WeightedMultiTaskProblem) -> Penalty:
    """Return R."""
    return PENALTIES[problem.penalty](problem.lam)


def mixture_loss(Y: Floats, Z: Floats, normalizer: str) -> tuple[float, Floats, Floats]:
    """Return f = -Σ_i ln Σ_l p(l | x_i) p(y_i | x_i, l), the posterior over tasks, and ∂f/∂Z.

    Y is (n, K), of 0 and 1. The scores Z = XW are (n, T + T·K).
    """
    n, K = Y.shape
    T = Z.shape[1] // (1 + K)
    Y, gate, experts = Y[:, None, :], Z[:, :T], Z[:, T:].reshape(n, T, K)
    if GATE_HAS_C[normalizer]:
        gate = gate + logsumexp(experts, axis=2)  # ln C_l
    log_terms = log_softmax(gate, axis=1) + (log_softmax(experts, axis=2) * Y).sum(axis=2)
    f, posterior = -logsumexp(log_terms, axis=1).sum(), softmax(log_terms, axis=1)

    # Under "joint" the gate depends on the experts, by C_l.
    by_gate = softmax(gate, axis=1) - posterior
    by_experts = posterior[:, :, None] * (softmax(experts, axis=2) - Y)
    if GATE_HAS_C[normalizer]:
        by_experts += by_gate[:, :, None] * softmax(experts, axis=2)
    return f, posterior, np.hstack([by_gate, by_experts.reshape(n, T * K)])


def evaluate(problem: WeightedMultiTaskProblem, W: Floats) -> Point:
    """Evaluate §5.2's E = f + R at W."""
    Y = problem.class_index[:, None] == np.arange(problem.n_classes)
    f, posterior, G = mixture_loss(Y, problem.X @ W, problem.normalizer)
    penalty = penalty_of(problem)
    E = f + penalties.value(penalty, W)
    slack = penalties.fenchel_slack(penalty, W, -(problem.X.T @ G))
    return Point(W, float(E), posterior, float(max(slack, 0) / E))
