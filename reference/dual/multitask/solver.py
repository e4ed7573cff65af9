"""MTFL, MTRL, STL and their mixtures (Hamaguchi et al., §3), by way of the Fenchel dual."""

from collections.abc import Callable

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask import convex, margins
from reference.dual.multitask.form import MAX_SORTED, Form
from reference.dual.multitask.least_norm import shortest
from reference.dual.multitask.multipliers import first_multipliers
from reference.dual.multitask.terms import Ridge
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.problems.terms import Targets
from reference.solutions import MultiTaskSolution
from reference.solutions.expansion import dense

# An intercept that fits its task clears the margin by this share of the terms of a score.
CLEARANCE = 1e-12


def solve(
    problem: MultiTaskProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: MultiTaskSolution | None = None,
) -> MultiTaskSolution:
    """Return the best primal and dual points found on the way to a relative gap of `tol`.

    `start` is a solution for the same data, perhaps under other penalty weights.
    """
    clock, task, n = Clock(time_limit), problem.task_index, len(problem.task_index)
    own, sign = loss_weights(problem), _only_class(problem)
    rows, first = _distinct_rows(problem)
    s = np.bincount(first, own, n)  # A row takes the weight of its copies, and their G.
    # Rows of no weight are left out, and so are those of tasks that an intercept fits.
    rows = rows[((s > 0) & (sign[task] == 0))[rows]]
    rows = rows[np.argsort(task[rows], kind="stable")]
    form = Form(problem, rows, s[rows])
    model, W, G = form.model, form.first_weights(start), None
    if start is not None and start.dual is not None:
        G = np.transpose([np.bincount(first, g, n) for g in start.dual.T])[rows] @ form.basis.T
    best = convex.minimise(model, W, G, tol=tol, clock=clock, progress=progress)

    W, v, b = form.weights(shortest(model, best) if model.is_unpenalised else best.W)
    if _has_margin(problem):
        ends = np.cumsum(form.sizes)[:-1]
        Z = np.split(model.scores(best.W), ends)
        W, b, stretch = margins.kept(problem, np.split(rows, ends), W, b, Z)
        v = stretch * v
    for t in np.flatnonzero(sign):
        X, w = problem.features[(task == t) & (s > 0)], W[:, t]
        b[t] = sign[t] * (1 + (CLEARANCE * abs(X) @ abs(w) - sign[t] * X @ w).max())
    dual = np.zeros((n, problem.n_outputs))
    dual[rows] = best.G @ form.basis
    dual = dual[first] * (own / np.where(own, s[first], 1))[:, None]
    parts = None
    if best.parts:
        each = zip(model.terms, first_multipliers(model, best.G, best.parts), strict=True)
        parts = {term.name: form.restore(part) for term, part in each if term != Ridge(0)}
    shared = None if problem.shared is None else v
    return MultiTaskSolution(problem, W, b, dual, v=shared, parts=parts)


def loss_weights(problem: MultiTaskProblem) -> Floats:
    """Return s_t c_i for each row."""
    c, task = problem.row_weights, problem.task_index
    totals = np.bincount(task, c)[task] if problem.task_mean else 1
    return problem.loss_scale * c / np.where(c > 0, totals, 1)


def _distinct_rows(problem: MultiTaskProblem) -> tuple[Ints, Ints]:
    """Return the distinct rows, in an order that their values fix, and each row's first copy.

    The methods amplify rounding up to `tol`. So only this gives the same digits of W however the
    rows are shuffled, and whether they are repeated or weighted.
    """
    n, d = problem.features.shape
    if n * d > MAX_SORTED:
        return np.arange(n), np.arange(n)
    parts = problem.task_index, dense(problem.features[:]), problem.targets
    table = np.ascontiguousarray(np.column_stack(parts))
    _, rows, index = np.unique(
        table.view(f"V{table[0].nbytes}").ravel(), return_index=True, return_inverse=True
    )
    return rows, rows[index]


def _has_margin(problem: MultiTaskProblem) -> bool:
    """Return whether the loss is 0 once yz >= 1, as the hinge is."""
    return problem.loss_term.targets is Targets.SIGNS and not problem.loss_term.probabilities


def _only_class(problem: MultiTaskProblem) -> Floats:
    """Return ±1 for each task of one class whose intercept can bring its loss to 0, or else 0."""
    if not (problem.intercept and _has_margin(problem)):
        return np.zeros(problem.n_tasks)
    y = problem.targets[:, 0] * (problem.row_weights > 0)
    positive, negative = (np.sign(np.bincount(problem.task_index, y == k)) for k in (1, -1))
    return positive - negative
