"""Our own certified optimum, and the rule by which a candidate passes or fails against it."""

import math
import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from reference import api
from reference.errors import ConvergenceWarning
from reference.solutions import Solution
from reference.validate import wording
from reference.validate.labeling import svm
from reference.validate.verdict import Evidence, Finding, Verdict, explained, not_finite

# Relative differences below this can come from float64 alone, and decide nothing.
ROUNDING = 1e-13


class Excess(NamedTuple):
    """Bounds on a suboptimality."""

    low: float
    high: float

    def status(self, tol: float) -> str:
        """Return "pass" or "fail" only if the bounds show it."""
        if self.high + ROUNDING <= tol:
            return "pass"
        return "fail" if self.low - ROUNDING > tol else "undecided"


@dataclass(frozen=True)
class Optimum:
    """A solved problem. Objectives here are net: they leave out MML's constant.

    `unit` stands in for an optimum of 0, relative to which nothing can be measured.
    """

    problem: Any
    solution: Any
    lower: float
    upper: float
    seconds: float
    unit: float = 1.0

    @classmethod
    def of(cls, problem: Any, tol: float, time_limit: float | None, start: Any = None) -> "Optimum":
        """Solve `problem` well enough to judge candidates to within `tol`."""
        began, gap = time.process_time(), min(max(tol / 1000, ROUNDING), 1e-9)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The bounds hold all the same.
            if svm.is_small(problem):
                solution: Any = svm.solve(problem, gap, time_limit)
            else:
                solution = api.solve(problem, tol=gap, time_limit=time_limit, start=start)
        lower, upper = sorted((solution.certificate.net_lower, solution.certificate.net_upper))
        if solution.certificate.gap == 0 and lower < upper:  # It is 0 up to rounding.
            lower = upper = 0.0
        return cls(problem, solution, lower, upper, time.process_time() - began)

    @property
    def scale(self) -> float:
        """The size that differences between objectives are relative to."""
        return self.upper or self.unit

    def relative(self, low: float, high: float) -> Excess:
        """Return bounds on a difference between objectives as bounds on a suboptimality."""
        least = self.lower if self.upper else self.unit
        return Excess(
            low / self.scale if low > 0 and self.scale < math.inf else 0.0,
            max(high, 0) / least if least > 0 else math.inf,
        )

    def excess(self, objective: float) -> Excess:
        """Return bounds on the suboptimality of a candidate with this objective."""
        return self.relative(objective - self.upper, objective - self.lower)

    def verdict(
        self,
        excess: Excess,
        objective: float,
        tol: float,
        distance: float | None = None,
        candidate: Solution | None = None,
    ) -> Verdict:
        """Return the verdict that the bounds support, with the reason if it is undecided."""
        constant, status = self.solution.certificate.constant, excess.status(tol)
        bounds = self.lower + constant, self.upper + constant
        formula = wording.formula(self.problem)
        verdict = Verdict(
            status,
            excess.low,
            objective + constant,
            *bounds,
            distance,
            formula,
            tol,
            evidence=Evidence(self.solution, candidate),
        )
        if status != "undecided":
            return verdict
        sentence = (
            f"The bounds put the suboptimality between {excess.low:.3g} and {excess.high:.3g}, "
            f"which does not settle a tolerance of {tol:g}. Try another tolerance, a longer time "
            "limit, or a smaller problem."
        )
        return explained(verdict, [Finding("bounds", sentence)])

    def diverged(self, name: str, tol: float) -> Verdict:
        """Return the verdict on a candidate whose numbers cannot be used."""
        verdict = self.verdict(Excess(math.inf, math.inf), math.inf, tol)
        return explained(verdict, [not_finite(name)])
