"""Run the multi-task program at a scale that suits the solvers. wMTL's programs are such too."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp

from reference.errors import SolverError
from reference.primal import penalties
from reference.primal.multitask import Model, design, program
from reference.primal.penalties import Penalty
from reference.primal.solving import solvers
from reference.problems.checks import Floats, Matrix

MAX_ATTEMPTS = 4


class Fit(NamedTuple):
    """W, b, and the multiplier G of the Lagrangian term ⟨G, XW + b - Z⟩, in the shape of Z.

    v is the part of W that all tasks share, if there is one.
    """

    W: Floats
    b: Floats
    G: Floats
    v: Floats | None = None


class Attempt(NamedTuple):
    """A point, its objective, and the penalty's share of its duality gap."""

    fit: Fit
    objective: float
    slack: float


def row_space(X: Matrix, *, rotate: bool = True) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Return a dense XQ and the map V ↦ QV, where Q is orthonormal and spans the rows of X.

    Projecting W on that span keeps XW and raises no singular value, so W = QV loses nothing.
    That is false of a sparse penalty. Without `rotate`, Q only drops the columns that are all 0.
    """
    counts = (X != 0).sum(axis=0)
    used = np.flatnonzero(counts) if counts.any() else np.arange(1)
    dense, Q = sp.csr_array(X)[:, used].toarray(), None
    if rotate and len(used) > len(dense):
        Q, R = np.linalg.qr(dense.T)
        dense = R.T

    def expand(V: Floats) -> Floats:
        W = np.zeros((X.shape[1], V.shape[1]))
        W[used] = V if Q is None else Q @ V
        return W

    return dense, expand


def minimise(
    X: Floats,
    model: Model,
    penalty: Penalty,
    *,
    form: str,
    solver: str,
    tol: float,
    time_limit: float | None,
) -> Fit:
    """Return the solver's point, found at a scale where its absolute tolerances mean something.

    The first scale is a guess from the data. If the point looks unfinished, its own objective and
    norm set the scale of another attempt.
    """
    deadline = time.monotonic() + (time_limit or math.inf)
    objective = _value(model, np.zeros(len(model.rows)))
    if not objective:  # No term is ever negative, so 0 is optimal.
        W = np.zeros((X.shape[1], model.n_columns))
        v = W[:, : model.n_outputs] if penalty.shared else None
        return Fit(W, np.zeros(model.n_columns), np.zeros(len(model.rows)), v)
    # W is about 1 / s: small enough that scores are about 1, and that R(W) is at most loss(0).
    by_penalty = max(
        math.sqrt((penalty.trace_squared + penalty.ridge) / objective),
        (penalty.trace + penalty.l21 + penalty.l1) / objective,
    )
    if penalty.shared:
        by_penalty = min(by_penalty, math.sqrt(penalty.shared / objective))
    s = max(scipy.linalg.norm(X.ravel()) / math.sqrt(len(X)), by_penalty)
    attempts: list[Attempt] = []
    for _ in range(MAX_ATTEMPTS):
        left = None if time_limit is None else max(deadline - time.monotonic(), 1e-3)
        unit, expected = objective / len(X), objective
        scaled = penalty.scaled(squares=s * s, norms=s)
        try:
            build = partial(program, X / s, model, scaled, form, unit)
            U, G, *rest = solvers.run(build, solver, tol=tol, time_limit=left)
        except SolverError:
            if not attempts:
                raise
            break
        b = rest[0] if model.intercept else np.zeros(model.n_columns)
        v = rest[-1] if penalty.shared else None
        V = U if v is None else U + v[:, model.outputs]
        fit = Fit(V, b, G * unit, v)
        objective, slack = _assess(X / s, model, scaled, fit)
        unscaled = fit._replace(W=V / s, v=None if v is None else v / s)
        attempts.append(Attempt(unscaled, objective, slack))
        finished = slack <= tol * objective / 10 and objective > expected / 100
        if finished or not objective or time.monotonic() > deadline:
            break
        # With ‖W‖_* near 1, W is also of the size of D or Ω, with which it shares a cone.
        s /= np.clip(np.linalg.norm(V, "nuc"), 1e-3, 1e3)
    return min(attempts, key=lambda attempt: attempt.objective + attempt.slack).fit


def _assess(X: Floats, model: Model, penalty: Penalty, fit: Fit) -> tuple[float, float]:
    """Return the objective at a point, and the penalty's share of its duality gap."""
    A = design(X, model)
    Z = A @ fit.W.ravel(order="F") + fit.b[model.columns]
    M = (A.T @ fit.G).reshape(fit.W.shape, order="F")
    U = fit.W if fit.v is None else fit.W - fit.v[:, model.outputs]
    objective = _value(model, Z) + penalties.value(penalty, U)
    slack = abs(penalties.fenchel_slack(penalty, U, -M))
    if fit.v is not None:
        S = M.reshape(len(M), -1, model.n_outputs).sum(axis=1)
        objective += penalty.shared * np.square(fit.v).sum()
        slack += penalty.shared * np.square(fit.v + S / penalty.shared / 2).sum()
    return objective, slack


def _value(model: Model, Z: Floats) -> float:
    return float(model.loss(cp.Constant(Z)).value)
