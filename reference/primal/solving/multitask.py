"""Run a multi-task problem's program, on data that is centred and scaled with no loss."""

from functools import partial

import numpy as np

from reference.primal.multitask import Model, total_loss
from reference.primal.penalties import Penalty, choose_form
from reference.primal.solving import fitting, sizes
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import MultiTaskSolution


def solve(
    problem: MultiTaskProblem,
    *,
    tol: float,
    time_limit: float | None,
    solver: str | None,
    form: str | None,
) -> MultiTaskSolution:
    """Return the solver's W, intercepts and dual point, not yet certified.

    Raises
    ------
    TooLargeError
        Past a limit in `reference.primal.solving.sizes`.
    """
    form = choose_form(form)
    (n, K), T, task = problem.targets.shape, problem.n_tasks, problem.task_index
    penalty = Penalty(problem.trace_squared, problem.trace, problem.ridge)
    solver = sizes.choose_solver(solver, penalty, problem.X, columns=T * K, scores=n * K, tied=K)

    X, expand = fitting.row_space(problem.X)
    Y = problem.targets
    # An intercept absorbs its task's means, which would otherwise set the scale.
    x_mean, y_mean = np.zeros((T, X.shape[1])), np.zeros((T, K))
    if problem.intercept:
        x_mean = _task_means(X, task)
        if problem.loss == "squared":
            y_mean = _task_means(Y, task)
    X, Y = X - x_mean[task], Y - y_mean[task]
    # With y, W and b in multiples of c, the objective is in multiples of c² if trace is in c.
    c = float(np.abs(Y).max()) or 1.0
    penalty = penalty._replace(trace=penalty.trace / c)

    s = problem.loss_scale / (np.bincount(task)[task] if problem.task_mean else np.ones(n))
    model = Model(
        partial(total_loss, problem.loss, Y / c, s),
        rows=np.repeat(np.arange(n), K),
        columns=(task[:, None] * K + np.arange(K)).ravel(),
        n_columns=T * K,
        intercept=problem.intercept,
    )
    fit = fitting.minimise(
        X, model, penalty, form=form, solver=solver, tol=tol, time_limit=time_limit
    )
    W = c * fit.W
    b = c * fit.b + y_mean.ravel() - (np.repeat(x_mean, K, axis=0) * W.T).sum(axis=1)
    return MultiTaskSolution(problem, expand(W), b, c * fit.G.reshape(n, K))


def _task_means(A: Floats, task: Ints) -> Floats:
    sums = np.zeros((task.max() + 1, A.shape[1]))
    np.add.at(sums, task, A)
    return sums / np.bincount(task)[:, None]
