"""Eq. (5) on a block of pairs whose Q is written out, by an interior-point method."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError

from reference.dual import cholesky
from reference.dual.labeling.pairs import box_gap
from reference.dual.labeling.path import Point
from reference.problems.checks import Floats

NO_W = np.zeros(0)  # W is Aᵀα throughout, so a point need not hold it.
MAX_STEPS = 60
NEGLIGIBLE = 1e-12  # Once α s and ν ξ sum to this share of the target, only rounding is left.


def work(n: int) -> float:
    """Estimate what a block of n pairs takes, in the units of `Ascent.work`."""
    return 0.6 * n**3 + 400 * n**2 + 2e7


def solve(
    Q: Floats, start: Floats, hinges: Floats, C: Floats, target: float, tick: Callable[[], None]
) -> Floats:
    """Return multipliers with a gap of `target`, or the least reached. `hinges` are at `start`."""
    best, least = start, box_gap(start, hinges, C)
    point = Point.central(NO_W, hinges, C, abs(hinges).mean())
    for _ in range(MAX_STEPS):
        tick()
        if least <= target or not point.complementarity > NEGLIGIBLE * target:
            break
        try:
            R = cholesky.factor(Q, 1 / point.D)
        except LinAlgError:
            break
        point = point.advanced(partial(_step, R, hinges - Q @ (point.alpha - start)))
        # A multiplier is rounded to a bound if a step of coordinate ascent would take it there.
        alpha = np.where(point.alpha * Q.diagonal() < point.s, 0, point.alpha)
        alpha = np.where(point.nu * Q.diagonal() < point.xi, C, np.minimum(alpha, C))
        gap = box_gap(alpha, hinges - Q @ (alpha - start), C)
        if gap < least:
            best, least = alpha, gap
    return best


def _step(R: Floats, hinges: Floats, b: Floats) -> tuple[Floats, Floats]:
    return NO_W, cholesky.solve(R, hinges + b)
