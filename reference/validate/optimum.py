"""Our own certified optimum, and the rule by which a candidate passes or fails against it."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from reference import api
from reference.certificate.multitask.bounds import intercepts_alone_fit
from reference.errors import ConvergenceWarning, InputError
from reference.problems import MultiTaskProblem
from reference.solutions import Solution
from reference.validate import arrays, wording
from reference.validate.multitask import linear, uniqueness
from reference.validate.verdict import Evidence, Finding, Verdict, explained, not_finite, restated

# Relative differences below this can come from float64 alone, and decide nothing.
ROUNDING = 1e-13
EXACT_FIT = 1e-18  # With no penalty, an optimum under this share of the objective at 0 counts as 0.


class Excess(NamedTuple):
    """Bounds on a suboptimality."""

    low: float
    high: float

    def status(self, tol: float) -> str:
        """Return "pass" or "fail" only if the bounds show it."""
        if self.high + ROUNDING <= tol:  # suboptimality ≤ high ≤ tol.
            return "pass"
        return "fail" if self.low - ROUNDING > tol else "undecided"


def divisors_at_zero(origin: float) -> tuple[float, float]:
    """Return `Optimum.divisors` for an optimum of 0, from the objective at the origin."""
    unit = min(origin, 1) or 1
    return max(unit, EXACT_FIT * origin), max(unit, 1e-6 * origin)


@dataclass(frozen=True)
class Optimum:
    """A solved problem, with bounds that leave out MML's constant, and the CPU time it took."""

    problem: Any
    solution: Any
    seconds: float = 0.0

    @classmethod
    def of(cls, problem: Any, tol: float, time_limit: float | None, start: Any = None) -> "Optimum":
        """Solve `problem` well enough to judge candidates to within `tol`."""
        began, gap = time.process_time(), min(max(tol / 1000, ROUNDING), 1e-9)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The bounds hold all the same.
            solution = api.solve(problem, tol=gap, time_limit=time_limit, start=start)
        return cls(problem, solution, time.process_time() - began)

    @property
    def lower(self) -> float:
        return min(self.solution.certificate.net_lower, self.upper)

    @property
    def upper(self) -> float:
        return max(self.solution.certificate.net_lower, self.solution.certificate.net_upper)

    @cached_property
    def is_unique(self) -> bool:
        """Whether a linear model is known to have one optimal W, and ours is near it."""
        is_near = self.solution.certificate.gap <= 1e-8
        return is_near and uniqueness.is_unique(self.problem, self.solution)

    @cached_property
    def divisors(self) -> tuple[float, float]:
        """The least and the greatest size that a difference of objectives may be relative to.

        They are the bounds on the optimum, unless that is 0. Differences are then absolute, or
        relative to the objective at the origin if that is below 1. Large targets magnify errors:
        so scores right to twelve digits pass the usual tolerance, and to six they do not fail it.
        """
        problem, origin = self.problem, self.solution.certificate.constant
        is_zero = not self.upper
        if isinstance(problem, MultiTaskProblem):
            is_zero |= intercepts_alone_fit(problem)
            if is_zero or not linear.penalty(problem).coercive:
                W = np.zeros(self.solution.W.shape)
                origin = linear.objective(problem, W, W[0])
                is_zero |= self.upper <= EXACT_FIT * origin
                is_zero |= not self.lower and self.solution.certificate.gap < 1e-8
        if not is_zero:
            return self.lower, self.upper
        return divisors_at_zero(origin)

    @property
    def formula(self) -> str:
        """The objective, written out."""
        return wording.formula(self.problem)

    @property
    def scale(self) -> float:
        """The size that differences between objectives are relative to."""
        return self.divisors[1]

    def radius(self, tol: float) -> float:
        """Return how far from ours any W within `tol` of the optimum can be."""
        own, gap = self.solution.certificate.radius, self.upper - self.lower
        if own is None or not gap > 0:
            return math.inf
        return own * (1 + math.sqrt(tol * self.scale / gap))  # A radius grows as a gap's root.

    def relative(self, low: float, high: float) -> Excess:
        """Return bounds on a difference between objectives as bounds on a suboptimality."""
        least, greatest = self.divisors
        return Excess(
            low / greatest if low > 0 and greatest < math.inf else 0.0,
            max(high, 0) / least if least > 0 else math.inf,
        )

    def excess(self, objective: float, doubt: float = 0.0) -> Excess:
        """Bound (objective - optimum) / optimum, for an objective that may be `doubt` too high."""
        return self.relative(objective - doubt - self.upper, objective - self.lower)

    def verdict(
        self,
        excess: Excess,
        objective: float,
        tol: float,
        distance: arrays.Distance | None = None,
        candidate: Solution | None = None,
    ) -> Verdict:
        """Return the verdict that the bounds support, with the reason if it is undecided."""
        constant, status = self.solution.certificate.constant, excess.status(tol)
        figures = excess.low, objective + constant, self.lower + constant, self.upper + constant
        evidence = Evidence(self.solution, candidate)
        relative, radius = distance.relative if distance else None, self.solution.certificate.radius
        verdict = Verdict(status, *figures, relative, self.formula, tol, evidence=evidence)
        if distance and radius is not None:
            verdict = replace(verdict, distance_bounds=distance.bounds(radius))
        if status != "undecided":
            return verdict
        sentence = (
            f"The bounds put the suboptimality between {excess.low:.3g} and {excess.high:.3g}, "
            f"which does not settle a tolerance of {tol:g}. Try another tolerance, a longer time "
            "limit, or a smaller problem."
        )
        return explained(verdict, [Finding("bounds", sentence)])

    def about(self, covers: str, status: str, tol: float, findings: list[Finding]) -> Verdict:
        """Return a verdict on outputs. They pass as those of our W, so that must pass itself."""
        own = self.verdict(self.excess(self.upper), math.nan, tol)
        own = replace(own, suboptimality=math.nan, covers=covers)
        if own.status == "pass" or status == "fail":
            return restated(own, findings, status)
        return own

    def diverged(self, name: str, tol: float) -> Verdict:
        """Return the verdict on a candidate whose numbers cannot be used."""
        verdict = self.verdict(Excess(math.inf, math.inf), math.inf, tol)
        return explained(verdict, [not_finite(name)])


class Request(NamedTuple):
    """How to judge: the arguments of `check` that are no part of the candidate."""

    tol: float
    time_limit: float | None = None
    solution: Any = None
    diagnose: bool = True
    refute: bool = True  # Whether to ask if an answer within tol solves another problem.

    def wants_causes(self, verdict: Verdict) -> bool:
        """Return whether to look for the mistake behind a failure, or behind a pass."""
        return self.refute if verdict else self.diagnose and verdict.status == "fail"

    def optimum(self, problem: Any) -> Optimum:
        """Return the optimum from the solution that was given, or else from a solve."""
        if self.solution is None:
            return Optimum.of(problem, self.tol, self.time_limit)
        if not api.can_start(self.solution, problem):
            raise InputError(f"optimum does not fit {problem!r}; give what solve returns for it")
        return _certified_again(problem, getattr(self.solution, "stage1", None) or self.solution)


@lru_cache(maxsize=1)  # For a loop over iterates.
def _certified_again(problem: Any, solution: Any) -> Optimum:
    """Trust none of a solution's own bounds: it may be for another λ, or for other data."""
    solution = replace(solution, problem=problem)
    return Optimum(problem, replace(solution, certificate=api.certify(problem, solution)))
