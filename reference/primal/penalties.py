"""The multi-task penalty in cvxpy, in three forms with one minimum (Hamaguchi et al., §3)."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from reference.problems import checks
from reference.problems.checks import Floats

FORMS = ("mtfl", "mtrl", "nuclear")

Term = tuple[cp.Expression, list[cp.Constraint]]


class Penalty(NamedTuple):
    """R(W) = trace_squared·‖W‖_*² + trace·‖W‖_* + ridge·‖W‖_F² + l21·‖W‖_2,1 + l1·‖W‖_1.

    `shared` is no part of R. It is the price of the shared weights, or 0 if there are none.
    """

    trace_squared: float = 0.0
    trace: float = 0.0
    ridge: float = 0.0
    l21: float = 0.0
    l1: float = 0.0
    shared: float = 0.0

    @property
    def needs_psd_cone(self) -> bool:
        return bool(self.trace_squared or self.trace)

    @property
    def is_sparse(self) -> bool:
        """Whether R tells the features apart, and so changes when they are rotated."""
        return bool(self.l21 or self.l1)

    def scaled(self, *, squares: float, norms: float) -> "Penalty":
        """Return the penalty with its terms of degree 2 and of degree 1 divided by these."""
        return Penalty(
            trace_squared=self.trace_squared / squares,
            trace=self.trace / norms,
            ridge=self.ridge / squares,
            l21=self.l21 / norms,
            l1=self.l1 / norms,
            shared=self.shared / squares,
        )


def choose_form(form: str | None) -> str:
    """Return a form. The default is the nuclear norm, on which the solvers converge fastest."""
    form = "nuclear" if form is None else form
    checks.choice(form, "form", FORMS)
    return form


def feature_form(W: cp.Expression) -> Term:
    """Return §3.3's tr(Wᵀ D⁺ W), with tr D = 1. Its minimum over D is ‖W‖_*².

    `matrix_frac` imposes range(W) ⊆ range(D), and also D ⪰ 0, which the paper leaves out.
    """
    D = cp.Variable((W.shape[0], W.shape[0]), symmetric=True)
    return cp.matrix_frac(W, D), [cp.trace(D) == 1]


def task_form(W: cp.Expression) -> Term:
    """Return §3.4's tr(W Ω⁻¹ Wᵀ), with tr Ω = 1. Its minimum over Ω is ‖W‖_*²."""
    Omega = cp.Variable((W.shape[1], W.shape[1]), symmetric=True)
    return cp.matrix_frac(W.T, Omega), [cp.trace(Omega) == 1]


def unsquared_form(W: cp.Expression) -> cp.Expression:
    """Return (tr(Wᵀ D⁺ W) + tr D) / 2, with tr D free. Its minimum over D is ‖W‖_*.

    The paper has no such term. Given Wᵀ, the variable is Ω.
    """
    D = cp.Variable((W.shape[0], W.shape[0]), symmetric=True)
    return (cp.matrix_frac(W, D) + cp.trace(D)) / 2


def write(penalty: Penalty, W: cp.Expression, form: str) -> Term:
    """Return R(W) and the constraints on its own variables. A weight of 0 adds no cone."""
    cost, constraints = cp.Constant(0), []
    if penalty.ridge:
        # Squared entry by entry, because ECOS loses digits on the one large cone of sum_squares.
        cost += penalty.ridge * cp.sum(cp.square(W))
    if penalty.l21:
        cost += penalty.l21 * cp.sum(cp.norm(W, 2, axis=1))  # §3.3's norm, with U = I.
    if penalty.l1:
        cost += penalty.l1 * cp.sum(cp.abs(W))  # §2.2.
    if form == "nuclear":
        norm = cp.normNuc(W)  # One atom for both terms, so that they share a cone.
        squared = cp.square(norm)
    else:
        norm = unsquared_form(W if form == "mtfl" else W.T)
        squared, unit_trace = feature_form(W) if form == "mtfl" else task_form(W)
        constraints = unit_trace if penalty.trace_squared else []
    if penalty.trace_squared:
        cost += penalty.trace_squared * squared
    if penalty.trace:
        cost += penalty.trace * norm
    return cost, constraints


def value(penalty: Penalty, W: Floats) -> float:
    """Return R(W) for an array."""
    if penalty.is_sparse:
        squares = (W * W).sum(axis=1)
        norms = penalty.l21 * np.sqrt(squares).sum() + penalty.l1 * np.abs(W).sum()
        return norms + penalty.ridge * squares.sum()
    sigma = np.linalg.svd(W, compute_uv=False)
    norm = sigma.sum()
    return penalty.trace_squared * norm**2 + penalty.trace * norm + penalty.ridge * sigma @ sigma


def fenchel_slack(penalty: Penalty, W: Floats, M: Floats) -> float:
    """Return R(W) + R*(M) - ⟨M, W⟩, which is 0 if and only if M ∈ ∂R(W).

    Under `trace` alone R* is 0 or infinite, so M's excess over its bound is priced at ‖W‖_*.
    Under `l21` and `l1` without `ridge`, it is priced at ‖W‖_2,1.
    """
    if penalty.is_sparse:
        return value(penalty, W) + _sparse_conjugate(penalty, W, M) - (M * W).sum()
    a, c = penalty.trace_squared, penalty.ridge
    excess = np.maximum(np.linalg.svd(M, compute_uv=False) - penalty.trace, 0)
    if c:
        # R* is the least of τ²/4a + ‖(excess - τ)₊‖²/4c, reached at τ = a·price.
        price = (np.cumsum(excess) / (c + a * np.arange(1, len(excess) + 1))).max()
        rest = np.maximum(excess - a * price, 0)
        conjugate = (a * price * price + rest @ (rest / c)) / 4
    else:
        conjugate = excess[0] * (excess[0] / a / 4 if a else np.linalg.norm(W, "nuc"))
    return value(penalty, W) + conjugate - (M * W).sum()


def _sparse_conjugate(penalty: Penalty, W: Floats, M: Floats) -> float:
    lengths = np.linalg.norm(np.maximum(np.abs(M) - penalty.l1, 0), axis=1)
    excess = np.maximum(lengths - penalty.l21, 0)
    if penalty.ridge:
        return excess @ excess / penalty.ridge / 4
    return excess.max() * np.linalg.norm(W, axis=1).sum()
