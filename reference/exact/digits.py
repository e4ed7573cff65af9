"""Refine a solution until the verifier's bounds on the optimum agree to the digits asked for."""

import dataclasses
import json
import math
import numbers
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

from flint import arb, fmpq

from reference import verifier
from reference.certificate.witness.bounds import within_limits
from reference.certificate.witness.statement import stated
from reference.errors import InputError, TooLargeError
from reference.exact import conditions, fspace, multitask
from reference.exact.arithmetic import Array, each, floats, rational, rounded, working
from reference.exact.newton import GUARD, Progress, Refinement
from reference.exact.programs import Json, Program
from reference.exact.surds import Surd
from reference.solutions import Exact
from reference.solutions.exact import decimal

MODELS: dict[str, type[Program]] = {
    "labeling": fspace.Labeling,
    "fridge": fspace.Ridge,
    "multitask": multitask.MultiTask,
    "weighted": multitask.MultiTask,
}
MAX_DIGITS = 1000  # The radius takes twice as many of the objective, and the verifier has 2,100.
MAX_UNKNOWNS = 5000
MAX_PRODUCTS = 2_000_000  # Of a feature and a weight, in all the scores.
SPARE = (8, 30)  # Digits between the bounds, the witness and the iterates, in each attempt.
FLOAT_DIGITS, FLOAT_RANGE = 15, 308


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


def refined(
    reading: tuple[Json, Any], solution: Any, digits: int, deadline: float, progress: Progress
) -> tuple[Any, str | None]:
    """Return the solution with `exact`, and what is lacking if the digits were not reached."""
    with working(2 * digits + FLOAT_RANGE):
        program = MODELS[reading[0]["model"]](*reading, solution)
        search = Refinement(program, deadline, progress)
    for spare in SPARE:
        wanted, margin = _wanted(search, digits), spare + search.spread
        places = wanted + margin
        with working(places + margin + GUARD):
            converged = search.reach(places + margin)
            x = rounded(search.x, places)
            exact = _proved(search, x, wanted + spare // 2, places)
            # An optimum of 0 has digits only at a rational x that attains it.
            may_be_zero = converged and not exact.lower and not program.not_covered(reading[0])
            if may_be_zero and search.long and (found := conditions.optimum(search, places)):
                zero = each(lambda a: Surd.of(a).parts.get(1, fmpq(0)), found[0])
                exact = _proved(search, zero, wanted, places)
            if converged or exact.digits >= FLOAT_DIGITS:
                solution = program.solution(x, [rounded(u, places) for u in search.u])
            else:  # The start may have been better.
                first = Refinement(program, deadline, progress)
                before = _proved(first, rounded(first.x, places), wanted, places)
                exact = min(exact, before, key=lambda result: result.upper - result.lower)
        if exact.reaches(digits) or not converged:
            break
    lacking = None if exact.reaches(digits) else _lacking(exact, digits, search.is_late)
    return dataclasses.replace(solution, exact=exact), lacking


def _wanted(search: Refinement, digits: int) -> int:
    """Return the digits of the objective that give these. Its gap must be under m·radius²."""
    m = search.program.modulus
    if not m:
        return digits + 2
    largest = abs(floats(search.x[search.program.W])).max()
    decimals = digits + 1 - (math.log10(largest) if 1e-100 < largest < 1 else 0)
    ratio = decimal(Fraction(search.size) / m, 3).adjusted() + 1
    return max(digits + 2, 3 + ratio + math.ceil(2 * decimals))


def _proved(search: Refinement, x: Array, aim: int, places: int) -> Exact:
    """Return what the verifier shows, to `aim` digits."""
    program, model, precisions = search.program, search.program.model, verifier.PRECISIONS
    precision = max(precisions[0], min(places + 10, precisions[-1]))
    with within_limits(program.rough.problem), verifier.precision(precision):
        model.budget.steps = verifier.MAX_STEPS
        point = program.point(x, places)
        upper, (lower, dual) = model.objective(point).high, _lower(search, aim, places)
    low = Fraction(Context(aim, ROUND_FLOOR).plus(lower)) + model.constant
    high = Fraction(Context(aim, ROUND_CEILING).plus(upper)) + model.constant
    claims: Json = {"digits": precision, "lower": str(rational(low)), "upper": str(rational(high))}
    if program.modulus:
        radius = verifier.sqrt((high - low) / program.modulus).high
        claims["radius"] = str(rational(Fraction(Context(2, ROUND_CEILING).plus(radius))))
    claims["witness"] = {"point": point, "dual": dual} | program.factors
    return Exact(json.dumps(claims, separators=(",", ":")), program.space)


def _lower(search: Refinement, aim: int, places: int) -> tuple[Decimal, Json]:
    """Return a dual value and its point, which shrinks ever more until it is feasible, as 0 is."""
    program, error = search.program, search.error.max(arb(10) ** -aim).mid()
    kept, lost = max(round(-float(error.log()) / math.log(10)), 0), 1
    u = [rounded(part, places) for part in search.u]
    while True:
        program.model.budget.steps = verifier.MAX_STEPS
        dual = program.dual([part * (1 - fmpq(1, 10**kept)) for part in u], places)
        try:
            return max(program.model.dual_value(dual).low, Decimal(0)), dual
        except verifier.Refusal as refusal:
            if isinstance(refusal, verifier.Unreadable) or not kept:
                raise
        kept, lost = max(kept - lost, 0), 2 * lost


def _lacking(exact: Exact, digits: int, is_late: bool) -> str:
    """Say what is short of the digits that were asked for."""
    short = f"the optimum has {digits} digits, but W has fewer. See exact.radius."
    if exact.digits < digits:
        short = (
            f"the bounds on the optimum agree to {exact.digits} digits, not {digits}. It is "
            f"{exact.between()}."
        )
    late = " The time limit stopped the refinement. Try a longer time_limit." if is_late else ""
    return f"Not converged: {short}{late}"
