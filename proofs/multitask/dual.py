"""The Fenchel dual of the multi-task objective, and the certificate that it gives."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    AtLeast,
    Equal,
    Steps,
    array,
    check,
    symbolic,
)
from proofs.algebra import cleared, log
from proofs.multitask import paper
from proofs.multitask.losses import on_row
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask import losses, penalties

M = np.array([sympy.Integer(8), sympy.Integer(6)])  # Singular values.


@check(calls=[penalties.Family.at, penalties.Family.scale])
def scaling() -> Steps:
    """A dual point can be scaled down."""
    R, sigma = spectral_sum(0, sympy.Integer(2), 0), array("sigma", 2, positive=True)
    yield Equal(r"\theta = \beta / \lVert M \rVert_2", R.scale(M), 2 / M[0])
    yield AtLeast(r"R(W) \ge -\theta\,\langle M, W \rangle", R.at(sigma), R.scale(M) * M @ sigma)


@check(calls=[penalties.Family.best_multiple])
def three_scales() -> Steps:
    """The certificate takes the best of three scales. Each wins for one of these c."""
    R, theta = spectral_sum(*map(sympy.Integer, (1, 2, 0))), sympy.Rational(1, 4)
    star = paper.penalty_conjugate(M, 1, 2, 0)
    curves: list[Any] = [lambda t: t**2 - 40 * t, lambda t: 16 * t * (t - 1), lambda t: t**2 + t]
    yield Equal(
        "-c(1) - R^*(-M)",
        [symbolic(penalties.Family.best_multiple)(R, M, c) for c in curves],
        [-curves[0](1) - star, -curves[1](theta), 0],
    )


def bounds_meet(tex: str, loss: Any, y: Any, z: Any) -> Equal:
    """Return P = D for one row x = 1 of weight 3, under a penalty that makes W = z optimal."""
    g = on_row(loss.gradient, y, z)
    m, sigma = (np.array([sympy.sqrt(np.dot(v, v))]) for v in (3 * g, z))
    R = spectral_sum(0, m[0] / 2, m[0] / (4 * sigma[0]))
    lower = symbolic(penalties.Family.best_multiple)(
        R, m, lambda theta: 3 * on_row(loss.conjugate, y, theta * g)
    )
    upper = 3 * on_row(loss.value, y, z) + R.at(sigma)
    return Equal(tex, lower, upper, by=lambda difference: cleared(sympy.expand(difference)))


@check(
    calls=[
        losses.Squared.conjugate,
        losses.Hinge.conjugate,
        losses.Logistic.conjugate,
        penalties.Family.best_multiple,
    ]
)
def scalar_duality() -> Steps:
    """Every dual point bounds the optimum."""
    tex = r"\mathcal{D}(G) = -\sum_i s_i\,\ell_i^*(G_i / s_i) - R^*(-M)"
    for loss in losses.Squared(), losses.Hinge(), losses.Logistic():
        yield bounds_meet(tex, loss, 1, log(2))


@check(
    calls=[losses.Multinomial.value, losses.Multinomial.conjugate, penalties.Family.best_multiple]
)
def softmax_duality() -> Steps:
    """The same holds for softmax losses of any widths."""
    yield bounds_meet("y_i + G_i / s_i", losses.Multinomial(), [0, 1], np.array([-1, 1]) * log(2))


@check(calls=[losses.Squared.conjugate, penalties.Family.conjugate])
def example() -> Steps:
    """A worked example of MTFL."""
    sigma, m = np.array(sympy.sympify([[4, 0], [8, 6]]))
    Y, W, M = (paper.composed(values, 3, 2)[0] for values in (np.array([8, 3]), sigma, -m))
    y, z = Y.T.reshape(6, 1), W.T.reshape(6, 1)
    G, penalty = losses.Squared.gradient(y, z), spectral_sum(1, 0, 0)
    upper = losses.Squared.value(y, z).sum() + penalty.at(sigma)
    yield Equal(r"P(W) = (8 - 4)^2 + 3^2 + 4^2 = 41", upper, 41)
    yield Equal(r"M = 2(W - Y)", G.reshape(2, 3).T, M)
    yield Equal(
        r"\mathcal{D}(G) = (8 \cdot 8 + 6 \cdot 3) - \frac{8^2 + 6^2}{4} - \frac{8^2}{4} = 41",
        -losses.Squared.conjugate(y, G).sum() - penalty.conjugate(m),
        41,
    )
