"""Weights that all tasks share, and the term that they add to the dual."""

from unittest import mock

import sympy

from proofs import Equal, Steps, array, check
from proofs.algebra import squares
from reference.certificate.multitask import conjugate as shipped
from reference.certificate.rounding import Enclosure


@check(calls=[shipped.shared_conjugate])
def allowance() -> Steps:
    """The certificate's term allows for errors in the dual matrix."""
    found, error = array("M", 2, 3, 1), array("error", 2, 3, 1, positive=True)
    kappa, u = sympy.symbols("kappa u", positive=True)
    with mock.patch.object(shipped, "UNIT", u):
        bound, _ = shipped.shared_conjugate(Enclosure(found, error), kappa)
    size = abs(found.sum(axis=1)) + (error + (3 + 1) * u * abs(found)).sum(axis=1)
    yield Equal(
        r"\Big\lvert \sum_t \hat M_t \Big\rvert + \sum_t \big( \text{error}_t + (T + 1)\,u\,",
        bound,
        squares(size) / (4 * kappa),
    )
