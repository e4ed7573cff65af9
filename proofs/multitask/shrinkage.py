"""The conjugate of the penalty, and the shrinkage of singular values."""

from itertools import product
from typing import Any

import numpy as np
import sympy

from proofs import Equal, Greater, Steps, array, check, symbolic
from proofs.algebra import neighbours, squares
from proofs.multitask import paper
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask import penalties as certificate

M = np.array([sympy.Integer(m) for m in (9, 7, 3, 1)])  # Singular values.
WEIGHTS = [sympy.Rational(1, 10), sympy.Integer(1), sympy.Integer(12)]  # They give every rank.


@check(calls=[certificate.Family.at, certificate.quadratic_conjugate])
def any_threshold() -> Steps:
    """Every threshold bounds the conjugate of the penalty. The difference is a sum of squares."""
    alpha, beta, gamma, tau = sympy.symbols("alpha beta gamma tau", positive=True)
    sigma, excess = array("sigma", 3), array("excess", 3)
    gain = (beta + tau + excess) @ sigma - spectral_sum(alpha, beta, gamma).at(sigma)
    bound = certificate.quadratic_conjugate(np.array([tau]), alpha)
    bound += certificate.quadratic_conjugate(excess, gamma)
    yield Equal(
        r"\langle M, W \rangle - R(W) \le \frac{\tau^2}{4\alpha} + \sum_k",
        bound - gain,
        alpha * (sigma.sum() - tau / (2 * alpha)) ** 2
        + gamma * squares(sigma - excess / (2 * gamma)),
    )


@check(calls=[certificate.best_level])
def level() -> Steps:
    """The best threshold has a closed form."""
    for alpha, gamma in product(WEIGHTS, repeat=2):
        [tau] = certificate.best_level(M, alpha, gamma)
        yield Equal(
            r"\sum_j (u_j - \tau)_+ = \frac{\gamma}{\alpha}\,\tau",
            np.maximum(M - tau, 0).sum(),
            gamma / alpha * tau,
        )


@check(calls=[certificate.Family.conjugate, certificate.best_level])
def conjugate() -> Steps:
    """The conjugate of the penalty."""
    cases = [(a, b, c) for a, b, c in product([0, *WEIGHTS], (0, 2, 10), [0, *WEIGHTS]) if a or c]
    yield Equal(
        "R^*(M)",
        [symbolic(certificate.Family.conjugate)(spectral_sum(*weights), M) for weights in cases],
        [paper.penalty_conjugate(M, *weights) for weights in cases],
    )


@check(calls=[certificate.Family.conjugate, certificate.Family.at])
def ridge_alone() -> Steps:
    """Ridge alone needs no decomposition."""
    m, w, gamma = sympy.symbols("m w gamma", positive=True)
    R = spectral_sum(0, 0, gamma)
    yield Equal(
        r"\lVert M \rVert_F \lVert W \rVert_F",
        R.at(np.array([w])) + R.conjugate(np.array([m])) - gamma * (w - m / (2 * gamma)) ** 2,
        m * w,
    )


@check(calls=[certificate.Family.at, certificate.best_level])
def proximal() -> Steps:
    """The proximal step shrinks singular values."""
    alpha, beta, gamma, rho = map(sympy.Integer, (1, 3, 2, 5))
    [tau] = certificate.best_level(rho * M - beta, alpha, gamma + rho / 2)
    sigma = np.maximum(rho * M - beta - tau, 0) / (rho + 2 * gamma)
    yield Equal(r"\tau = 2\alpha S", tau, 2 * alpha * sigma.sum())

    def cost(v: Any) -> Any:
        return spectral_sum(alpha, beta, gamma).at(abs(v)) + rho / 2 * squares(v - M)

    others = [cost(v) for v in neighbours(sigma)]
    tex = r"R(V) + \tfrac{\rho}{2} \lVert V - Y \rVert_F^2"
    yield Greater(tex, others, [cost(sigma)] * len(others))
