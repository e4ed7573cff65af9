"""A multi-task problem as a `Model`, and the way between its weights and the problem's."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from reference.dual.multitask import penalties, tables
from reference.dual.multitask.features import FEW_ENTRIES, Features
from reference.dual.multitask.losses import LOSSES, Loss, Softmax, contrasts
from reference.dual.multitask.magnitudes import Lengths, Magnitudes, SingularValues
from reference.dual.multitask.model import Model
from reference.dual.multitask.terms import Ridge
from reference.problems import MultiTaskProblem, stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import MultiTaskSolution

MAX_SORTED = 10**4  # Entries of X. Sorting ten times as many costs a tenth of a quick solve.


class Form:
    """These rows of a problem, in the order of their tasks and with the weights s.

    The model has fewer `features`, taken from their `centres` if there are intercepts. Its classes
    are in an orthonormal `basis`, and its targets count from a `base`.
    """

    def __init__(self, problem: MultiTaskProblem, rows: Ints, s: Floats) -> None:
        self.problem, self.task, self.s = problem, problem.task_index[rows], s
        self.sizes = np.bincount(self.task, minlength=problem.n_tasks)
        self.norms = penalties.norms_of(problem)
        held = _held(problem.features, rows, self.task, problem.n_tasks)
        X, self.centres = self._without_centres(held)
        # With no penalty, W would fit the rounding that a rotation leaves of dependent columns.
        if self._allows_rotation(SingularValues) and self.norms != [Ridge(0)]:
            X, self.features = Features.of(X)
        else:
            X, self.features = Features.in_use(X, _kept_from_zero(problem))
        constant = 0.0
        if problem.intercept:
            # The intercepts' feature is as long as a typical row, so that all of W has one scale.
            constant = np.sqrt(tables.column_squares(X).sum() / max(X.shape[0], 1)) or 1.0
            X = _with_constant(X, constant)
        self.y, self.base = self._without_base(problem.targets[rows])
        loss, self.basis = self._loss()
        width = len(self.basis)
        if isinstance(held, stack.Stack):
            pieces = tables.shared(X, held.rows, self.sizes, width)
        else:
            pieces = tables.cut(X, self.sizes.tolist(), [width] * problem.n_tasks)
        terms = [*self.norms, *penalties.structure(problem, width, self.features.reduce)]
        self.model = Model(pieces, loss, terms, width, constant, problem.shared or 0.0)

    def _allows_rotation(self, *kinds: type[Magnitudes]) -> bool:
        return penalties.only_reads(self.norms, *kinds) and not self.problem.bounds

    def _without_centres(self, held: Any) -> tuple[Matrix, Matrix]:
        """Return X, or a stack's table, and each task's centre. One serves all that share rows."""
        X, weights = stack.table_of(held, self.s)
        T, exactly = len(self.sizes), self.norms == [Ridge(0)]
        if not self.problem.intercept:
            return X, None
        if X is held:
            return _centred(X, self.task, self.s, T, exactly)
        X, centre = _centred(X, np.zeros(len(weights), int), weights, 1, exactly)
        return X, centre[np.zeros(T, int)]

    def _without_base(self, y: Floats) -> tuple[Floats, Floats]:
        """A large mean would cost the residuals digits, so a task counts from its first target."""
        base, has_rows = np.zeros(len(self.sizes) * self.problem.n_outputs), self.sizes > 0
        if not (self.problem.intercept and self.problem.loss_term.of_residual):
            return y, base
        base[has_rows] = y[(np.cumsum(self.sizes) - self.sizes)[has_rows], 0]
        return y - base[self.task, None], base

    def _loss(self) -> tuple[Loss, Floats]:
        problem = self.problem
        loss = LOSSES[problem.loss](self.y, self.s[:, None], **problem.loss_parameters)
        if isinstance(loss, Softmax) and self._allows_rotation(SingularValues, Lengths):
            basis = contrasts(problem.n_outputs)
            return replace(loss, basis=basis), basis
        return loss, np.eye(problem.n_outputs)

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
        if start is not None:
            own = start.W
            if model.shared and start.v is not None:
                model.common(W)[:, : model.n_features] = self.reduce(start.v)
                own = own - np.tile(start.v, T)
            model.penalised(W)[:] = self.reduce(own)
            b = start.intercept + _scores_at(self.centres, start.W) - self.base
            if model.intercept:
                W[: model.n_own, -1] = (b.reshape(T, -1) @ self.basis.T).ravel() / model.intercept
        elif model.intercept and not self.problem.loss_term.probabilities:
            totals = np.where(self.sizes, np.bincount(self.task, self.s, T), 1)
            b = np.bincount(self.task, self.s * self.y[:, 0], T) / totals
            b = np.log(np.where(b, b, 1)) if self.problem.loss_term.log_link else b
            W[:T, -1] = b / model.intercept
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
