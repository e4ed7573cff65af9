"""Minimise any sum of convex costs on unscaled data, and bound the optimum from residuals."""

import math
import time
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from reference.errors import SolverError
from reference.primal.linear import Linear
from reference.primal.parts import Paper, Values, evaluated, total
from reference.primal.sizes import require_compilable
from reference.primal.solving import scaling, solvers
from reference.primal.solving.conic import EPSILON
from reference.primal.solving.standard import Standard, cost_at
from reference.problems.checks import Floats

MAX_ATTEMPTS = 5
LAST_SECONDS = 5  # For SCS, once Clarabel has failed.
NEAR = 1e-4  # Past this gap, the solver's point says nothing of the size of an optimal one.
FINEST = 2e-12  # No bound is closer than this, for rounding that is not charged term by term.
STRETCH = 1e-9  # Margins of just 1 are raised by this, since rounding may cost more than it does.


class Answer(NamedTuple):
    """A point and its multipliers, with bounds on the optimum. `upper` holds at the point too."""

    values: Values
    G: Floats  # The multiplier of the Lagrangian term ⟨G, scores - Z⟩.
    lower: float
    upper: float
    origin: float = 0.0  # The size of the costs where every variable is 0.


class Infeasible(SolverError):
    """A ray shows that no point meets the constraints."""


class Unbounded(SolverError):
    """A ray shows that the objective falls without end, if any point is feasible."""


def is_feasible(constraints: list[cp.Constraint], values: Values) -> bool:
    """Tell whether a point meets the constraints exactly."""
    return all(np.all(violation <= 0) for violation in evaluated(constraints, values))


class _Attempt(NamedTuple):
    """How a solve ended, with the sizes of the objective and of the variables that it found."""

    result: Answer | SolverError
    size: float = math.nan
    x: Floats | None = None
    width: float = math.inf  # Of the bounds, before they are given up for not being near.
    is_near: bool = False
    gap: float = math.inf  # Relative, and only if the solve was at about the right scale.


@np.errstate(all="ignore")  # A solver that fails may end anywhere.
def minimise(
    costs: list[cp.Expression],
    constraints: list[cp.Constraint],
    linear: Linear | None,
    *,
    floor: float = 0,
    size: float = 1,
    solver: str | None = None,
    tol: float,
    time_limit: float | None,
) -> Answer:
    """Return the best of a few attempts, each at the scale that the one before it found.

    The costs never sum to less than `floor`, which is 0 or -∞. A paper's are never negative, though
    cvxpy cannot tell that of every loss. The first scale is that of the costs at 0, or else `size`.

    Raises
    ------
    SolverError
        If no attempt ends on a point. It is an `Infeasible` or an `Unbounded` if a ray says why.
    """
    deadline = time.monotonic() + (time_limit or math.inf)
    chosen = solvers.choose(solver, require_compilable([*costs, *constraints]))
    form = Standard(costs, constraints, linear, chosen)
    (at_start, origin), floor = cost_at(costs, form.start), 0 if total(costs).is_nonneg() else floor
    if at_start == floor and is_feasible(constraints, form.start):
        values, G, _ = form.point(*map(np.zeros, form.conic.A.shape[::-1]))
        return Answer(values, G, 0.0, 0.0, origin)

    attempts: list[_Attempt] = []
    tried, least = [origin or size], np.zeros(len(form.weights))
    for k in range(MAX_ATTEMPTS + 1):
        if k == MAX_ATTEMPTS:  # Clarabel can stall at every scale, even on an easy program.
            if solver or chosen == "SCS" or (linear and any(a.is_near for a in attempts)):
                break
            chosen, least, tried = "SCS", 0 * least, tried[:1]
            deadline = min(deadline, time.monotonic() + LAST_SECONDS)
        left = None if math.isinf(deadline) else max(deadline - time.monotonic(), 1e-3)
        try:
            last = _attempt(form, floor, tried[-1], least, chosen, tol, left)
        except SolverError as error:
            attempts.append(_Attempt(error))
            break
        # A later scale, or one that costs set, can make a distant point look like a ray.
        if isinstance(last.result, Unbounded if costs else Infeasible) and not attempts:
            raise last.result
        attempts.append(last)
        # A certificate may lose a digit more, so a second attempt is spent on that.
        if min(a.gap for a in attempts) <= (tol if k else tol / 10) or time.monotonic() > deadline:
            break
        if last.x is not None and not _is_new(last.size, tried) and not least.any():
            least = last.x
        else:  # The same scale would give the same answer.
            options = last.size, *(tried[-1] * factor for factor in (30, 1 / 900, 1e3, 1e-4, 1e-6))
            tried.append(next((other for other in options if _is_new(other, tried)), tried[0]))

    answers = [(a.result, a.width) for a in attempts if isinstance(a.result, Answer)]
    if not answers:
        raise next(a.result for a in attempts if isinstance(a.result, SolverError))
    best, _ = min(answers, key=lambda pair: (pair[0].upper - pair[0].lower, pair[1]))
    return best._replace(origin=origin)


