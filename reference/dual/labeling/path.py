"""The central path of eqs. (4) and (5), which an interior-point method follows.

With A for the constraints' matrix, so that A W is the margins, the path is the solutions of

    W = Aᵀα,    A W + ξ - s = 1,    α + ν = C,    α s = ν ξ = μ

as μ falls to 0. Each step solves two linear systems with one Cholesky factor, and so does not mind
the scale of a feature, which is what defeats coordinate ascent.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reference.problems.checks import Floats

TO_BOUNDARY = 0.995  # The share of the way to the boundary that a step may go.


class Point(NamedTuple):
    """The unknowns, or a step in them. All but W have an entry for each pair."""

    W: Floats
    alpha: Floats
    nu: Floats
    s: Floats
    xi: Floats

    @classmethod
    def central(cls, W: Floats, hinges: Floats, C: Floats, share: float) -> "Point":
        """Return the point at W that meets all but W = Aᵀα, for μ = `share` times C."""
        larger = share + abs(hinges) / 2 + np.hypot(share, hinges / 2)
        smaller = share * larger / (larger - share)
        s, xi = np.where(hinges > 0, (smaller, larger), (larger, smaller))
        return cls(W, share * C / s, share * C / xi, s, xi)

    @property
    def D(self) -> Floats:
        """How far each multiplier moves for a unit change in its margin."""
        return 1 / (self.s / self.alpha + self.xi / self.nu)

    @property
    def complementarity(self) -> float:
        return float(np.vdot(self.alpha, self.s) + np.vdot(self.nu, self.xi))

    def advanced(self, solve: Callable[[Floats], tuple[Floats, Floats]]) -> "Point":
        """Return the next point, by Mehrotra's predictor and corrector.

        `solve(b)` returns the steps in W and α after which W = Aᵀα and Δα = D (hinges + b).
        """
        _, alpha, nu, s, xi = self

        def towards(alpha_s: Floats | float, nu_xi: Floats | float) -> Point:
            """Return Newton's step to the point where α s and ν ξ have these values."""
            d_W, d_alpha = solve(alpha_s / alpha - nu_xi / nu)
            d_s, d_xi = (alpha_s - s * d_alpha) / alpha - s, (nu_xi + xi * d_alpha) / nu - xi
            return Point(d_W, d_alpha, -d_alpha, d_s, d_xi)

        predictor = towards(0.0, 0.0)
        shrinkage = np.float64(self._moved(predictor, 1).complementarity) / self.complementarity
        mu = shrinkage**3 * self.complementarity / (2 * alpha.size)
        step = towards(mu - predictor.alpha * predictor.s, mu - predictor.nu * predictor.xi)
        return self._moved(step, TO_BOUNDARY)

    def _moved(self, step: "Point", share: float) -> "Point":
        """Take the step, but go at most this share of the way to where a positive unknown is 0."""
        pairs = list(zip(self, step, strict=True))
        length = share / max(share, *((-change / here).max() for here, change in pairs[1:]))
        return Point(*(here + length * change for here, change in pairs))
