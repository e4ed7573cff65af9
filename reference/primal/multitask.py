"""MTFL, MTRL, STL and their mixtures as one cvxpy program (Hamaguchi et al., §3.3 and §3.4)."""

import cvxpy as cp
import numpy as np

from reference.primal import penalties
from reference.primal.linear import Linear
from reference.primal.losses import LOSSES
from reference.primal.parts import Paper, Term
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats


def program(problem: MultiTaskProblem, form: str, reduced: bool) -> Paper:
    """Return loss + R(U) + shared·‖v‖², where w_t = v + u_t. Without shared weights, W is U."""
    Y, task, c, T = problem.targets, problem.task_index, problem.row_weights, problem.n_tasks
    totals = np.bincount(task, c, T)
    shares = c / np.where(totals, totals, 1)[task]  # They sum to 1 in each task.
    linear, K = _linear(problem, shares, reduced), problem.n_outputs

    i, s = np.flatnonzero(c), problem.loss_scale * (shares if problem.task_mean else c)
    Z = cp.reshape(linear.scores, Y.shape, "C")
    each = LOSSES[problem.loss](Y[i], Z[i], **problem.loss_parameters)
    loss = Term(_loss_text(problem), cp.sum(s[i] @ each))

    U, on_v = linear.W, []
    if problem.shared:
        v = cp.Variable((U.shape[0], K), "v")
        U = linear.W - v[:, np.arange(T * K) % K]
        on_v = [Term(f"{problem.shared:.10g} ||v||_F^2", problem.shared * cp.sum(cp.square(v)))]
    penalty = on_v + penalties.terms(problem, U, form, "U" if problem.shared else "W")
    bounds = _bounds(linear.W, *problem.box) if problem.bounds else {}
    return Paper(linear, loss, penalty, {"U": U, "y": Y.reshape(linear.scores.shape)}, bounds)


def _linear(problem: MultiTaskProblem, shares: Floats, reduced: bool) -> Linear:
    """A row is scored by the K columns of its task. If K is 1, the scores are a vector."""
    K, width = problem.n_outputs, problem.n_tasks * problem.n_outputs
    columns, counted = problem.task_index[:, None] * K + np.arange(K), shares[:, None] > 0
    means = np.bincount(columns.ravel(), (shares[:, None] * problem.targets).ravel(), width)
    tied = width if problem.shared or problem.penalties.keys() & penalties.TIE_COLUMNS else K
    columns, counted = (columns, counted) if K > 1 else (columns[:, 0], counted[:, 0])
    guess = means if problem.intercept else None
    return Linear(problem, width, counted, reduced, tied, columns=columns, means=guess)


def _bounds(W: cp.Variable, lower: Floats, upper: Floats) -> dict[str, cp.Constraint]:
    sides = {"W >= lower": (lower, lower <= W), "W <= upper": (upper, upper >= W)}
    return {
        f"{text[:5]}{at[0, 0]:.10g}" if at.min() == at.max() else text: constraint
        for text, (at, constraint) in sides.items()
        if np.isfinite(at).any()
    }


def _loss_text(problem: MultiTaskProblem) -> str:
    scale = f"{problem.loss_scale:.10g} " * (problem.loss_scale != 1)
    rows = "mean_i" if problem.task_mean else "sum_i"
    if problem.task_mean and problem.sample_weight is not None:
        rows = "(1 / sum_i c_i) sum_i"
    given = "".join(f" [{name} = {value:.10g}]" for name, value in problem.loss_parameters.items())
    return f"{scale}sum_t {rows} c_i {problem.loss_term.formula}{given}"
