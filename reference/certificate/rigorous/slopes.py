"""Propose a dual point that is feasible exactly, where the float repair is so up to rounding.

No bound trusts this module: the conjugates check their domains, and `multitask` the equalities.
"""

import numpy as np
from flint import fmpq

from reference.certificate.multitask import intercepts, losses
from reference.certificate.rigorous.balls import Balls, Rationals, approximate, balls, rationals
from reference.certificate.rigorous.losses import Terms
from reference.problems.checks import Floats, Ints

ZERO, ONE = fmpq(0), fmpq(1)


def proposed(terms: Terms, z: Balls, dual: Floats | None, task: Ints | None = None) -> Rationals:
    """Return slopes in the conjugate's domain, near dual / s or else the gradient at z.

    If `task` gives each row's task, the slopes of each task also sum to 0.
    """
    loss, y = losses.LOSSES[terms.loss], approximate(terms.y)
    if dual is not None:
        g = approximate(balls(dual) / terms.s[:, None])
    elif terms.loss == "squared":
        g = approximate(loss.gradient(terms.y, z))  # In balls, as y and z may share many digits.
    else:
        g = loss.gradient(y, approximate(z))
    g = loss.into_domain(y, g)
    if task is not None:
        g = intercepts.balanced(terms.loss, y, g, task)

    exact = rationals(np.where(np.isfinite(g), g, 0.0))
    if terms.loss == "multinomial":
        exact = _into_simplex(terms.y, exact)
    elif terms.loss != "squared":
        exact = -terms.y * np.clip(-terms.y * exact, ZERO, ONE)
    if task is not None:
        for rows in rows_by_task(task):
            exact[rows] = _balanced(terms.loss, exact[rows])
    return exact


def rows_by_task(task: Ints) -> list[Ints]:
    """Return the rows of each task, in the order of the tasks."""
    return np.split(np.argsort(task), np.cumsum(np.bincount(task))[:-1])


def _into_simplex(y: Rationals, g: Rationals) -> Rationals:
    """Make each row of y + g a distribution, in which the row's own class takes what is left."""
    p = np.maximum(y + g, ZERO)
    for row, own in zip(p, y.argmax(axis=1), strict=True):
        row[own] = ZERO
        row[:] = _first(row, ONE)
        row[own] = ONE - row.sum()
    return p - y


def _balanced(loss: str, g: Rationals) -> Rationals:
    """Return the slopes of one task, moved within the domain so that they sum to 0."""
    if loss == "squared":
        return g - g.sum() / len(g)
    if loss != "multinomial":
        return _balanced("multinomial", np.hstack([-g, g]))[:, 1:]
    # Rows take back probability that they gave to a class with too much, and give it to the others.
    surplus = g.sum(axis=0)
    freed = np.full(len(g), ZERO, dtype=object)
    for k in np.flatnonzero(surplus > 0):
        taken = _first(np.maximum(g[:, k], ZERO), surplus[k])
        g[:, k], freed = g[:, k] - taken, freed + taken
    for k in np.flatnonzero(surplus < 0):
        given = _first(freed, -surplus[k])
        g[:, k], freed = g[:, k] + given, freed - given
    return g


def _first(amounts: Rationals, limit: fmpq) -> Rationals:
    """Take from each amount in turn, up to `limit` in all. Unlike scaling, this never divides."""
    return np.diff(np.minimum(np.cumsum(amounts), limit), prepend=np.array([ZERO]))
