"""Row weights: whole ones are copies, and both labeling duals take any."""

import sympy

from proofs import Equal, Steps, array, check
from proofs.algebra import squares
from proofs.labeling.dual import Pairs
from proofs.labeling.ridge import regression
from reference.certificate import fridge
from reference.certificate.labeling import formulas


@check(calls=[formulas.primal_value, formulas.dual_value])
def box() -> Steps:
    """A weight stretches the box of MML's multipliers."""
    p, c = Pairs(), array("c", 3)
    P = formulas.primal_value(squares(p.W), c @ p.xi, p.C)
    D = formulas.dual_value(p.alpha.sum(), squares(p.V))
    yield Equal(r"P - D = \tfrac{1}{2} \lVert W - V \rVert^2 + \sum_p", P - D, p.gap(p.C * c))


@check(calls=[fridge.primal_value, fridge.dual_terms])
def ridge_bound() -> Steps:
    """The weighted lower bound of ridge regression. The difference is a sum of squares."""
    X, Phi, U, ridge = regression()
    Theta, c, t = array("theta", 3, 2), array("c", 3, 1), sympy.Symbol("t")
    a, b = fridge.dual_terms(Phi, Theta, X.T @ Theta, ridge, c)
    yield Equal(
        r"J(U) \ge 2at - bt^2",
        fridge.primal_value(Phi - X @ U, U, ridge, c) - (2 * a * t - b * t**2),
        (c * (Phi - X @ U - t * Theta / c) ** 2).sum()
        + ridge * squares(U - t * X.T @ Theta / ridge),
    )
