"""Give an optimum in closed form, as sympy's rationals and square roots."""

import dataclasses
from typing import Any

import sympy

from reference import verifier
from reference.errors import NoClosedFormError
from reference.exact import conditions, digits
from reference.exact.arithmetic import each, working
from reference.exact.newton import GUARD, Progress, Refinement
from reference.exact.programs import Json
from reference.exact.surds import Surd
from reference.exact.terms import Norm
from reference.solutions import ClosedForm

MAX_UNKNOWNS = 500
PIECES, RECOGNISED = 40, 400  # The digits that tell which pieces are in force, and which number.
INSTEAD = "Use solve with digits, or --digits."


def read(problem: Any) -> tuple[Json, Any]:
    """Return the statement and the verifier's reading of a problem, unless it is not covered."""
    statement, model = digits.read(problem, MAX_UNKNOWNS)
    if reason := digits.MODELS[statement["model"]].not_covered(statement):
        raise NoClosedFormError(f"No closed form is sought: {reason}. {INSTEAD}")
    if isinstance(model, verifier.Linear):
        model.penalty = _simplified(model.penalty, model.n_features, model.n_columns)
    return statement, model


def _simplified(R: verifier.Regulariser, d: int, columns: int) -> verifier.Regulariser:
    """Where W is one row or one column, write each norm that is another as that one."""
    same = {"trace_squared": "ridge"} if 1 in (d, columns) else {}
    same |= {"l21_squared": "ridge"} if d == 1 else {}
    same |= {"l21": "l1"} if columns == 1 else {}
    same |= {"trace": "l1"} if d == columns == 1 else {}
    weights = R.weights.copy()
    for name, other in same.items():
        weights[other] += weights.pop(name, 0)
    return dataclasses.replace(R, weights=weights)


def closed_form(
    reading: tuple[Json, Any], solution: Any, deadline: float, progress: Progress
) -> ClosedForm:
    """Return the optimum that an ordinary solution is near."""
    with working(2 * RECOGNISED):
        program = digits.MODELS[reading[0]["model"]](*reading, solution)
        search = Refinement(program, deadline, progress)
    has_norm = any(isinstance(term, Norm) for term in program.terms)
    places = (RECOGNISED if has_norm else PIECES) + 2 * search.spread
    reach = places + digits.SPARE[-1] + search.spread
    with working(reach + GUARD):
        converged = search.reach(reach)
        found = conditions.optimum(search, places) if converged else None
    if found is None:
        reason = "the conditions of optimality did not hold on the pieces that seemed in force"
        if not converged:
            late = search.is_late
            reason = "the time limit stopped the search" if late else "the refinement stalled"
        elif has_norm:
            reason = (
                "under the trace and l2,1 norms the optimum is algebraic, but in general of high "
                "degree, and this W was not recognised as short sums of square roots"
            )
        raise NoClosedFormError(
            f"No closed form was found, though one may exist: {reason}. {INSTEAD}"
        )

    objective, unique = _symbolic(program.objective(*found)), program.modulus > 0
    parts = {key: each(_symbolic, part) for key, part in program.parts(found[0]).items()}
    if program.space:
        return ClosedForm(objective, unique, space=program.space, coefficients=parts)
    matrices = {name: sympy.ImmutableMatrix(part.T.tolist()) for name, part in parts.items()}
    return ClosedForm(objective, unique, **matrices)


def _symbolic(x: Any) -> Any:
    parts = Surd.of(x).parts.items()
    return sympy.Add(*(sympy.Rational(int(q.p), int(q.q)) * sympy.sqrt(k) for k, q in parts))
