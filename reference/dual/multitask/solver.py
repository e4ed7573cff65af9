"""MTFL, MTRL, STL and their mixtures (Hamaguchi et al., §3), by way of the Fenchel dual."""

from collections.abc import Callable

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
    clock = Clock(time_limit)
    T, K = problem.n_tasks, problem.n_outputs
    order = np.argsort(problem.task_index, kind="stable")
    sizes = np.bincount(problem.task_index)
    basis = contrasts(K) if K > 1 else np.eye(1)
    features = Features.of(problem.X)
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
        W[:, d:] = ((start.intercept - base).reshape(T, K) @ basis.T).reshape(-1, 1) / unit
        G = None if start.dual is None else [start.dual[order] @ basis.T]
    elif problem.intercept and problem.loss in ("squared", "hinge"):
        W[:, d] = np.bincount(problem.task_index[order], y[:, 0]) / sizes / unit
    W, G = convex.minimise(model, W, G, tol=tol, clock=clock, progress=progress)

    W = (basis.T @ W.reshape(T, len(basis), -1)).reshape(T * K, -1)
    dual = np.empty((len(order), K))
    dual[order] = G[0] @ basis
    intercept = base + W[:, d] * unit if problem.intercept else base
    return MultiTaskSolution(problem, features.restore(W[:, :d]), intercept, dual)


def _with_constant(X: Matrix, value: float) -> Matrix:
    column = np.full((X.shape[0], 1), value)
    return (
        sparse.hstack([X, column], format="csr") if sparse.issparse(X) else np.hstack([X, column])
    )
