"""The best shared weights for a W that comes without them.

They minimise shared·‖v‖² + R(U), where U = W - [v, ..., v]. Any v bounds that minimum from above.
Any subgradient M of R, at any U, bounds it from below by R(U) + ⟨M, W - U⟩ - ‖Σ_t M_t‖²/(4·shared).
The alternating direction method of multipliers gives one of each at every step.
"""

import time
from typing import NamedTuple

import numpy as np

from reference.problems.checks import Floats
from reference.validate.multitask.norms import Penalty, lengths

STEPS, SECONDS = 3000, 5.0
ROUNDING = 1e-14


class Split(NamedTuple):
    """A v, and the most by which another could lower the objective, as M shows."""

    v: Floats
    doubt: float
    M: Floats


@np.errstate(all="ignore")  # A bound that overflows is passed over.
def split(
    W: Floats, T: int, penalty: Penalty, guess: Floats | None = None, enough: float = 0.0
) -> Split:
    """Return the best v that is found, stopping once its doubt is `enough`, or is rounding."""
    shared, deadline = penalty.shared, time.process_time() + SECONDS

    def total(A: Floats) -> Floats:
        return A.reshape(len(A), T, -1).sum(axis=1)

    def cost(v: Floats) -> float:
        return float(shared * np.square(v).sum() + _value(W - np.tile(v, T), penalty))

    best = total(W) / (T + shared / penalty.ridge if penalty.ridge else T)
    if not any(penalty.norms):  # That is the minimum of a quadratic.
        return Split(best, 0.0, 2 * penalty.ridge * (W - np.tile(best, T)))
    best = min([best, 0 * best] + ([] if guess is None else [guess]), key=cost)
    upper, lower, slopes = cost(best), 0.0, np.zeros(W.shape)

    axis = 1 if penalty.is_sparse else None  # A sparse penalty is a problem for each feature.
    sizes = lengths(W, axis)
    slope = sum(penalty.norms._replace(trace_squared=0)) / np.where(sizes, sizes, 1)
    rho = slope + 2 * (penalty.ridge + penalty.trace_squared)
    U, M = W - np.tile(best, T), np.zeros(W.shape)
    for step in range(STEPS):
        v = total(M + rho * (W - U)) / (2 * shared + T * rho)
        departures, before = W - np.tile(v, T), U
        if not np.isfinite(A := departures + M / rho).all():
            break
        U, M, value = _shrunk(A, rho, penalty)
        if step % 5:
            continue
        if (reached := cost(v)) < upper:
            best, upper = v, reached
        noise = ROUNDING * (value + np.vdot(abs(M), abs(W) + abs(U)))
        bound = value + np.vdot(M, W - U) - np.square(total(M)).sum() / (4 * shared) - noise
        if bound > lower:
            lower, slopes = float(bound), M
        if upper - lower <= max(enough, 4 * noise) or time.process_time() > deadline:
            break
        # Balance the relative errors in the constraint and in the condition on v.
        apart = lengths(departures - U, axis) / sizes
        moved = rho * lengths(total(U - before), axis) / lengths(M, axis)
        rho = rho * np.where(apart > 10 * moved, 2, np.where(moved > 10 * apart, 1 / 2, 1))
    return Split(best, max(upper - lower, 0.0), slopes)


def _value(U: Floats, penalty: Penalty) -> float:
    """Return R(U)."""
    if penalty.is_sparse:
        norms = penalty.l21 * lengths(U, 1).sum() + penalty.l1 * abs(U).sum()
    else:
        norm = np.linalg.norm(U, "nuc") if np.isfinite(U).all() else np.inf
        norms = (penalty.trace_squared * norm + penalty.trace) * norm
    return float(norms + penalty.ridge * np.square(U).sum())


def _shrunk(A: Floats, rho: Floats, penalty: Penalty) -> tuple[Floats, Floats, float]:
    """Return the U that minimises R(U) + ρ‖U - A‖²/2, with M = ρ(A - U) and R(U).

    M is built from its parts, since that difference could round it out of R's subgradients.
    """
    stiffness = rho + 2 * penalty.ridge
    if penalty.is_sparse:
        M = (rho * A).clip(-penalty.l1, penalty.l1)
        rest = rho * A - M
        norms = lengths(rest, 1)
        share = np.minimum(1, penalty.l21 / np.where(norms, norms, 1))
        U = (1 - share) * rest / stiffness
        return U, M + share * rest + 2 * penalty.ridge * U, _value(U, penalty)
    P, sigma, Qt = np.linalg.svd(rho * A, full_matrices=False)
    alpha, counts = 2 * penalty.trace_squared, np.arange(1, len(sigma) + 1)
    totals = np.cumsum((sigma - penalty.trace).clip(0)) / (stiffness + alpha * counts)
    level = penalty.trace + alpha * totals.max()
    U = P * ((sigma - level).clip(0) / stiffness) @ Qt
    return U, P * sigma.clip(None, level) @ Qt + 2 * penalty.ridge * U, _value(U, penalty)
