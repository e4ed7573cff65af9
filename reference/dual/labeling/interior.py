"""An interior-point method for eqs. (4) and (5) together, for problems small enough to write out.

Eq. (5) loses ½‖W - Aᵀα‖², and large features keep that high until D is too large for a step to
lower it. So the lower bound comes from a copy of α that is repaired under a gentle D.
"""

import contextlib
from collections.abc import Iterator

import numpy as np
from scipy.linalg import LinAlgError

from reference.dual.labeling.constraints import Constraints, System
from reference.dual.labeling.path import Point
from reference.dual.labeling.task import Task
from reference.problems.checks import Floats
from reference.solutions import LabelingSolution

MAX_STEPS = 200
NEGLIGIBLE = 1e-11  # Once the sum of α s and ν ξ has been under this share of the objective...
PATIENCE = 10  # ...this many steps without a better gap end the solve.
GENTLE = 0.3  # A repair moves a multiplier by this times αν / C, for a unit change in its margin.
ROUNDING = 1e-14  # The error of a margin, as a share of the length of the sample's image.
TIGHT = 1e-4  # A margin further than this from 1 decides whether its multiplier is 0 or C.


class InteriorPoint:
    """The best `W` for eq. (4) and the best `alpha` for eq. (5) so far.

    They are kept apart: on large features, Aᵀα loses to cancellation the digits that W needs.
    """

    stopped_by: str | None = None

    def __init__(self, task: Task) -> None:
        self.A, self.C, self.tol = Constraints(task), task.C[:, None], task.tol
        self.alpha = np.zeros(self.A.rivals.shape)
        self.W = self.A.weights(self.alpha)
        self.lower, self.upper = 0.0, float(self.C.mean()) * self.alpha.size
        if task.start is not None:
            W, alpha = self.A.placed(task.start)
            self._offer(W, alpha.clip(0, self.C))

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper

    def solution(self) -> LabelingSolution:
        return self.A.solution(self.W, self.alpha)

    def gaps(self) -> Iterator[float]:
        # The better the W that was offered, the further along the path this sets out.
        share = (self.upper / self.C.mean() / self.alpha.size) ** 0.5
        point, idle, least = Point.central(self.W, self._hinges(self.W), self.C, share), 0, 1.0
        with contextlib.suppress(LinAlgError):
            for _ in range(MAX_STEPS):
                yield (gap := self.gap)
                if gap <= self.tol / 2 or idle > PATIENCE:
                    break
                point = self._step(point)
                alpha = np.minimum(point.alpha, self.C)
                self._offer(point.W, alpha)
                due = point.complementarity / self.upper  # The gap, if W were Aᵀα.
                if due < self.tol / 2 < self.gap:
                    self._offer(point.W, self._repaired(point.W, alpha))
                least = min(least, due)
                idle = idle + 1 if self.gap > 0.9 * gap and least < NEGLIGIBLE else 0
        with contextlib.suppress(LinAlgError):
            self._round()

    def _offer(self, W: Floats, alpha: Floats) -> None:
        """Keep either if it is better than the one held."""
        upper = np.vdot(W, W) / 2 + (self.C * np.maximum(0, self._hinges(W))).sum()
        if upper < self.upper:
            self.W, self.upper = W, float(upper)
        if (lower := self._dual_value(alpha)) > self.lower:
            self.alpha, self.lower = alpha, lower

    def _step(self, point: Point) -> Point:
        system = System(self.A, point.D, point.s + point.xi < TIGHT)
        # A margin short of 1 costs C a unit, and one past it only α: so aim just past it.
        hinges = self._hinges(point.W) + self.tol / 8
        residual = point.W - self.A.weights(point.alpha)
        enough = min(point.complementarity, self.upper) / 1000
        return point.advanced(lambda b: system.solve(residual, system.D * (hinges + b), enough))

    def _repaired(self, W: Floats, alpha: Floats) -> Floats:
        """Return multipliers near `alpha` whose Aᵀα is nearer to W. Those at 0 or C stay there."""
        D = GENTLE * alpha * (1 - alpha / self.C)
        system = System(self.A, D, TIGHT * D.max() < D)
        return system.solve(W, alpha, self.tol * self.upper / 1000)[1].clip(0, self.C)

    def _round(self) -> None:
        """Move each multiplier that is clearly bound for 0 or C there, if the gap allows."""
        hinges = self._hinges(self.W)
        alpha = np.where(abs(hinges) < TIGHT, self.alpha, self.C * (hinges > 0))
        alpha = self._repaired(self.W, alpha)
        lower = self._dual_value(alpha)
        if lower >= min(self.lower, (1 - self.tol / 2) * self.upper):
            self.alpha, self.lower = alpha, lower

    def _hinges(self, W: Floats) -> Floats:
        """Return how far each margin may be short of 1, with its rounding."""
        lengths = np.linalg.norm(self.A.Z @ W, axis=1, keepdims=True)
        return 1 + ROUNDING * lengths - self.A.margins(W)

    def _dual_value(self, alpha: Floats) -> float:
        return float(alpha.sum() - np.square(self.A.weights(alpha)).sum() / 2)
