"""Value someone else's point in an extended program: its cost, and apart, its feasibility."""

import math
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.errors import SolverError
from reference.primal.parts import Values, evaluated, substituted, variables
from reference.primal.program import Program
from reference.primal.solving.minimising import minimise
from reference.primal.solving.programs import restrictions
from reference.problems.checks import Floats
from reference.solutions import ProgramSolution

Range = tuple[float, float]
UNKNOWN = -math.inf, math.inf


class Standing(NamedTuple):
    """Bounds on a point's objective, at the best of the other variables, and on its infeasibility.

    `distance` bounds the relative change in W and in its scores that would make it feasible. If
    that is within the tolerance, the objective is that of the changed point.
    """

    objective: Range
    distance: Range
    violations: list[tuple[cp.Constraint, float]]


def standing(
    program: Program,
    W: Floats,
    b: Floats | None,
    ours: ProgramSolution,
    tol: float,
    time_limit: float | None,
) -> Standing:
    """Value a point. Without `b`, an intercept is minimised out like any other variable."""
    linear = program.paper.linear
    weights, intercept, scores = linear.W, linear.b, linear.scores
    given, whole = {weights.id: W}, {weights.id: W}
    if intercept is not None:
        whole[intercept.id] = ours.intercept if b is None else b
        given = given if b is None else whole
    (Z,) = evaluated([scores], whole)
    of_scores = max(np.linalg.norm(Z), np.linalg.norm(program.y)) or 1.0
    least = of_scores / (sp.linalg.norm(linear.X) or of_scores)  # A W that matters.

    constraints = restrictions(program)
    closed = [c for c in constraints if variables([c]).keys() <= given.keys()]
    amounts = [float(np.max(a)) for a in evaluated(closed, given)]
    violations = [v for v in zip(closed, amounts, strict=True) if not v[1] <= tol * least / 1000]
    objective = _objective(program, given, tol, time_limit)
    if not violations and math.isfinite(objective[1]):
        return Standing(objective, (0, 0), [])

    of_W = max(np.linalg.norm(W), np.linalg.norm(ours.W), least)
    change = cp.hstack([cp.vec(weights - W, "F") / of_W, cp.vec(scores - Z, "F") / of_scores])
    try:
        nearest = minimise([cp.norm(change)], constraints, linear, tol=1e-5, time_limit=time_limit)
    except SolverError:
        return Standing(objective, (0, math.inf), violations)
    if nearest.upper <= tol:
        moved = {key: nearest.values[key] for key in given}
        objective = _objective(program, moved, tol, time_limit, is_feasible=True)
    return Standing(objective, (nearest.lower, nearest.upper), violations)


def _objective(
    program: Program, given: Values, tol: float, limit: float | None, is_feasible: bool = False
) -> Range:
    """Bound the objective with some variables fixed, under the constraints that have others."""
    costs, constraints = program.parts()
    every = variables([*costs, *constraints])
    fixed = [(every[key], cp.Constant(value)) for key, value in given.items() if key in every]
    costs, constraints = substituted(costs, fixed), substituted(constraints, fixed)
    known = float(sum(evaluated([cost for cost in costs if not variables([cost])], {})))
    if not math.isfinite(known):
        return UNKNOWN
    if every.keys() <= given.keys() or (is_feasible and not _free(costs)):
        return known, known
    costs, constraints = _free(costs), _free(constraints)
    try:
        rest = minimise(costs, constraints, None, floor=-math.inf, tol=tol / 100, time_limit=limit)
    except SolverError:
        return UNKNOWN
    return known + rest.lower, known + rest.upper


def _free(parts: list[Any]) -> list[Any]:
    return [part for part in parts if variables([part])]
