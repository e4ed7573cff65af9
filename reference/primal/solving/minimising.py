"""Minimise any sum of convex costs on unscaled data, and bound the optimum from residuals."""

import math
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from reference.errors import SolverError
from reference.primal.linear import Linear
from reference.primal.parts import Paper, Values, evaluated, nodes, substituted, total, variables
from reference.primal.sizes import require_compilable
from reference.primal.solving import scaling, solvers
from reference.primal.solving.conic import EPSILON
from reference.problems.checks import Floats

MAX_ATTEMPTS = 5
LAST_SECONDS = 5  # For SCS, once Clarabel has failed.
NEAR = 1e-4  # Past this gap, the solver's point says nothing of the size of an optimal one.
FINEST = 2e-12  # No bound is closer than this, for rounding that is not charged term by term.
STRETCH = 1e-9  # Margins of just 1 are raised by this, since rounding may cost more than it does.


class Answer(NamedTuple):
    """A point, with bounds on the optimum. `upper` also bounds the point's own objective."""

    values: Values
    G: Floats  # The multiplier of the Lagrangian term ⟨G, scores - Z⟩.
    lower: float
    upper: float
    origin: float  # The size of the costs where every variable is 0.


class Infeasible(SolverError):
    """A ray shows that no point meets the constraints."""


class Unbounded(SolverError):
    """A ray shows that the objective falls without end, if any point is feasible."""


def _cost(costs: list[cp.Expression], values: Values) -> tuple[float, float]:
    """Return the sum of the costs, and of their sizes. NaN if cvxpy would invert a matrix."""
    if any(isinstance(node, cp.MatrixFrac) for node in nodes(costs)):  # It may be singular.
        return math.nan, sum(_cost([c], values)[1] for c in costs) if len(costs) > 1 else 0.0
    each = np.array(evaluated(costs, values), float)
    return float(each.sum()), float(abs(each[np.isfinite(each)]).sum())


def is_feasible(constraints: list[cp.Constraint], values: Values) -> bool:
    """Tell whether a point meets the constraints exactly."""
    return all(np.all(violation <= 0) for violation in evaluated(constraints, values))


def _clipped(values: Values, constraints: Iterable[cp.Constraint]) -> Values:
    """Meet the bounds on a whole variable exactly, which a solver only does to its tolerance."""
    for constraint in constraints:
        if isinstance(constraint, cp.constraints.Inequality):
            low, high = constraint.args
            for variable, bound, clip in (low, high, np.minimum), (high, low, np.maximum):
                is_whole = isinstance(variable, cp.Variable) and variable.shape == constraint.shape
                if is_whole and bound.is_constant():
                    values[variable.id] = clip(values[variable.id], bound.value)
    return values


