"""From the likelihoods and priors of §2 and §3.4 to the objective."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Equal,
    Steps,
    array,
    check,
)
from proofs.algebra import cleared, log
from proofs.multitask.losses import on_row
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask import losses
from reference.certificate.multitask.penalties import Family


@check(calls=[losses.Logistic.value])
def logistic_loss() -> Steps:
    """A two-class softmax gives the logistic loss."""
    plus, minus = sympy.symbols("plus minus", positive=True)  # The exponentials of the scores.
    for y, own in (1, plus), (-1, minus):
        yield Equal(
            r"-\ln p(y \mid x) = \ln(1 + e^{-yz})",
            -log(own / (plus + minus)),
            on_row(losses.Logistic.value, y, log(plus / minus)),
            by=cleared,
        )


@check(calls=[Family.at])
def ridge() -> Steps:
    """A Gaussian prior gives the ridge penalty."""
    w, lam = array("w", 3), sympy.Symbol("lambda", positive=True)
    total = sum(surprise(entry, 1 / (2 * lam)) for entry in w)
    yield Equal(r"\lambda \lVert W \rVert_F^2", total, spectral_sum(0, 0, lam).at(w))


def surprise(x: Any, variance: Any) -> Any:
    """Return -ln N(x | 0, variance) of §1.4, less its value at x = 0."""
    density = sympy.exp(-(x**2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)
    return -sympy.expand_log(sympy.log(density / density.subs(x, 0)))


@check(calls=[losses.Squared.value])
def mtrl_weights() -> Steps:
    """The weights of MTRL come from two variances."""
    y, z, w, r, trace, e1, e2 = sympy.symbols("y z w r trace e1 e2", positive=True)
    posterior = surprise(r, e1).subs(r, y - z) + surprise(w, e2) + trace / 2
    yield Equal(
        r"""2\epsilon_1 \left[\sum_i \frac{(y_i - z_i)^2}{2\epsilon_1}
        + \frac{\lVert W \rVert_F^2}{2\epsilon_2} + \frac{q}{2}\right] = \sum_i (y_i - z_i)^2
        + \epsilon_1 \left(\frac{\lVert W \rVert_F^2}{\epsilon_2} + q\right)""",
        2 * e1 * posterior,
        losses.Squared.value(np.array([[y]]), np.array([[z]]))[0] + e1 * (w**2 / e2 + trace),
    )
