"""MTFL, MTRL, STL and their mixtures (Hamaguchi et al., §3), by way of the Fenchel dual."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.dual.multitask import convex
from reference.dual.multitask.features import Features
from reference.dual.multitask.losses import Hinge, Loss, Softmax, Squared, contrasts
from reference.dual.multitask.model import Model, Term, squared_norm
from reference.dual.multitask.penalty import Penalty
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Matrix
from reference.solutions import MultiTaskSolution

# Each loss, from the targets y and a column of weights s. The logistic is a softmax over (0, z).
LOSSES: dict[str, Callable[[Floats, Floats], Loss]] = {
    "squared": Squared,
    "logistic": lambda y, s: Softmax(np.hstack([1 - y, 1 + y]) / 2, s, np.array([[0.0, 1.0]])),
    "hinge": Hinge,
    "multinomial": lambda y, s: Softmax(y, s, contrasts(y.shape[1])),
}
Minimise = Callable[[Model, Floats, list[Floats] | None], tuple[Floats, list[Floats]]]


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
    minimise = partial(convex.minimise, tol=tol, clock=Clock(time_limit), progress=progress)
    if problem.intercept and problem.loss == "hinge":
        return _solve_mixed_tasks(problem, start, minimise)
    return _solve(problem, start, minimise)


def _solve_mixed_tasks(
    problem: MultiTaskProblem, start: MultiTaskSolution | None, minimise: Minimise
) -> MultiTaskSolution:
    """Leave out the tasks of one class. An intercept of ±1 fits them, and so would any beyond."""
    task = problem.task_index
    b = np.bincount(task, problem.targets[:, 0]) / np.bincount(task)
    mixed = abs(b) < 1
    W, dual, rows = np.zeros((problem.X.shape[1], len(b))), np.zeros((len(task), 1)), mixed[task]
    if mixed.any():
        rest = replace(problem, X=problem.X[rows], y=problem.y[rows], tasks=task[rows])
        if start is not None:
            G = None if start.dual is None else start.dual[rows]
            start = MultiTaskSolution(rest, start.W[:, mixed], start.intercept[mixed], G)
        found = _solve(rest, start, minimise)
        W[:, mixed], b[mixed], dual[rows] = found.W, found.intercept, found.dual
    return MultiTaskSolution(problem, W, b, dual)


def _solve(
    problem: MultiTaskProblem, start: MultiTaskSolution | None, minimise: Minimise
) -> MultiTaskSolution:
    T, K = problem.n_tasks, problem.n_outputs
    order = np.argsort(problem.task_index, kind="stable")
    sizes = np.bincount(problem.task_index)
    basis = contrasts(K) if K > 1 else np.eye(1)
    X, centres = _centred(problem)
    features = Features.of(X)
    X, d = features.X[order], features.X.shape[1]
    # The intercepts' feature is as long as a typical row, so that all of W has one scale.
    unit = np.sqrt(squared_norm(X) / len(order)) or 1.0
    y, base = problem.targets[order], np.zeros(T * K)
    if problem.intercept:
        X = _with_constant(X, unit)
    if problem.intercept and problem.loss == "squared":
        # A large mean would cost the residuals digits, so each task counts from its first target.
        base = y[np.cumsum(sizes) - sizes, 0]
        y = y - np.repeat(base, sizes)[:, None]
    weights = problem.loss_scale / (sizes if problem.task_mean else np.ones(T))
    term = Term.of(X, sizes, len(basis), LOSSES[problem.loss](y, weights.repeat(sizes)[:, None]))
    penalty = Penalty(problem.trace_squared, problem.trace, problem.ridge)
    model = Model([term], penalty, problem.intercept)

    W, G = np.zeros(model.shape), None
    if start is not None:
        W[:, :d] = (basis @ features.reduce(start.W).reshape(T, K, d)).reshape(-1, d)
        at_centres = start.intercept + _scores_at(centres, start.W)
        W[:, d:] = ((at_centres - base).reshape(T, K) @ basis.T).reshape(-1, 1) / unit
        G = None if start.dual is None else [start.dual[order] @ basis.T]
    elif problem.intercept and problem.loss in ("squared", "hinge"):
        W[:, d] = np.bincount(problem.task_index[order], y[:, 0]) / sizes / unit
    W, G = minimise(model, W, G)

    W = (basis.T @ W.reshape(T, len(basis), -1)).reshape(T * K, -1)
    dual = np.empty((len(order), K))
    dual[order] = G[0] @ basis
    W, at_centres = features.restore(W[:, :d]), base + W[:, d:].sum(axis=1) * unit
    if problem.loss == "hinge":
        # Rounding must not push a row inside the margin: that can cost more than all the rest.
        tasks = np.split(order, np.cumsum(sizes)[:-1])
        largest = max(
            (abs(problem.X[rows]) @ w).max() for rows, w in zip(tasks, abs(W.T), strict=True)
        )
        stretch = 1 + min(2 * np.finfo(float).eps * largest, 1)  # Past that, no digit is left.
        W, at_centres = stretch * W, stretch * at_centres
    return MultiTaskSolution(problem, W, at_centres - _scores_at(centres, W), dual)


def _centred(problem: MultiTaskProblem) -> tuple[Matrix, Matrix]:
    """Return X with each task's centre taken from its rows, and those centres, as (T, d).

    Free intercepts make up for any centre, so the optimal W is unchanged. A task's centre is its
    mean in the features that all its rows have, and 0 in the others, so sparse X stays sparse.
    """
    X, task, T = problem.X, problem.task_index, problem.n_tasks
    if not problem.intercept:
        return X, sparse.csr_array((T, X.shape[1]))
    members = sparse.csr_array((np.ones(len(task)), (task, np.arange(len(task)))))
    sizes = np.bincount(task)[:, None]
    if not sparse.issparse(X):
        centres = members @ X / sizes
        return X - centres[task], sparse.csr_array(centres)
    counts = members @ (X != 0).astype(float)
    counts.data = (counts.data == sizes[:, 0].repeat(np.diff(counts.indptr))).astype(float)
    centres = sparse.csr_array(members @ X * counts / sizes)
    return X - centres[task], centres


def _scores_at(centres: Matrix, W: Floats) -> Floats:
    """Return the score that each column of W gives to its own task's centre."""
    T, K = centres.shape[0], W.shape[1] // centres.shape[0]
    return np.ravel(centres[np.arange(T).repeat(K)].multiply(W.T).sum(axis=1))


def _with_constant(X: Matrix, value: float) -> Matrix:
    column = np.full((X.shape[0], 1), value)
    return (
        sparse.hstack([X, column], format="csr") if sparse.issparse(X) else np.hstack([X, column])
    )
