"""A program in the standard form of the conic solvers, and an adapter for each of them.

Nothing here needs cvxpy, so that the process which runs a solver starts quickly.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.primal.solving.cones import Cones
from reference.problems.checks import Floats, Ints, Matrix

EPSILON = 2.0**-50  # Rounding, relative to the terms of a sum.
REACH = 2  # No entry of an optimal x or y is taken to exceed REACH · (1 + the solver's own).
RAY = 1e-7  # The share of its terms that is left of a sum which cancels along a ray.

Point = tuple[Floats, Floats]  # Where a solver ended, and its multipliers.


class Conic(NamedTuple):
    """Minimise ½xᵀPx + cᵀx, with b - Ax in `cones`."""

    P: Matrix
    c: Floats
    A: Matrix
    b: Floats
    cones: Cones

    def bounds(self, x: Floats, y: Floats) -> tuple[float, float]:
        """Bound the optimum from any x and y, at a scale where their entries are about 1.

        With y moved into the dual cone and r = Px + Aᵀy + c, no feasible x* has a value under
        -½xᵀPx - bᵀy + rᵀx*. And x is feasible once b moves by some e, which lowers the optimum by
        at most |e|ᵀ|y*|. Both hold for certain. What is assumed is the size of x* and y*: `REACH`.
        """
        P, c, A, b, K = self
        y, s, curvature = K.entered(y, dual=True), b - A @ x, x @ (P @ x) / 2
        r, e = P @ x + A.T @ y + c, K.entered(s) - s
        rounding = EPSILON * (curvature + abs(c) @ abs(x) + abs(y) @ (abs(b) + abs(A) @ abs(x)))
        lower = -curvature - b @ y - REACH * abs(r) @ (1 + abs(x))
        upper = curvature + c @ x + REACH * abs(e) @ (1 + abs(y))
        return lower - rounding, upper + rounding

    def is_infeasible_by(self, y: Floats) -> bool:
        """Tell whether Aᵀy = 0 and bᵀy < 0 in the dual cone, which no feasible x allows."""
        y = self.cones.entered(y, dual=True)
        left = abs(self.A.T @ y).max()
        cancels = left <= RAY * (abs(self.A.T) @ abs(y)).max()
        return bool(cancels and self.b @ y < -left / np.sqrt(RAY) - EPSILON * abs(self.b) @ abs(y))

    def is_unbounded_along(self, x: Floats) -> bool:
        """Tell whether x is a direction that stays feasible, and on which the objective falls."""
        s, fall = -(self.A @ x), -self.c @ x
        left = max(abs(self.cones.entered(s) - s).max(), abs(self.P @ x).max())
        size = max((abs(self.A) @ abs(x)).max(), abs(x).max())  # A variable may be in no row of A.
        main = x * (abs(x) > np.sqrt(RAY) * abs(x).max())  # The slightest curvature would stop it.
        is_straight = main @ (self.P @ main) <= RAY * abs(main) @ (abs(self.P) @ abs(main))
        return bool(is_straight and left <= RAY * size and left < RAY * fall)


# A gap adds up the errors of all the constraints, so each must be met far more closely than tol.
# At tol = 1e-7 that is to 1e-12 for the interior-point solvers, and to 1e-10 for SCS.


def by_scs(conic: Conic, tol: float, time_limit: float | None) -> Point:
    """Run SCS, a first-order method."""
    import scs

    eps = min(max(tol / 1e3, 1e-13), 1e-6)
    data = {"P": sp.triu(conic.P, format="csc"), "c": conic.c, "A": conic.A, "b": conic.b}
    cones = dict(zip(("z", "l", "q", "s", "ep", "p"), conic.cones, strict=True))
    options = {"eps_abs": eps, "eps_rel": eps, "time_limit_secs": time_limit or 0}
    result = scs.solve(data, cones, max_iters=100_000, verbose=False, **options)
    return result["x"], result["y"]


def by_clarabel(conic: Conic, tol: float, time_limit: float | None) -> Point:
    """Run Clarabel, an interior-point method."""
    import clarabel

    K, settings = conic.cones, clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, time_limit or np.inf
    eps = min(max(tol / 1e5, 1e-14), 1e-8)
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = eps
    cones = [clarabel.ZeroConeT(K.zero), clarabel.NonnegativeConeT(K.nonnegative)]
    cones += map(clarabel.SecondOrderConeT, K.second_order)
    cones += map(clarabel.PSDTriangleConeT, K.semidefinite)
    cones += [clarabel.ExponentialConeT()] * K.exponential
    cones += map(clarabel.PowerConeT, K.power)

    rows = np.arange(len(conic.b))
    for block, i, j in K.triangles():  # Clarabel lists the other triangle.
        rows[block] = block[np.lexsort((i, j))]
    P, A = sp.triu(conic.P, format="csc"), _rows(conic.A, rows)
    solver = partial(clarabel.DefaultSolver, P, conic.c, A, conic.b[rows], cones)
    is_curved = K.second_order or K.semidefinite or K.exponential or K.power
    result = None if is_curved else solver(settings).solve()
    if result is None or str(result.status) not in ("Solved", "MaxTime"):
        # Its defaults suit 1e-8. For more digits, steps must be exact and clear of curved cones.
        settings.iterative_refinement_reltol = settings.iterative_refinement_abstol = 1e-15
        settings.iterative_refinement_stop_ratio = 1.5
        settings.max_step_fraction = 0.9 if is_curved else 0.99
        settings.time_limit = max(settings.time_limit - (result.solve_time if result else 0), 1e-3)
        result = solver(settings).solve()
    return np.array(result.x), np.array(result.z)[rows.argsort()]


def by_ecos(conic: Conic, tol: float, time_limit: float | None) -> Point:
    """Run ECOS, an interior-point method. It has no P, no clock, and only the first four cones."""
    import ecos

    K, rows = conic.cones, np.arange(len(conic.b))
    triples = rows[len(rows) - 3 * K.exponential :].reshape(-1, 3)
    triples[:] = triples[:, [0, 2, 1]]  # Its exponential cone has the last two swapped.
    equal, other = rows[: K.zero], rows[K.zero :]
    eps = min(max(tol / 1e5, 1e-14), 1e-8)
    equalities: list[Any] = [_rows(conic.A, equal), conic.b[equal]] if K.zero else []
    dims = {"l": K.nonnegative, "q": K.second_order, "e": K.exponential}
    options = {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200, "verbose": False}
    G, h = _rows(conic.A, other), conic.b[other]
    result = ecos.solve(conic.c, G, h, dims, *equalities, **options)
    return result["x"], np.concatenate([result["y"], result["z"]])[rows.argsort()]


def _rows(A: Matrix, rows: Ints) -> Matrix:
    return sp.csc_matrix(A.tocsr()[rows])


SOLVERS: dict[str, Callable[[Conic, float, float | None], Point]] = {
    "CLARABEL": by_clarabel,
    "ECOS": by_ecos,
    "SCS": by_scs,
}
