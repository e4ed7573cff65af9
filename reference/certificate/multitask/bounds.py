"""Bounds on the optimum of a multi-task problem, whose rows are one block of `fenchel`."""

import dataclasses
import math
import time
from functools import partial

import numpy as np

from reference.certificate.multitask import fenchel, uncovered
from reference.certificate.multitask.conjugate import Near, best_shared
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.reading import checked, counted_rows
from reference.certificate.rounding import Bounds, widened
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.problems.stack import Stack, stacked
from reference.solutions import Certificate, MultiTaskSolution

ROUNDING = 4 * np.finfo(float).eps
EXACT_FIT = 1e-9  # Beside the targets, residuals as small as this may be all that floats allow.


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(
    problem: MultiTaskProblem,
    solution: MultiTaskSolution,
    seconds: float = math.inf,
    tol: float = 0,
) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W, intercepts and v. The lower bound is the dual value
    at its dual point, or at the loss's gradient if it has none, once that is made feasible.
    On large data, rounding that costs far less than the gap `tol` is not worked out again.
    """
    rows, R = block(problem, solution), Regulariser.of(problem)
    if R.coercive:
        bounds_at = partial(fenchel.bounds, [rows], near(problem, solution, seconds))
    else:
        search = uncovered.Search(rows, *structure(problem, R))
        bounds_at = partial(_above, search, R.value(rows.W), search.point(seconds, tol).lower)
    return against_targets(problem, widened(bounds_at, problem.features, seconds, tol / 10))


def structure(problem: MultiTaskProblem, R: Regulariser) -> tuple[Graph, Box]:
    """Return the graph and the box, which may have no edge and no finite bound."""
    return R.graph or Graph(0, problem.links, problem.n_tasks), Box(*problem.box)


def near(problem: MultiTaskProblem, solution: MultiTaskSolution, seconds: float = math.inf) -> Near:
    """Return what the solution gives for bounding the conjugate of R."""
    R, W, parts = Regulariser.of(problem), solution.W, None
    v = shared_weights(problem, solution, seconds) if R.shared else None
    if solution.parts and solution.dual is not None:
        parts = R.by_piece({k: checked(A, "parts", W.shape) for k, A in solution.parts.items()})
    return Near(R, W, v, parts, time.monotonic() + seconds)


def _above(search: uncovered.Search, penalty: float, lower: float, accurate: bool) -> Bounds:
    scored = fenchel.scored(search.block, accurate) if accurate else search.scored
    return Bounds(lower, penalty + scored.upper, 0, scored.rise)


def block(problem: MultiTaskProblem, solution: MultiTaskSolution) -> fenchel.Block:
    """Return the rows of positive weight, with what the solution gives for them."""
    (n, d), T, K = problem.features.shape, problem.n_tasks, problem.n_outputs
    W = checked(solution.W, "W", (d, T * K))
    b = checked(solution.intercept, "intercept", (T * K,))
    if b.any() and not problem.intercept:
        raise InputError("solution has intercepts, but problem has none; set intercept=True")
    X, rows = problem.features, counted_rows(problem.row_weights)
    return fenchel.Block(
        loss=LOSSES[problem.loss](**problem.loss_parameters),
        X=X if isinstance(rows, slice) else stacked(X, rows) if isinstance(X, Stack) else X[rows],
        y=problem.targets[rows],
        task=problem.task_index[rows],
        c=problem.row_weights[rows],
        scales=_task_scales(problem),
        columns=np.arange(T * K).reshape(T, K),
        W=W,
        G=None if solution.dual is None else checked(solution.dual, "dual", (n, K))[rows],
        b=b.reshape(T, K) if problem.intercept else None,
        of_residual=problem.loss_term.of_residual,
    )


def shared_weights(
    problem: MultiTaskProblem, solution: MultiTaskSolution, seconds: float = math.inf
) -> Floats:
    """Return the solution's own v, to which it is held, or else the best that is found."""
    if solution.v is None and problem.shared:
        return best_shared(Regulariser.of(problem), solution.W, problem.n_outputs, seconds).v
    return checked(solution.v, "v", (len(solution.W), problem.n_outputs))


def against_targets(problem: MultiTaskProblem, bounds: Certificate) -> Certificate:
    """Give a gap to a candidate that fits to rounding, where the optimum of 0 allows no ratio.

    It is the size of the residuals beside that of the targets, so only an exact fit has none.
    """
    may_fit = not bounds.lower and not Regulariser.of(problem).coercive
    if not (may_fit or intercepts_alone_fit(problem)) or not bounds.upper:
        return bounds
    loss, rows = LOSSES[problem.loss](**problem.loss_parameters), counted_rows(problem.row_weights)
    y, s = problem.targets[rows], _task_scales(problem)[problem.task_index] * problem.row_weights
    # A loss of the residual is measured on small ones, since large ones may cost less.
    unit = 4 * ROUNDING if problem.loss_term.of_residual else 1
    of_targets = s[rows] @ loss.value(unit * y, np.zeros(y.shape))
    ratio = bounds.upper / of_targets if 0 < of_targets < math.inf else math.inf
    gap = unit * (math.sqrt(ratio) if problem.loss_term.smooth else ratio)
    fits = gap <= (EXACT_FIT if may_fit else 4 * ROUNDING)
    return dataclasses.replace(bounds, gap=float(gap)) if fits else bounds


def intercepts_alone_fit(problem: MultiTaskProblem) -> bool:
    """Return whether each task has one target, up to rounding, so that the optimum is 0."""
    if not problem.intercept:
        return False
    rows = counted_rows(problem.row_weights)
    y, task = problem.targets[rows], problem.task_index[rows]
    one_of_each = np.empty((problem.n_tasks, problem.n_outputs))
    one_of_each[task] = y
    return bool((abs(y - one_of_each[task]) <= ROUNDING * abs(y)).all())


def _task_scales(problem: MultiTaskProblem) -> Floats:
    """Return s_t for each task. Under `task_mean` it is 0 for a task with no weight."""
    task, totals = problem.task_index, np.ones(problem.n_tasks)
    if problem.task_mean:  # A running sum of many weights could be off by more than the allowance.
        by_task = np.split(problem.row_weights[task.argsort()], np.bincount(task).cumsum()[:-1])
        totals = np.array([math.fsum(c) for c in by_task])
    return np.divide(problem.loss_scale, totals, out=np.zeros(len(totals)), where=totals > 0)
