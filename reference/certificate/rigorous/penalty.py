"""The penalty R(W) = α‖W‖_*² + β‖W‖_* + γ‖W‖_F², and upper bounds on its conjugate."""

from collections.abc import Callable

import numpy as np
from flint import arb, fmpq

from reference.certificate.multitask.penalty import Penalty, quadratic_conjugate
from reference.certificate.rigorous import rounding
from reference.certificate.rigorous.balls import Balls, positive_part, sum_of_squares, total
from reference.certificate.rigorous.spectrum import singular_values


def is_spectral(penalty: Penalty) -> bool:
    """Return whether the penalty needs singular values."""
    return bool(penalty.trace_squared or penalty.trace)


def value(penalty: Penalty, W: Balls) -> arb:
    """Enclose R(W)."""
    alpha, beta, gamma = map(arb, penalty)
    nuclear = total(singular_values(W)) if is_spectral(penalty) else arb(0)
    return (alpha * nuclear + beta) * nuclear + gamma * sum_of_squares(W)


def dual_value(penalty: Penalty, M: Balls, loss_conjugate: Callable[[fmpq], arb]) -> arb:
    """Return a ball below -loss_conjugate(θ) - R*(-θM), for the better of two θ in [0, 1].

    θ = 1 is the dual point itself. A θ that is certainly at most β/‖M‖₂ makes R* zero.
    """
    if not is_spectral(penalty):
        return -loss_conjugate(fmpq(1)) - sum_of_squares(M) / (4 * arb(penalty.ridge))
    # R* rises with each singular value, so it is enough to know their upper ends.
    m = np.array(sorted((sigma.upper() for sigma in singular_values(M)), reverse=True))
    beta = arb(penalty.trace)
    if m[0] <= beta:
        return -loss_conjugate(fmpq(1))
    values = []
    if penalty.trace_squared or penalty.ridge:
        values.append(-loss_conjugate(fmpq(1)) - _conjugate(penalty, positive_part(m - beta)))
    if penalty.trace:
        theta = max(0.0, rounding.down(beta / m[0]))
        values.append(-loss_conjugate(fmpq(*theta.as_integer_ratio())))
    return max(values, key=rounding.down)


def _conjugate(penalty: Penalty, u: Balls) -> arb:
    """Enclose a value of at least R*(M), from u_k >= (σ_k(M) - β)₊ in falling order."""
    alpha, _, gamma = map(arb, penalty)
    if not penalty.ridge:
        return quadratic_conjugate(u[:1], alpha)
    if not penalty.trace_squared:
        return quadratic_conjugate(u, gamma)
    # Every τ gives an upper bound, so the best one need not be found rigorously.
    levels = [(partial / (k + gamma / alpha)).mid() for k, partial in enumerate(np.cumsum(u), 1)]
    tau = np.array([max(levels)])
    return quadratic_conjugate(tau, alpha) + quadratic_conjugate(positive_part(u - tau), gamma)
