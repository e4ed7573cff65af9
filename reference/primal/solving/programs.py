"""Solve a program that a user has extended, or say why it has no optimum."""

import math
import time
from typing import Any

import cvxpy as cp
import numpy as np

from reference.errors import InputError, SolverError
from reference.primal.parts import Values, evaluated, substituted, variables
from reference.primal.printing import described
from reference.primal.program import Program
from reference.primal.solving.minimising import Infeasible, Unbounded, is_feasible, minimise
from reference.problems.checks import Floats
from reference.solutions import ProgramCertificate, ProgramSolution, factors

SEARCH_SECONDS = 10  # For the fewest constraints that conflict.
MOST_NAMED = 6

# The best value of each of the paper's own variables, from the expression that it depends on.
BEST = {
    "D": ("U", lambda U: factors.covariance(U, "D")),
    "Omega": ("U", lambda U: factors.covariance(U.T, "Omega")),
    "slack": ("margins", lambda margins: (1 - margins).clip(0)),
}


def solve(program: Program, **options: Any) -> ProgramSolution:
    """Return a solution, with bounds from the conic form's residuals. `options` are `minimise`'s.

    Raises
    ------
    InputError
        If the program is infeasible or unbounded, or a parameter has no value.
    """
    for parameter in program.cvxpy.parameters():
        if parameter.value is None:
            raise InputError(f"the parameter {parameter.name()} has no value; set its .value")
    paper, (costs, constraints) = program.paper, program.parts(least=program.form is None)
    # None of the paper's terms is ever negative, though cvxpy cannot tell that of every loss.
    own, swaps = (
        [program.loss, *program.penalties],
        [(c, cp.Variable(nonneg=True)) for c in paper.costs],
    )
    falling = [
        c for c, signed in zip(own, substituted(own, swaps), strict=True) if not signed.is_nonneg()
    ]
    try:
        floor = -math.inf if falling else 0.0
        answer = minimise(costs, constraints, paper.linear, floor=floor, **options)
    except SolverError as error:
        _require_feasible(program, options["time_limit"])
        if not isinstance(error, Unbounded):
            raise
        raise InputError(
            f"the program is unbounded: {' + '.join(described(c, program) for c in falling)} falls "
            "without end, in a direction that nothing stops; add a penalty or a constraint"
        ) from error
    values, _, lower, upper, origin = answer
    # At the scale of the costs, constraints on much smaller numbers can seem to be met.
    if math.isinf(upper) or not is_feasible(constraints, values):
        _require_feasible(program, options["time_limit"])

    constant = paper.constant if program.loss is paper.loss.cost else 0.0
    bounds = ProgramCertificate.of(lower - constant, upper - constant, constant, origin)
    space = {name: paper.named.get(name) for name in ("label_sets", "embedding")}
    named = _by_name(program, values)
    return ProgramSolution(program.problem, repr(program), named, bounds, **space)


def _named(program: Program) -> dict[str, cp.Variable]:
    """Return every variable under a name of its own, the paper's first."""
    found = program.paper.variables.copy()
    for variable in program.cvxpy.variables():
        if found.get(name := variable.name()) is not variable:
            found[f"{name}_{len(found)}" if name in found or name in BEST else name] = variable
    return found


def _by_name(program: Program, values: Values) -> dict[str, Floats]:
    """Return the values by name, with the best of the paper's variables that were minimised out."""
    found, used = {}, variables([program.cvxpy])
    for name, variable in _named(program).items():
        if variable.id in values:
            found[name] = values[variable.id]
        elif name in BEST and variable.id in used:
            source, best = BEST[name]
            found[name] = best(*evaluated([program.paper.named[source]], values))
    return found


def assign(program: Program, solution: Any) -> None:
    """Set the `.value` of a program's variables, as cvxpy's own solve does."""
    named = _named(program)
    if isinstance(solution, ProgramSolution):
        values = solution.variables
    else:
        given = [name for name in ("W", "intercept", "v") if name in named]
        values = _by_name(program, {named[name].id: getattr(solution, name) for name in given})
    for name, variable in named.items():
        variable.value = variable.project(np.array(values[name])) if name in values else None


def restrictions(program: Program) -> list[cp.Constraint]:
    """Return the constraints, and those that functions such as the logarithm put on arguments."""
    costs, constraints = program.parts()
    sides = [side for constraint in constraints for side in constraint.args]
    return constraints + [constraint for part in costs + sides for constraint in part.domain]


def _require_feasible(program: Program, time_limit: float | None) -> None:
    """Refuse constraints that a ray shows to conflict, and name as few of them as still do."""

    def conflict(constraints: list[cp.Constraint]) -> bool:
        try:
            minimise([], constraints, program.paper.linear, tol=1e-7, time_limit=time_limit)
        except SolverError as error:
            return isinstance(error, Infeasible)
        return False

    if not conflict(few := restrictions(program)):
        return
    deadline = time.monotonic() + min(SEARCH_SECONDS, time_limit or math.inf)
    for constraint in few[::-1]:
        rest = [other for other in few if other is not constraint]
        if time.monotonic() < deadline and conflict(rest):
            few = rest
    texts = [described(constraint, program) for constraint in few[:MOST_NAMED]]
    texts += [f"{len(few) - MOST_NAMED} more"] * (len(few) > MOST_NAMED)
    raise InputError(
        f"the program is infeasible: no point has {' and '.join(texts)}; loosen a constraint"
    )