class _Standard:
    """A program in standard form, over the weights V of `scaling.basis` and named scores Z."""

    def __init__(
        self, costs: list[Any], constraints: list[Any], linear: Any, solver: str, floor: float
    ) -> None:
        self.costs, self.constraints, self.linear = costs, constraints, linear
        self.variables = variables([*costs, *constraints, *([linear.scores] if linear else [])])
        self.start = {key: np.zeros(variable.shape) for key, variable in self.variables.items()}
        self.swaps, self.naming = self._change_basis(linear) if linear else ([], [])
        cost, *rewritten = substituted([total(costs), *constraints], self.swaps)
        self.compiled = solvers.Compiled.of(cost, self.naming + rewritten, solver)
        self.floor = 0.0 if total(costs).is_nonneg() else floor
        self.at_start, self.origin = _cost(costs, self.start)
        x, y = (np.arange(n, dtype=float) for n in self.compiled.conic.A.shape[::-1])
        places, self.constant = self.compiled.read(x, y)
        self.weights = np.isin(x, places[self.V.id] if linear else [])
        self.scores = np.isin(y, places[self.naming[0].id] if linear else [])

    def _change_basis(self, linear: Linear) -> tuple[list[Any], list[cp.Constraint]]:
        T, B = scaling.basis(linear)
        self.T, self.V, Z = T, cp.Variable(T.shape[1]), cp.Variable(B.shape[0])
        stacked = cp.reshape(T @ self.V, (linear.width, T.shape[1] // linear.width), "C")
        weights, centre = stacked[:, : linear.X.shape[1]], np.zeros(linear.width)
        swaps = [(linear.W, weights if linear.by_rows else weights.T)]
        if (b := linear.b) is not None:  # Large targets would set the scale, if not centred.
            guesses = centre, linear.means, np.log(linear.means.clip(1))
            costs = [c for c in self.costs if b.id in variables([c])]
            found = [_cost(costs, self.start | {b.id: guess})[0] for guess in guesses]
            self.start[b.id] = centre = guesses[np.nan_to_num(found, nan=np.inf).argmin()]
            swaps.append((b, stacked[:, -1] + centre))
        return [*swaps, (linear.Z, Z + centre[linear.columns])], [B @ self.V == Z]

    def point(self, x: Floats, y: Floats) -> tuple[Values, Floats, float]:
        """Return the values, G, and what rounding in the scores and in T can do to the cost."""
        values = {key: np.asarray(a, float) for key, a in self.compiled.read(x, y)[0].items()}
        if not (linear := self.linear):
            return _clipped(values, self.constraints), np.zeros(0), 0.0
        for old, new in self.swaps[:-1]:
            values[old.id] = evaluated([new], values)[0]
        G = np.zeros(linear.written.shape)
        G[linear.written] = g = np.ravel(values[self.naming[0].id])
        # V can be far larger than W, where its entries cancel.
        sizes = (abs(self.T) @ abs(values[self.V.id])).reshape(linear.width, -1)[linear.columns]
        terms = (abs(linear.X[linear.rows]) * sizes[:, : linear.X.shape[1]]).sum(axis=1)
        if linear.b is not None:
            terms += sizes[:, -1] + abs(self.start[linear.b.id])[linear.columns]
        return _clipped(values, self.constraints), G, EPSILON * abs(g) @ terms

    def attempt(self, size: float, least: Floats, solver: str, tol: float, left: Any) -> "_Attempt":
        """Solve at the scale of an objective of this size, and of variables of at least `least`."""
        unit, costs = size / (self.scores.sum() or 1), self.costs
        conic, d, E = scaling.equilibrated(
            self.compiled.conic, unit, self.weights, self.scores, least
        )
        x, y = solvers.in_worker(conic, solver, tol, left)
        if self.floor == -math.inf and np.isfinite(x).all() and conic.is_unbounded_along(x):
            return _Attempt(Unbounded(f"{solver} found the program unbounded"))
        if np.isfinite(y).all() and conic.is_infeasible_by(y):
            return _Attempt(Infeasible(f"{solver} found the program infeasible"), 1e6 * size)
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            return _Attempt(solvers.failure(solver, "its numbers are not finite"))

        lower, upper = (unit * bound + self.constant for bound in conic.bounds(x, y))
        is_near = 0 <= upper - lower <= NEAR * max(size, abs(upper))
        values, G, rounding = self.point(d * x, E @ y)
        value = _cost(costs, values)[0]
        if value > upper + tol * abs(upper) / 10 and not self.constraints:
            stretched = values | {key: (1 + STRETCH) * values[key] for key in self.variables}
            if (lesser := _cost(costs, stretched)[0]) < value:
                values, value = stretched, lesser
        rounding += EPSILON * abs(self.constant)
        found = max(abs(lower), abs(upper)) if is_near else abs(value)
        lower, upper = lower - rounding, np.fmax(upper, value) + rounding
        width = np.nan_to_num(abs(upper - lower), nan=math.inf)
        is_to_scale = is_near and (not costs or found > size / 100)
        gap = (width / found if costs else 0) if is_to_scale else math.inf
        lower, upper = lower - FINEST * abs(lower), upper + FINEST * abs(upper)
        if not is_near:
            is_bound = math.isfinite(value) and is_feasible(self.constraints, values)
            lower = -math.inf
            upper = value + EPSILON * abs(value) + rounding if is_bound else math.inf
        bounds = float(max(lower, self.floor)), float(upper)
        answer = Answer(values, G, *bounds, self.origin)
        return _Attempt(answer, found, abs(d * x), width, is_near, gap)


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
    solver: str | None = None,
    tol: float,
    time_limit: float | None,
) -> Answer:
    """Return the best of a few attempts, each at the scale that the one before it found.

    The costs never sum to less than `floor`, which is 0 or -∞. A paper's are never negative, though
    cvxpy cannot tell that of every loss.

    Raises
    ------
    SolverError
        If no attempt ends on a point. It is an `Infeasible` or an `Unbounded` if a ray says why.
    """
    deadline = time.monotonic() + (time_limit or math.inf)
    chosen = solvers.choose(solver, require_compilable([*costs, *constraints]))
    program = _Standard(costs, constraints, linear, chosen, floor)
    if program.at_start == program.floor and is_feasible(constraints, program.start):
        values, G, _ = program.point(*map(np.zeros, program.compiled.conic.A.shape[::-1]))
        return Answer(values, G, 0.0, 0.0, program.origin)

    attempts: list[_Attempt] = []
    tried, least = [program.origin or 1.0], np.zeros(len(program.weights))
    for k in range(MAX_ATTEMPTS + 1):
        if k == MAX_ATTEMPTS:  # Clarabel can stall at every scale, even on an easy program.
            if solver or chosen == "SCS" or (linear and any(a.is_near for a in attempts)):
                break
            chosen, least, tried = "SCS", 0 * least, tried[:1]
            deadline = min(deadline, time.monotonic() + LAST_SECONDS)
        left = None if math.isinf(deadline) else max(deadline - time.monotonic(), 1e-3)
        try:
            last = program.attempt(tried[-1], least, chosen, tol, left)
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
            tried.append(next((size for size in options if _is_new(size, tried)), tried[0]))

    answers = [(a.result, a.width) for a in attempts if isinstance(a.result, Answer)]
    if not answers:
        raise next(a.result for a in attempts if isinstance(a.result, SolverError))
    return min(answers, key=lambda pair: (pair[0].upper - pair[0].lower, pair[1]))[0]


def fit(paper: Paper, **options: Any) -> tuple[Floats, Answer]:
    """Minimise a paper's program as it stands. Return W for every feature, and the answer."""
    linear = paper.linear
    answer = minimise(paper.costs, [*paper.constraints.values()], linear, **options)
    W = answer.values[linear.W.id]
    return linear.expanded(W.T).T if linear.by_rows else linear.expanded(W), answer


def _is_new(size: float, tried: list[float]) -> bool:
    return 0 < size < math.inf and all(abs(math.log10(size) - math.log10(s)) > 1 for s in tried)
