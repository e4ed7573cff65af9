"""An interior-point method for eqs. (4) and (5) together, for problems small enough to write out.

With A for the constraints' matrix, so that A W is the margins, it follows the solutions of

    W = Aᵀα,    A W + ξ - s = 1,    α + ν = C,    α s = ν ξ = μ

as μ falls to 0, by Mehrotra's predictor and corrector. Each step factors I + Aᵀ D A, for a diagonal
D. A Cholesky factor does not mind the scale of a feature, which is what defeats coordinate ascent.

Eq. (5) loses ½‖W - Aᵀα‖², and large features keep that high until D is too large for a step to
lower it. So the lower bound comes from a copy of α that is repaired under a gentle D.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from reference.dual.labeling.constraints import Constraints
from reference.dual.labeling.system import System
from reference.problems.checks import Floats

MAX_STEPS = 200
NEGLIGIBLE = 1e-11  # Once the sum of α s and ν ξ has been under this share of the objective...
PATIENCE = 10  # ...this many steps without a better gap end the solve.
TO_BOUNDARY = 0.995  # The share of the way to the boundary that a step may go.
GENTLE = 0.3  # A repair moves a multiplier by this times αν / C, for a unit change in its margin.
ROUNDING = 1e-14  # The error of a margin, as a share of the length of the sample's image.
TIGHT = 1e-4  # A margin further than this from 1 decides whether its multiplier is 0 or C.


class Point(NamedTuple):
    """The unknowns, or a step in them. All but W have an entry for each sample and rival."""

    W: Floats
    alpha: Floats
    nu: Floats
    s: Floats
    xi: Floats

    @classmethod
    def central(cls, W: Floats, short: Floats, C: Floats, share: float) -> "Point":
        """Return the point at W that meets all but W = Aᵀα, for μ = `share` times C."""
        larger = share + abs(short) / 2 + np.hypot(share, short / 2)
        smaller = share * larger / (larger - share)
        s, xi = np.where(short > 0, (smaller, larger), (larger, smaller))
        return cls(W, share * C / s, share * C / xi, s, xi)

    def moved(self, step: "Point", length: float) -> "Point":
        return Point(*(here + length * change for here, change in zip(self, step, strict=True)))

    def longest(self, step: "Point") -> float:
        """Return the length of `step` at which a positive unknown first reaches 0."""
        pairs = zip(self[1:], step[1:], strict=True)
        return 1 / max(1e-300, *(float((-change / here).max()) for here, change in pairs))

    @property
    def D(self) -> Floats:
        """How far each multiplier moves for a unit change in its margin."""
        return 1 / (self.s / self.alpha + self.xi / self.nu)

    @property
    def complementarity(self) -> float:
        return float(np.vdot(self.alpha, self.s) + np.vdot(self.nu, self.xi))


class InteriorPoint:
    """The best `W` for eq. (4) and the best `alpha` for eq. (5) so far.

    They are kept apart: on large features, Aᵀα loses to cancellation the digits that W needs.
    `C` is a column, with an entry for each sample.
    """

    def __init__(self, A: Constraints, C: Floats, tick: Callable[[], None]) -> None:
        self.A, self.C, self.tick = A, C, tick
        self.alpha = np.zeros(A.shape)
        self.W = A.weights(self.alpha)
        self.lower, self.upper = 0.0, float(C.sum()) * A.shape[1]

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper

    def offer(self, W: Floats, alpha: Floats) -> None:
        """Keep either if it is better than the one held."""
        upper = np.vdot(W, W) / 2 + (self.C * np.maximum(0, self._short(W))).sum()
        if upper < self.upper:
            self.W, self.upper = W, float(upper)
        if (lower := self._dual_value(alpha)) > self.lower:
            self.alpha, self.lower = alpha, lower

    def steps(self, tol: float) -> Iterator[float]:
        """Improve `W` and `alpha`, and yield the relative gap before each step."""
        # The better the W that was offered, the further along the path this sets out.
        share = (self.upper / self.C.sum() / self.A.shape[1]) ** 0.5
        point, idle, least = Point.central(self.W, self._short(self.W), self.C, share), 0, 1.0
        with contextlib.suppress(LinAlgError):
            for _ in range(MAX_STEPS):
                yield (gap := self.gap)
                if gap <= tol / 2 or idle > PATIENCE:
                    break
                # A margin short of 1 costs C a unit, and one past it only α: so aim just past it.
                point = self._step(point, past=tol / 8)
                self.offer(point.W, alpha := np.minimum(point.alpha, self.C))
                due = point.complementarity / self.upper  # The gap, if W were Aᵀα.
                if due < tol / 2 < self.gap:
                    self.offer(point.W, self._repaired(point.W, alpha, tol))
                least = min(least, due)
                idle = idle + 1 if self.gap > 0.9 * gap and least < NEGLIGIBLE else 0
        with contextlib.suppress(LinAlgError):
            self._round(tol)

    def _step(self, point: Point, past: float) -> Point:
        A, D, (W, alpha, nu, s, xi) = self.A, point.D, point
        system = System(A, D, s + xi < TIGHT, self.tick)
        short, enough = self._short(W) + past, min(point.complementarity, self.upper) / 1000

        def towards(alpha_s: Floats | float, nu_xi: Floats | float) -> Point:
            """Return Newton's step to the point where α s and ν ξ have these values."""
            at_fixed_W = D * (short + alpha_s / alpha - nu_xi / nu)
            d_W, d_alpha = system.solve(W - A.weights(alpha), at_fixed_W, enough)
            d_s, d_xi = (alpha_s - s * d_alpha) / alpha - s, (nu_xi + xi * d_alpha) / nu - xi
            return Point(d_W, d_alpha, -d_alpha, d_s, d_xi)

        predictor = towards(0.0, 0.0)
        predicted = point.moved(predictor, min(1, point.longest(predictor)))
        shrinkage = np.float64(predicted.complementarity) / point.complementarity
        mu = shrinkage**3 * point.complementarity / (2 * alpha.size)
        step = towards(mu - predictor.alpha * predictor.s, mu - predictor.nu * predictor.xi)
        return point.moved(step, min(1, TO_BOUNDARY * point.longest(step)))

    def _repaired(self, W: Floats, alpha: Floats, tol: float) -> Floats:
        """Return multipliers near `alpha` whose Aᵀα is nearer to W. Those at 0 or C stay there."""
        D = GENTLE * alpha * (1 - alpha / self.C)
        system = System(self.A, D, TIGHT * D.max() < D, self.tick)
        return system.solve(W, alpha, tol * self.upper / 1000)[1].clip(0, self.C)

    def _round(self, tol: float) -> None:
        """Move each multiplier that is clearly bound for 0 or C there, if the gap allows."""
        short = self._short(self.W)
        alpha = np.where(abs(short) < TIGHT, self.alpha, self.C * (short > 0))
        alpha = self._repaired(self.W, alpha, tol)
        lower = self._dual_value(alpha)
        if lower >= min(self.lower, (1 - tol / 2) * self.upper):
            self.alpha, self.lower = alpha, lower

    def _short(self, W: Floats) -> Floats:
        """Return how far each margin may be short of 1, with its rounding."""
        lengths = np.linalg.norm(self.A.Z @ W, axis=1, keepdims=True)
        return 1 + ROUNDING * lengths - self.A.margins(W)

    def _dual_value(self, alpha: Floats) -> float:
        return float(alpha.sum() - np.square(self.A.weights(alpha)).sum() / 2)
