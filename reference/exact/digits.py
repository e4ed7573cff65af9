"""Refine a solution until the verifier's bounds on the optimum agree to the digits asked for."""

import dataclasses
import json
import math
import numbers
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from reference import verifier
from reference.certificate.witness.bounds import within_limits
from reference.certificate.witness.statement import stated
from reference.errors import InputError, TooLargeError
from reference.exact import conditions, fspace, multitask
from reference.exact.arithmetic import Array, each, floats, rational, rounded
from reference.exact.models import Json, Model
from reference.exact.newton import STIFFEST, Refinement
from reference.exact.surds import Surd
from reference.solutions import Exact
from reference.solutions.exact import decimal

MODELS: dict[str, Any] = {
    "labeling": fspace.Labeling,
    "fridge": fspace.Ridge,
    "multitask": multitask.MultiTask,
    "weighted": multitask.MultiTask,
}
MAX_DIGITS = 1000  # The radius takes twice as many of the objective, and the verifier has 2,100.
MAX_UNKNOWNS = 5000
MAX_PRODUCTS = 2_000_000  # Of a feature and a weight, in all the scores.
SPARE = (8, 30)  # Digits between the bounds, the witness and the iterates, in each attempt.
FLOAT_DIGITS = 15
LOCK = threading.RLock()  # flint has one precision for all threads.


def checked(digits: Any) -> int:
    """Return a number of digits that can be asked for."""
    if not isinstance(digits, numbers.Integral) or isinstance(digits, bool) or digits < 1:
        raise InputError(f"digits is {digits!r}; give a whole number greater than 0")
    if int(digits) > MAX_DIGITS:
        raise TooLargeError(f"digits is {digits}, above the limit of {MAX_DIGITS:,}; ask for fewer")
    return int(digits)


def read(problem: Any, unknowns: int = MAX_UNKNOWNS) -> tuple[Json, Any]:
    """Return the problem's statement and the verifier's reading of it, unless it is too large."""
    shape = problem.features.shape
    sizes = shape[1], math.prod(shape)  # These are no more than the true ones.
    if sizes[0] <= unknowns and sizes[1] <= MAX_PRODUCTS:
        statement = stated(problem, exactly=True)
        with within_limits(problem):
            model = verifier.read_model(statement, verifier.Budget())
        sizes = MODELS[statement["model"]].sizes(model)
    if sizes[0] > unknowns or sizes[1] > MAX_PRODUCTS:
        raise TooLargeError(
            f"{problem!r} is too large to solve exactly: it has at least {sizes[0]:,} unknowns and "
            f"{sizes[1]:,} products in its scores, and the limits are {unknowns:,} and "
            f"{MAX_PRODUCTS:,}; use an ordinary solve, or a smaller problem"
        )
    return statement, model


@contextmanager
def working(digits: int) -> Iterator[None]:
    """Work in long floats that can meet the optimality conditions to this many digits."""
    with LOCK, ctx.workdps(digits + 2 * STIFFEST):
        yield


def modelled(reading: tuple[Json, Any], rough: Any) -> Model:
    """Return the model of a problem that has been read, and solved in the ordinary way."""
    with working(100):
        return MODELS[reading[0]["model"]](*reading, rough)


def refined(
    reading: tuple[Json, Any],
    solution: Any,
    digits: int,
    deadline: float,
    progress: Callable[[float], None] | None,
) -> tuple[Any, str | None]:
    """Return the solution with `exact`, and what is lacking if the digits were not reached."""
    own, wanted = modelled(reading, solution), digits + 2
    if own.modulus:  # The gap must be under m·radius², for as many digits of W and decimal places.
        largest = abs(floats(own.start()[0])[own.W]).max()
        decimals = digits + 1 - (math.log10(largest) if 1e-100 < largest < 1 else 0)
        ratio = decimal(Fraction(own.size) / own.modulus, 3).adjusted() + 1
        wanted = max(wanted, 3 + ratio + math.ceil(2 * decimals))

    with working(wanted + 2 * (SPARE[-1] + own.spread)):
        search = own.refinement()
        for spare in SPARE:
            places = wanted + spare + own.spread
            converged = search.reach(places + spare + own.spread, deadline, progress)
            x = rounded(search.x, places)
            exact = _proved(own, search, x, wanted + spare // 2, places)
            # An optimum of 0 has digits only at a rational x that attains it.
            may_be_zero = converged and not exact.lower and not own.not_covered(own.statement)
            if may_be_zero and search.long and (found := conditions.optimum(search, places)):
                zero = each(lambda a: Surd.of(a).parts.get(1, fmpq(0)), found[0])
                exact = _proved(own, search, zero, wanted, places)
            if exact.reaches(digits) or not converged:
                break
        if exact.digits < FLOAT_DIGITS and not converged:  # The start may have been better.
            first = own.refinement()
            before = _proved(own, first, rounded(first.x, places), wanted, places)
            exact = min(exact, before, key=lambda result: result.upper - result.lower)
        else:
            solution = own.solution(x, [rounded(u, places) for u in search.u])
    is_late = time.perf_counter() > deadline
    lacking = None if exact.reaches(digits) else _lacking(exact, digits, is_late)
    return dataclasses.replace(solution, exact=exact), lacking


def _proved(own: Model, search: Refinement, x: Array, aim: int, places: int) -> Exact:
    """Return what the verifier shows. The dual point shrinks until it is feasible, as 0 is."""
    model, precision = own.model, min(places + 10, verifier.PRECISIONS[-1])
    precision = max(precision, verifier.PRECISIONS[0])
    reached = aim if search.error < arb(10) ** -aim else -float(search.error.log() / math.log(10))
    with within_limits(own.rough.problem), verifier.precision(precision):
        model.budget.steps = verifier.MAX_STEPS
        point = own.point(x, places)
        upper = model.objective(point).high
        for shrink in sorted({max(int(reached) + 1 - 2**k, 0) for k in range(13)}, reverse=True):
            model.budget.steps = verifier.MAX_STEPS
            dual = own.dual(search.u, places, 1 - fmpq(1, 10**shrink))
            try:
                lower = max(model.dual_value(dual).low, Decimal(0))
                break
            except verifier.Refusal as refusal:
                if isinstance(refusal, verifier.Unreadable) or not shrink:
                    raise
    low = Fraction(Context(aim, ROUND_FLOOR).plus(lower)) + model.constant
    high = Fraction(Context(aim, ROUND_CEILING).plus(upper)) + model.constant
    claims: Json = {"digits": precision, "lower": str(rational(low)), "upper": str(rational(high))}
    if own.modulus:
        radius = verifier.sqrt((high - low) / own.modulus).high
        claims["radius"] = str(rational(Fraction(Context(2, ROUND_CEILING).plus(radius))))
    claims["witness"] = {"point": point, "dual": dual} | own.factors
    return Exact(json.dumps(claims, separators=(",", ":")), own.space)


def _lacking(exact: Exact, digits: int, is_late: bool) -> str:
    """Say what is short of the digits that were asked for."""
    short = f"the optimum has {digits} digits, but W has fewer. See exact.radius."
    if exact.digits < digits:
        short = (
            f"the bounds on the optimum agree to {exact.digits} digits, not {digits}. It is "
            f"{exact.between()}."
        )
    late = " The time limit stopped the refinement. Try a longer time_limit."
    return f"Not converged: {short}{late * is_late}"