def fit(paper: Paper, **options: Any) -> tuple[Floats, Answer]:
    """Minimise a paper's program as it stands. Return W for every feature, and the answer."""
    linear = paper.linear
    answer = minimise(paper.costs, [*paper.constraints.values()], linear, **options)
    W = answer.values[linear.W.id]
    return linear.expanded(W.T).T if linear.by_rows else linear.expanded(W), answer


def _attempt(
    form: Standard, floor: float, size: float, least: Floats, solver: str, tol: float, left: Any
) -> _Attempt:
    """Solve at the scale of an objective of this size, and of variables of at least `least`."""
    unit, costs = size / (form.scores.sum() or 1), form.costs
    conic, d, E = scaling.equilibrated(form.conic, unit, form.weights, form.scores, least)
    x, y = solvers.in_worker(conic, solver, tol, left)
    if floor == -math.inf and np.isfinite(x).all() and conic.is_unbounded_along(x):
        return _Attempt(Unbounded(f"{solver} found the program unbounded"))
    if np.isfinite(y).all() and conic.is_infeasible_by(y):
        return _Attempt(Infeasible(f"{solver} found the program infeasible"), 1e6 * size)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        return _Attempt(solvers.failure(solver, "its numbers are not finite"))

    lower, upper = (unit * bound + form.constant for bound in conic.bounds(x, y))
    is_near = 0 <= upper - lower <= NEAR * max(size, abs(upper))
    values, G, rounding = form.point(d * x, E @ y)
    value = cost_at(costs, values)[0]
    if value > upper + tol * abs(upper) / 10 and not form.constraints:
        stretched = values | {key: (1 + STRETCH) * values[key] for key in form.start}
        if (lesser := cost_at(costs, stretched)[0]) < value:
            values, value = stretched, lesser
    rounding += EPSILON * abs(form.constant)
    found = max(abs(lower), abs(upper)) if is_near else abs(value)
    lower, upper = lower - rounding, np.fmax(upper, value) + rounding
    width = np.nan_to_num(abs(upper - lower), nan=math.inf)
    is_to_scale = is_near and (not costs or found > size / 100)
    gap = (width / found if costs else 0) if is_to_scale else math.inf
    lower, upper = lower - FINEST * abs(lower), upper + FINEST * abs(upper)
    if not is_near:
        is_bound = math.isfinite(value) and is_feasible(form.constraints, values)
        lower = -math.inf
        upper = value + EPSILON * abs(value) + rounding if is_bound else math.inf
    answer = Answer(values, G, float(max(lower, floor)), float(upper))
    return _Attempt(answer, found, abs(d * x), width, is_near, gap)


def _is_new(size: float, tried: list[float]) -> bool:
    return 0 < size < math.inf and all(abs(math.log10(size) - math.log10(s)) > 1 for s in tried)
