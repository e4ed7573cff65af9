"""Descend on a smooth model that is not convex, towards a stationary point."""

from collections.abc import Callable

import numpy as np
from numpy.linalg import norm

from reference.dual import floats
from reference.dual.clock import Clock
from reference.dual.multitask.direction import Iterative
from reference.dual.multitask.lagrangian import ROUNDING
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE, Newton, rounds
from reference.problems.checks import Floats
from reference.solutions.expansion import dense

SETTLED = 5  # A round that leaves the objective as it was counts as this many idle ones.
ROOM = 1e-11  # The share of the objective that a feature may give up, to leave room for rounding.
# Rounding changes W by a share 1 / TRADE of what it gains in ∇f, at most PASSES times.
TRADE, PASSES = 1e5, 3
TIED = 1e-8  # It may raise the objective by this share.


def descend(
    model: Model, W: Floats, *, tol: float, clock: Clock, progress: Callable[[float], None] | None
) -> tuple[Floats, Floats | None, float]:
    """Return a point whose objective is no higher than W's but for rounding, N, and stationarity.

    N is about a subgradient of R there, which -∇f should equal. It is None if no step was taken.
    """
    with clock.keeping_back(2):  # The last step is finished, and then measured.
        first, stationarity = _measure(model, W)
    if stationarity <= tol / 2 or clock.expired:
        return W, None, stationarity
    lowest, idle, N = first, 0, None
    G = np.zeros(model.origin.gradient.shape)
    for point in rounds(model, W, G, [], Newton(Iterative(), clock)):
        V = point.settled()
        value, candidate = _measure(model, V)
        # The objective settles to rounding long before the stationarity, which then breaks ties.
        tied = abs(value - lowest) <= 100 * ROUNDING * lowest
        idle += SETTLED if tied else 1
        is_better = candidate < stationarity if tied else value < lowest
        if is_better and value <= (1 + ROUNDING) * first:
            if value < (1 - 1e-6) * lowest or candidate < 0.9 * stationarity:
                idle = 0
            W, stationarity, lowest = V, candidate, min(value, lowest)
            N = point.spared(point.multipliers[0], ROOM)
        if progress is not None:
            progress(stationarity)
        if stationarity <= tol / 2 or idle >= PATIENCE:
            break
    return W, N, stationarity


def rounded(model: Model, W: Floats, N: Floats, tol: float, clock: Clock) -> tuple[Floats, float]:
    """Return floats near W at which -∇f is nearer to N, and their stationarity.

    A large feature magnifies the rounding of W twice on its way to ∇f. The model is of one task.
    """
    X, loss, size, V = dense(model.tables[0].X), model.loss, TRADE * norm(N), W
    first, stationarity = _measure(model, W, floats.product(X, W.T))
    for _ in range(PASSES):
        if stationarity <= tol / 2 or not size:
            break
        here = loss.expand(floats.product(X, V.T))
        every = np.eye(V.size).reshape(-1, *V.shape)
        H = [(here.curvature(X @ E.T).T @ X).ravel() for E in every if not clock.expired]
        if len(H) < V.size:
            break
        miss, reach = (here.gradient.T @ X + N).ravel(), np.full(V.size, abs(V).max())
        found = floats.cancelling(V.ravel(), np.transpose(H) / size, miss / size, reach)
        V = found.reshape(V.shape)
        value, candidate = _measure(model, V, floats.product(X, V.T))
        if not value <= (1 + TIED) * first:
            break
        if candidate < stationarity:
            W, stationarity = V, candidate
    return W, stationarity


def _measure(model: Model, W: Floats, Z: Floats | None = None) -> tuple[float, float]:
    """Return E = f + R at W, and (R(W) + R*(-∇f) + ⟨∇f, W⟩) / E."""
    loss = model.loss.expand(model.scores(W) if Z is None else Z)
    M, R = model.adjoint(loss.gradient), model.regulariser(W)
    conjugate = -model.terms[0].bound(0, M, W)
    E = loss.value + R
    return E, float(max(R + conjugate + np.vdot(M, W), 0) / E)
