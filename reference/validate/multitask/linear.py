"""Candidates for the convex linear models: multi-task problems, and stage 1 of wMTL."""

import math
from typing import Any, NamedTuple

import numpy as np

from reference import api
from reference.certificate.weighted import PENALTIES
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution, WeightedSolution
from reference.validate import arrays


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
    """Return the certificate's objective at the point."""
    if not arrays.usable(point.W):
        return math.inf
    return api.certify(problem, as_solution(problem, point)).upper


def penalty(problem: Any) -> tuple[float, float, float]:
    """Return the weights of ‖W‖_*², ‖W‖_* and ‖W‖_F²."""
    if isinstance(problem, MultiTaskProblem):
        return problem.trace_squared, problem.trace, problem.ridge
    return PENALTIES[problem.penalty](problem.lam)
