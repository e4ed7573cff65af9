"""Candidates for the convex linear models: multi-task problems, and stage 1 of wMTL."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference import api
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.weighted import PENALTIES
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution, WeightedSolution
from reference.validate import arrays

PLAIN = 1e-12  # Where rounding may take a greater share of an objective, the certificate is asked.


class Point(NamedTuple):
    """Weights W, and an intercept for each of their columns."""

    W: Floats
    b: Floats

    @classmethod
    def of(cls, solution: Any) -> "Point":
        """Return the point that a solution stands at."""
        return cls(solution.W, getattr(solution, "intercept", np.zeros(solution.W.shape[1])))


def read_weights(problem: Any, W: Any) -> Floats:
    """Return W in the shape that the problem needs."""
    if isinstance(problem, WeightedMultiTaskProblem):
        columns = problem.n_tasks * (1 + problem.n_classes)
        layout = "a gate column for each task, then each task's classes side by side"
    else:
        columns = problem.n_tasks * problem.n_outputs
        layout = "a column for each task" + " and class" * (problem.n_outputs > 1)
    return arrays.shaped(W, "W", (problem.X.shape[1], columns), f"a row for each feature, {layout}")


def as_solution(problem: Any, point: Point) -> Any:
    """Return the point as a solution. Its intercepts count only if the problem has them."""
    if isinstance(problem, MultiTaskProblem):
        return MultiTaskSolution(problem, point.W, point.b * problem.intercept)
    return WeightedSolution(problem, point.W)


def objective(problem: Any, point: Point) -> float:
    """Return the objective at the point, raised by what rounding may have taken from it."""
    if not arrays.usable(point.W):
        return math.inf
    if isinstance(problem, MultiTaskProblem) and not sp.issparse(problem.X):
        value, error = _plain_objective(problem, point)
        if error <= PLAIN * value:
            return value + error
    return api.certify(problem, as_solution(problem, point)).upper


@np.errstate(over="ignore", invalid="ignore")
def _plain_objective(problem: MultiTaskProblem, point: Point) -> tuple[float, float]:
    """Return the objective and a bound on its rounding, far sooner than a whole certificate."""
    X, task, loss = problem.X, problem.task_index, LOSSES[problem.loss]
    W = point.W.T.reshape(problem.n_tasks, problem.n_outputs, -1)[task]
    b = (point.b * problem.intercept).reshape(problem.n_tasks, -1)[task]
    s = problem.loss_scale / (np.bincount(task)[task] if problem.task_mean else np.ones(len(task)))
    z, sizes = np.einsum("id,ikd->ik", X, W) + b, np.einsum("id,ikd->ik", abs(X), abs(W)) + abs(b)
    doubt = (X.shape[1] + 2) * np.finfo(float).eps * sizes
    value = (s * loss.value(problem.targets, z)).sum() + Penalty(*penalty(problem)).upper_bound(
        point.W
    )
    return float(value), float(s @ loss.rise(problem.targets, z, doubt) + 1e-14 * value)


def penalty(problem: Any) -> tuple[float, float, float]:
    """Return the weights of ‖W‖_*², ‖W‖_* and ‖W‖_F²."""
    if isinstance(problem, MultiTaskProblem):
        return problem.trace_squared, problem.trace, problem.ridge
    return PENALTIES[problem.penalty](problem.lam)
