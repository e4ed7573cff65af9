"""Have the verifier bound the optimum, from the witness that a solution gives."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from fractions import Fraction
from types import ModuleType
from typing import NamedTuple

import numpy as np

from reference import verifier
from reference.certificate.multitask import bounds as floats
from reference.certificate.witness import fridge, labeling, multitask
from reference.certificate.witness.entries import OutOfRange
from reference.certificate.witness.statement import Json, stated
from reference.errors import TooLargeError
from reference.problems import MultiTaskProblem, Problem
from reference.solutions import Certificate, Solution

WITNESSES: dict[str, ModuleType] = {
    "labeling": labeling,
    "fridge": fridge,
    "multitask": multitask,
    "weighted": multitask,
}
TIGHT = Decimal("1e-12")  # At this gap, no further dual point is tried.
CHEAP = 2_000_000  # Steps, which take the verifier about a quarter of a second.


class Witnessed(NamedTuple):
    """A problem as the verifier has read it, a witness, and its bounds without the constant."""

    problem: Json
    model: verifier.Model
    point: Json | None  # None if the solution's numbers are not finite.
    dual: Json
    optimum: verifier.Interval

    def certificate(self) -> Certificate:
        """Round the bounds outwards to floats."""
        low, high, constant = Fraction(self.optimum.low), self.optimum.high, self.model.constant
        lower, upper = down(low), up(Fraction(high)) if self.point else math.inf
        gap = 0.0 if lower == upper else math.inf
        if lower != upper < math.inf:  # True bounds cannot cross. If they do, keep that in view.
            gap = up(abs(Fraction(upper) - Fraction(lower)) / Fraction(max(upper, lower)))
        return Certificate(
            lower=down(low + constant),
            upper=up(Fraction(high) + constant) if self.point else math.inf,
            gap=gap,
            constant=down(constant),
            net_lower=lower,
            net_upper=upper,
            truncated=self.model.truncated,
        )


def certify(problem: Problem, solution: Solution, steps: int = verifier.MAX_STEPS) -> Certificate:
    """Bound the optimum of `problem`, despite rounding, from the raw numbers in `solution`."""
    with within_limits(problem):
        bounds = witnessed(problem, solution, steps).certificate()
    if isinstance(problem, MultiTaskProblem):  # An optimum of 0 has no relative gap.
        return floats.against_targets(problem, bounds)
    return bounds


def certify_if_cheap(
    problem: Problem, solution: Solution, steps: int = CHEAP
) -> Certificate | None:
    """Return the verifier's bounds, or None if they take more than this many steps."""
    if 10 * problem.X.size + verifier.SLOW * problem.X.shape[0] > steps:  # Even to copy the data.
        return None
    try:
        return certify(problem, solution, steps)
    except TooLargeError:
        return None


@np.errstate(all="ignore")  # A wild candidate ends as a trivial bound.
def witnessed(problem: Problem, solution: Solution, steps: int = verifier.MAX_STEPS) -> Witnessed:
    """Prepare a witness, with the best of the dual points that the solution suggests."""
    statement = stated(problem)
    model = verifier.read_model(statement, verifier.Budget(steps))
    prepare = WITNESSES[statement["model"]]
    point, upper = None, Decimal("Infinity")
    with suppress(OutOfRange, OverflowError):
        point = prepare.point(problem, model, solution)
    if point is not None:
        upper = model.objective(point).high

    best, lower = None, Decimal(0)
    with suppress(OutOfRange, OverflowError):
        for dual in prepare.duals(problem, model, solution):
            if (value := model.dual_value(dual).low) > lower:
                best, lower = dual, value
            if verifier.UP.subtract(upper, lower) <= verifier.UP.multiply(TIGHT, lower):
                break
    optimum = verifier.Interval(lower, upper)
    return Witnessed(statement, model, point, best or prepare.nothing(model), optimum)


@contextmanager
def within_limits(problem: Problem) -> Iterator[None]:
    """Report the verifier's limits as ours. Any other refusal is a fault in the witness."""
    try:
        yield
    except verifier.Unreadable as refusal:
        if refusal.rule not in ("size", "work"):
            raise
        raise TooLargeError(
            f"{problem!r} is too large for the verifier: {refusal}; use the ordinary certificate, "
            "or a smaller problem"
        ) from None


def up(x: Fraction) -> float:
    """Return the least float that is at least x >= 0."""
    below = down(x)
    return below if below == x else math.nextafter(below, math.inf)


def down(x: Fraction) -> float:
    """Return the greatest float that is at most x >= 0."""
    nearest = float(min(x, Fraction(sys.float_info.max)))
    return nearest if nearest <= x else math.nextafter(nearest, 0)
