"""The losses in cvxpy. Each takes targets Y and scores Z as (n, K), and gives a value a row."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from reference.problems.checks import Floats


def squared(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """(y - z)² (Hamaguchi et al., §3.4)."""
    return cp.square(Y - Z)


def huber(Y: Floats, Z: cp.Expression, delta: float) -> cp.Expression:
    """r² up to |r| = δ, and then 2δ|r| - δ², for r = y - z."""
    return cp.huber(Y - Z, delta)


def logistic(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """ln(1 + exp(-yz)) (§2.2)."""
    return cp.logistic(-cp.multiply(Y, Z))


def hinge(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """max(0, 1 - yz) (§2.2, where y is missing)."""
    return cp.pos(1 - cp.multiply(Y, Z))


def squared_hinge(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """max(0, 1 - yz)²."""
    return cp.square(hinge(Y, Z))


def poisson(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """exp(z) - yz + y ln y - y, written in z - ln y so that large counts cancel less."""
    size = np.where(Y > 0, Y, 1)
    excess = Z - np.log(size)
    return cp.multiply(size, cp.exp(excess)) - cp.multiply(Y, excess) - Y


def multinomial(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """-Σ_k y_k ln softmax(z)_k (§2.1), for rows of Y that sum to 1."""
    return cp.log_sum_exp(Z, axis=1) - cp.sum(cp.multiply(Y, Z), axis=1)


LOSSES: dict[str, Callable[..., cp.Expression]] = {
    "squared": squared,
    "huber": huber,
    "logistic": logistic,
    "hinge": hinge,
    "squared_hinge": squared_hinge,
    "poisson": poisson,
    "multinomial": multinomial,
}
