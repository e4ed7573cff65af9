"""Have the verifier bound the optimum, from the witness that a solution gives."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from fractions import Fraction
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from reference import verifier
from reference.certificate import certainty
from reference.certificate.multitask import bounds as floats
from reference.certificate.rounding import outwards, up
from reference.certificate.witness import fridge, labeling, multitask
from reference.certificate.witness.entries import OutOfRange
from reference.certificate.witness.statement import Json, stated
from reference.errors import TooLargeError
from reference.problems import MultiTaskProblem, Problem
from reference.solutions import Certificate, MultiTaskSolution, Solution

WITNESSES: dict[str, ModuleType] = {
    "labeling": labeling,
    "fridge": fridge,
    "multitask": multitask,
    "weighted": multitask,
}
TIGHT = Decimal("1e-12")  # At this gap, no other dual point is tried.
MAX_PRODUCTS = 10**7  # That the verifier is asked to spend on the curvature of the loss.


class Witnessed(NamedTuple):
    """A problem as the verifier has read it, a witness, and its bounds without the constant."""

    problem: Json
    model: verifier.Model
    point: Json | None  # None if the solution's numbers are not finite.
    dual: Json
    optimum: verifier.Interval

    def certificate(self) -> Certificate:
        """Round the bounds outwards to floats."""
        low, high = self.optimum.low, self.optimum.high
        return outwards(low, high, self.model.constant, self.model.truncated)


def certify(problem: Problem, solution: Solution) -> Certificate:
    """Bound the optimum of `problem`, despite rounding, from the raw numbers in `solution`."""
    with within_limits(problem):
        bounds = claimed(problem, solution, witnessed(problem, solution))[0]
    if isinstance(problem, MultiTaskProblem):  # An optimum of 0 has no relative gap.
        return floats.against_targets(problem, bounds)
    return bounds


@np.errstate(all="ignore")  # A wild candidate ends as a trivial bound.
def witnessed(problem: Problem, solution: Solution) -> Witnessed:
    """Prepare a witness, with the best of the dual points that the solution suggests."""
    statement = stated(problem)
    model = verifier.read_model(statement, verifier.Budget(verifier.MAX_STEPS))
    prepare = WITNESSES[statement["model"]]
    point, upper = None, Decimal("Infinity")
    with suppress(OutOfRange, OverflowError):
        point = prepare.point(problem, model, solution)
    try:
        upper = upper if point is None else model.objective(point).high
    except verifier.Unreadable:  # It takes no exponential that is far past the range of floats.
        if not isinstance(problem, MultiTaskProblem):
            raise
        if floats.certify(problem, cast(MultiTaskSolution, solution)).upper < np.inf:
            raise
        point = None

    duals = prepare.duals(problem, model, solution)
    best, lower = next(duals), Decimal(0)  # The first is the origin, whose value is 0.
    with suppress(OutOfRange, OverflowError):
        for dual in duals:
            if (value := model.dual_value(dual, point).low) > lower:
                best, lower = dual, value
            if verifier.UP.subtract(upper, lower) <= verifier.UP.multiply(TIGHT, lower):
                break
    optimum = verifier.Interval(lower, upper)
    return Witnessed(statement, model, point, best, optimum)


@np.errstate(all="ignore")
def claimed(problem: Any, solution: Any, shown: Witnessed) -> tuple[Certificate, Json]:
    """Return the bounds with the radius that they establish, and the whole witness."""
    claims, model = shown.certificate(), shown.model
    witness: Json = {"point": shown.point, "dual": shown.dual}
    if not claims.upper < np.inf:
        return claims, witness
    gap, m = Fraction(claims.upper) - Fraction(claims.lower), model.modulus(witness)
    n, d = problem.features.shape
    is_squared = isinstance(getattr(model, "loss", 0), verifier.Squared)
    is_affordable = is_squared and n * d * d <= MAX_PRODUCTS
    if is_affordable and up(gap) >= up(m) * (certainty.ENOUGH * np.linalg.norm(solution.W)) ** 2:
        spreads = list(certainty.spreads(floats.block(problem, solution)))
        if least := min(least for _, least in spreads):
            with suppress(np.linalg.LinAlgError, verifier.Unreadable):
                longer = witness | {"factors": [_factor(C, least) for C, _ in spreads]}
                m, witness = model.modulus(longer), longer
    radius = up(Fraction(verifier.sqrt(gap / m).high)) if m else np.inf
    return certainty.with_radius(problem, solution, claims, lambda: radius), witness


def _factor(C: Any, least: float) -> list[list[float]]:
    """Return A, with C - AᵀA above `least` on the diagonal by more than its rounding elsewhere."""
    sizes = np.sqrt(C.diagonal())
    rounding = 1e-15 * len(C) * sizes * sizes.sum()
    return np.linalg.cholesky(C - np.diag(0.99 * least + rounding), upper=True).tolist()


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
