"""The losses in cvxpy. Each takes targets Y and scores Z as (n, K), and gives a value a row."""

import cvxpy as cp

from reference.problems.checks import Floats


def squared(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """Return (y - z)² (Hamaguchi et al., §3.4)."""
    return cp.square(Y - Z)[:, 0]


def logistic(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """Return ln(1 + exp(-yz)) (§2.2)."""
    return cp.logistic(-cp.multiply(Y, Z))[:, 0]


def hinge(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """Return max(0, 1 - yz) (§2.2, where y is missing)."""
    return cp.pos(1 - cp.multiply(Y, Z))[:, 0]


def multinomial(Y: Floats, Z: cp.Expression) -> cp.Expression:
    """Return -Σ_k y_k ln softmax(z)_k (§2.1), for rows of Y that sum to 1."""
    return cp.log_sum_exp(Z, axis=1) - cp.sum(cp.multiply(Y, Z), axis=1)


LOSSES = {"squared": squared, "logistic": logistic, "hinge": hinge, "multinomial": multinomial}
