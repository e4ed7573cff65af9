"""Have cvxpy write a program in standard form, in well separated weights, and read a point back."""

import math
from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.primal.linear import Linear
from reference.primal.parts import Values, evaluated, nodes, substituted, total, variables
from reference.primal.solving import scaling, solvers
from reference.primal.solving.cones import Cones
from reference.primal.solving.conic import EPSILON, Conic
from reference.problems.checks import Floats


class Standard:
    """A program as a `Conic`, over the weights V of `scaling.basis` and their scores Z.

    `weights` marks V among its variables, and `scores` the rows that define Z. `start` is the point
    that its origin stands for, and `constant` is what it leaves out of the objective.
    """

    def __init__(self, costs: list[Any], constraints: list[Any], linear: Any, solver: str) -> None:
        self.costs, self.constraints, self.linear = costs, constraints, linear
        own = variables([*costs, *constraints, *([linear.scores] if linear else [])])
        self.start = {key: np.zeros(variable.shape) for key, variable in own.items()}
        self.swaps, self.naming = self._change_basis(linear) if linear else ([], [])
        cost, *rewritten = substituted([total(costs), *constraints], self.swaps)
        problem = cp.Problem(cp.Minimize(cost), self.naming + rewritten)
        options = {"use_quad_obj": solver != "ECOS"}
        try:
            data, *self.back = problem.get_problem_data(
                cp.SCS, ignore_dpp=True, solver_opts=options
            )
        except (cp.SolverError, ValueError) as error:
            raise solvers.failure(solver, str(error)) from error
        self.conic = _conic(data, solver)
        x, y = (np.arange(n, dtype=float) for n in self.conic.A.shape[::-1])
        places, self.constant = self._read(x, y)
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
            found = [cost_at(costs, self.start | {b.id: guess})[0] for guess in guesses]
            self.start[b.id] = centre = guesses[np.nan_to_num(found, nan=np.inf).argmin()]
            swaps.append((b, stacked[:, -1] + centre))
        return [*swaps, (linear.Z, Z + centre[linear.columns])], [B @ self.V == Z]

    def point(self, x: Floats, y: Floats) -> tuple[Values, Floats, float]:
        """Return the values, G, and what rounding in the scores and in T can do to the cost."""
        values = self._read(x, y)[0]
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

    def _read(self, x: Floats, y: Floats) -> tuple[Values, float]:
        # In the layout of SCS's own result. cvxpy adds the objective's constant to `pobj`.
        info = {"status_val": 1, "pobj": 0.0, "iter": 0, "solve_time": 0, "setup_time": 0}
        chain, inverse = self.back
        point = chain.invert({"x": x, "y": y, "info": info}, inverse)
        found = point.primal_vars | point.dual_vars
        return {key: np.asarray(a, float) for key, a in found.items()}, point.opt_val


def _conic(data: dict[str, Any], solver: str) -> Conic:
    """Read the form that cvxpy writes for SCS, and refuse a solver that lacks its cones."""
    K, n = data["dims"], len(data["c"])
    if solver == "ECOS" and (K.psd or K.p3d):
        kind = "positive semi-definite" if K.psd else "power"
        raise InputError(
            f"solver is 'ECOS', which lacks the {kind} cone that this program needs; "
            "use 'CLARABEL' or 'SCS'"
        )
    P = data.get("P", sp.csc_array((n, n)))
    cones = Cones(K.zero, K.nonneg, K.soc, K.psd, K.exp, K.p3d)
    is_open = np.isposinf(data["b"])  # An infinite bound becomes 0 ≤ 1.
    A, b = sp.diags_array(1.0 * ~is_open) @ data["A"], np.where(is_open, 1, data["b"])
    return Conic(P, data["c"], sp.csc_array(A), b, cones)


def cost_at(costs: list[cp.Expression], values: Values) -> tuple[float, float]:
    """Return the sum of the costs, and of their sizes. NaN if cvxpy would invert a matrix."""
    if any(isinstance(node, cp.MatrixFrac) for node in nodes(costs)):  # It may be singular.
        return math.nan, sum(cost_at([c], values)[1] for c in costs) if len(costs) > 1 else 0.0
    each = np.array(evaluated(costs, values), float)
    return float(each.sum()), float(abs(each[np.isfinite(each)]).sum())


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
