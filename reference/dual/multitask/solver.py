"""MTFL, MTRL, STL and their mixtures (Hamaguchi et al., §3), by way of the Fenchel dual."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex, margins, penalties, tables
from reference.dual.multitask.features import FEW_ENTRIES, Features
from reference.dual.multitask.least_norm import shortest
from reference.dual.multitask.losses import LOSSES, Softmax, contrasts
from reference.dual.multitask.magnitudes import Lengths, SingularValues
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import first_multipliers
from reference.dual.multitask.terms import Ridge
from reference.problems import MultiTaskProblem, stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.terms import Targets
from reference.solutions import MultiTaskSolution
from reference.solutions.expansion import dense

# An intercept that fits its task clears the margin by this share of the terms of a score.
CLEARANCE = 1e-12
MAX_SORTED = 10**4  # Entries of X. Sorting ten times as many costs a tenth of a quick solve.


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


class Form:
    """Some rows of a problem as a `Model`, and the way between its W and the problem's.

    The rows are in the order of their tasks. The model has fewer `features`, centred if there are
    intercepts. Its classes are in an orthonormal `basis`, and its targets count from a `base`.
    """

    def __init__(self, problem: MultiTaskProblem, rows: Ints, s: Floats) -> None:
        T, K, task = problem.n_tasks, problem.n_outputs, problem.task_index[rows]
        self.problem, self.sizes = problem, np.bincount(task, minlength=T)
        norms, held = penalties.norms_of(problem), _held(problem.features, rows, task, T)
        is_shared, is_unpenalised = isinstance(held, stack.Stack), norms == [Ridge(0)]
        X, self.centres, constant = held.table if is_shared else held, None, 0.0
        if problem.intercept and is_shared:  # One centre serves all the tasks.
            total = stack.table_of(held, s)[1]
            X, centre = _centred(X, np.zeros(len(total), int), total, 1, exactly=is_unpenalised)
            self.centres = centre[np.zeros(T, int)]
        elif problem.intercept:
            X, self.centres = _centred(X, task, s, T, exactly=is_unpenalised)
        # With no penalty, W would fit the rounding that a rotation leaves of dependent columns.
        if penalties.only_reads(norms, SingularValues) and not (is_unpenalised or problem.bounds):
            X, self.features = Features.of(X)
        else:
            X, self.features = Features.in_use(X, _kept_from_zero(problem))
        if problem.intercept:
            # The intercepts' feature is as long as a typical row, so that all of W has one scale.
            constant = np.sqrt(tables.column_squares(X).sum() / max(X.shape[0], 1)) or 1.0
            X = _with_constant(X, constant)

        y, self.base, self.means = problem.targets[rows], np.zeros(T * K), np.zeros(T)
        if problem.intercept and problem.loss_term.of_residual:
            # A large mean would cost the residuals digits, so a task counts from its first target.
            has_rows = self.sizes > 0
            self.base[has_rows] = y[(np.cumsum(self.sizes) - self.sizes)[has_rows], 0]
            y = y - self.base[task, None]
        if problem.intercept and not problem.loss_term.probabilities:
            totals = np.where(self.sizes, np.bincount(task, s, T), 1)
            self.means = np.bincount(task, s * y[:, 0], T) / totals
        loss, self.basis = LOSSES[problem.loss](y, s[:, None], **problem.loss_parameters), np.eye(K)
        rotates = penalties.only_reads(norms, SingularValues, Lengths) and not problem.bounds
        if isinstance(loss, Softmax) and rotates:
            self.basis = contrasts(K)
            loss = replace(loss, basis=self.basis)

        width = len(self.basis)
        if is_shared:
            pieces = tables.shared(X, held.rows, self.sizes, width)
        else:
            pieces = tables.cut(X, self.sizes.tolist(), [width] * T)
        terms = [*norms, *penalties.structure(problem, width, self.features.reduce)]
        self.model = Model(pieces, loss, terms, width, constant, problem.shared or 0.0)

    def reduce(self, W: Floats) -> Floats:
        """Return weights, or v, in the model's features and classes."""
        W = self.features.reduce(W)
        return (self.basis @ W.reshape(-1, self.basis.shape[1], W.shape[1])).reshape(-1, W.shape[1])

    def restore(self, W: Floats) -> Floats:
        """Undo `reduce`."""
        by_class = self.basis.T @ W.reshape(-1, len(self.basis), W.shape[1])
        return self.features.restore(by_class.reshape(-1, W.shape[1]))

    def first_weights(self, start: MultiTaskSolution | None) -> Floats:
        """Return the model's W for a start, or else with each task's mean target as its score."""
        model, T, W = self.model, len(self.sizes), np.zeros(self.model.shape)
        b = self.means.repeat(model.width)
        if self.problem.loss_term.log_link:
            b = np.log(np.where(b, b, 1))
        if start is not None:
            own = start.W
            if model.shared and start.v is not None:
                model.common(W)[:, : model.n_features] = self.reduce(start.v)
                own = own - np.tile(start.v, T)
            model.penalised(W)[:] = self.reduce(own)
            b = start.intercept + _scores_at(self.centres, start.W) - self.base
            b = (b.reshape(T, -1) @ self.basis.T).ravel()
        if model.intercept:
            W[: model.n_own, -1] = b / model.intercept
        return W

    def weights(self, found: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the problem's W, v and intercepts."""
        model, (T, K) = self.model, (len(self.sizes), self.problem.n_outputs)
        if not (model.box or model.graph):  # A task with no rows scores with v.
            found[np.flatnonzero(self.sizes.repeat(model.width) == 0)] = 0
        W = self.restore(found[:, : model.n_features])
        W, v = W[:, : T * K], W[:, T * K :]
        W = W + np.tile(v, T) if model.shared else W
        W = W.clip(*self.problem.box) if model.box else W
        b = (model.intercept * found[: model.n_own, -1].reshape(T, -1) @ self.basis).ravel()
        return W, v, self.base + b - _scores_at(self.centres, W)


def _kept_from_zero(problem: MultiTaskProblem) -> Ints:
    """Return the features for which some bound rules out a weight of 0."""
    if not problem.bounds:
        return np.zeros(0, np.intp)
    lower, upper = problem.box
    return np.flatnonzero(((lower > 0) | (upper < 0)).any(axis=1))


def _held(X: Any, rows: Ints, task: Ints, T: int) -> Any:
    """Return these rows of X, as a stack if their tasks share them, and with no needless copy."""
    if X.shape[0] * X.shape[1] <= MAX_SORTED:  # The rows' values alone must decide.
        return stack.held(X[rows], task, T, small=0)
    if isinstance(X, stack.Stack):
        return (
            X
            if np.array_equal(rows, np.arange(len(X.rows)))
            else stack.held(stack.stacked(X, rows), task, T)
        )
    return X[rows[0] : rows[-1] + 1] if len(rows) and (np.diff(rows) == 1).all() else X[rows]


def _centred(X: Matrix, task: Ints, c: Floats, T: int, exactly: bool) -> tuple[Matrix, Matrix]:
    """Return X with each task's centre taken from its rows, and those centres, as (T, d).

    Free intercepts make up for any centre, so the optimal W is unchanged. A task's centre is its
    mean, under the weights c, in the features that all its rows have, and 0 in the others, so
    sparse X stays sparse. If `exactly`, a second pass leaves nothing of a constant column.
    """
    if sparse.issparse(X) or T * len(task) > FEW_ENTRIES:
        members = sparse.csr_array((c, (task, np.arange(len(task)))), (T, len(task)))
    else:
        members = c * (task == np.arange(T)[:, None])
    totals, whole = np.bincount(task, c, T)[:, None], 1
    totals = np.where(totals, totals, 1)
    if sparse.issparse(X):
        whole = members.sign() @ (X != 0).astype(float)
        sizes = np.bincount(task, minlength=T).repeat(np.diff(whole.indptr))
        whole.data = (whole.data == sizes).astype(float)

    def means(A: Matrix) -> Matrix:
        return (
            sparse.csr_array(members @ A * whole / totals)
            if sparse.issparse(A)
            else members @ A / totals
        )

    centres, own = means(X), task if T > 1 or sparse.issparse(X) else 0
    if exactly:
        centres = centres + means(X - centres[own])
    return X - centres[own], centres


def _scores_at(centres: Matrix, W: Floats) -> Floats:
    """Return the score that each column of W gives to its own task's centre, if it has one."""
    if centres is None:
        return np.zeros(W.shape[1])
    by_class = W.reshape(len(W), centres.shape[0], -1).T
    return np.ravel([(centres * own).sum(axis=1) for own in by_class], order="F")


def _with_constant(X: Matrix, value: float) -> Matrix:
    column = np.full((X.shape[0], 1), value)
    return (
        sparse.hstack([X, column], format="csr") if sparse.issparse(X) else np.hstack([X, column])
    )
