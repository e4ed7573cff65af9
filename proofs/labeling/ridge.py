"""Ridge regression in F-space: its closed form, certificate, left-out error and decoder."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Equal,
    Steps,
    array,
    check,
)
from proofs.algebra import squares
from reference.certificate import fridge as bounds
from reference.dual import fridge


def regression() -> tuple[Any, Any, Any, Any]:
    """Return X, Φ, U and λ, in symbols."""
    return array("x", 3, 2), array("phi", 3, 2), array("u", 2, 2), sympy.Symbol("lambda")


@check(calls=[bounds.primal_value])
def minimiser() -> Steps:
    """The normal equations give the minimiser."""
    (X, Phi, U, ridge), E = regression(), array("e", 2, 2)
    G = X.T @ X @ U + ridge * U - X.T @ Phi
    after, before = (bounds.primal_value(Phi - X @ V, V, ridge) for V in (U + E, U))
    yield Equal(
        r"J(U + E) - J(U) = 2\,\langle G, E \rangle + \lVert XE \rVert^2",
        after - before,
        2 * (G * E).sum() + squares(X @ E) + ridge * squares(E),
    )


@check(calls=[bounds.primal_value, bounds.dual_terms, bounds.dual_value])
def lower_bound() -> Steps:
    """Any residual gives a lower bound."""
    (X, Phi, U, ridge), Theta, t = regression(), array("theta", 3, 2), sympy.Symbol("t")
    a, b = bounds.dual_terms(Phi, Theta, X.T @ Theta, ridge)
    yield Equal(
        r"J(U) - (2at - bt^2) = \lVert \Phi - XU - t\Theta \rVert^2",
        bounds.primal_value(Phi - X @ U, U, ridge) - (2 * a * t - b * t**2),
        squares(Phi - X @ U - t * Theta) + ridge * squares(U - t * X.T @ Theta / ridge),
    )
    a, b = sympy.symbols("a b")
    best = (2 * a * t - b * t**2).subs(t, a / b)
    yield Equal("2at - bt^2 = a^2/b", best, bounds.dual_value(a, b))


@check(calls=[fridge.left_out_error])
def left_out() -> Steps:
    """Leaving one sample out needs no retraining."""
    X, Phi = np.array([[1, 2], [3, -1], [2, 5]]), array("phi", 3, 2)

    def inverse(X: Any) -> Any:
        return np.array((sympy.Matrix(X.T @ X) + 3 * sympy.eye(2)).inv())

    U, V = inverse(X) @ X.T @ Phi, inverse(X[1:]) @ X[1:].T @ Phi[1:]
    x, y = X[0], Phi[0]
    yield Equal(
        r"\lVert y - V^\top x \rVert^2 = \frac{\lVert y - U^\top x \rVert^2}{(1 - h)^2}",
        squares(y - V.T @ x),
        fridge.left_out_error(squares(y - U.T @ x), 1 - x @ inverse(X) @ x),
    )
