"""Candidates for the convex linear models: multi-task problems, and stage 1 of wMTL."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from reference import api
from reference.certificate.multitask import bounds, fenchel
from reference.certificate.multitask.conjugate import Bound, best_shared
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.rounding import ALLOWANCE
from reference.problems import FSpaceRidgeProblem, MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution, WeightedSolution
from reference.validate import arrays

PLAIN = 1e-12  # Where rounding may take a greater share of an objective, more digits are used.
SECONDS = 10.0  # For finding shared weights. Too few leave a verdict undecided.

Weights = dict[str, float]  # Of the penalties by name, and perhaps of "shared".


def weights(problem: Any) -> Weights:
    """Return the numbers in a problem's penalty that a hypothesis may change."""
    if isinstance(problem, FSpaceRidgeProblem):
        return {"ridge": problem.ridge}
    return problem.penalties | ({"shared": problem.shared} if getattr(problem, "shared", 0) else {})


def penalty(problem: Any, other: Weights | None = None) -> Regulariser:
    """Return a problem's R with its bounds, perhaps under `other` weights."""
    return Regulariser.of(problem, weights(problem) if other is None else other)


def clipped(problem: Any, W: Floats) -> Floats:
    """Return the nearest W within any bounds."""
    return W.clip(*problem.box) if getattr(problem, "bounds", None) else W


def read_weights(problem: Any, W: Any) -> Floats:
    """Return W in the shape that the problem needs."""
    if isinstance(problem, WeightedMultiTaskProblem):
        columns, inner = problem.n_columns, " and then for each inner node" * bool(problem.parents)
        layout = f"a gate column for each task{inner}, then each task's classes side by side"
    else:
        columns = problem.n_tasks * problem.n_outputs
        layout = "a column for each task" + " and class" * (problem.n_outputs > 1)
    return arrays.shaped(
        W, "W", (problem.features.shape[1], columns), f"a row for each feature, {layout}"
    )


def as_solution(problem: Any, W: Floats, b: Floats, v: Floats | None = None) -> Any:
    """Return weights as a solution. Its intercepts count only if the problem has them."""
    if isinstance(problem, MultiTaskProblem):
        return MultiTaskSolution(problem, W, b * problem.intercept, v=v)
    return WeightedSolution(problem, W)


@np.errstate(over="ignore", invalid="ignore")
def objective(problem: Any, W: Floats, b: Floats, v: Floats | None = None) -> float:
    """Return the objective whatever the bounds, raised by what rounding may have taken from it."""
    solution = as_solution(problem, W, b, v)
    if not isinstance(problem, MultiTaskProblem):
        return api.certify(problem, solution).upper
    v = bounds.shared_weights(problem, solution) if problem.shared else None
    cost = penalty(problem)._replace(box=None).upper_bound(W, v)
    block = bounds.block(problem, solution)
    loss = fenchel.scored(block, accurate=False)
    if not loss.rise <= PLAIN * (loss.upper + cost) < math.inf:
        loss = fenchel.scored(block, accurate=True)
    value = float(loss.upper + cost) * (1 + 3 * ALLOWANCE)
    return value if math.isfinite(value) else math.inf


def best_v(problem: Any, other: Weights, W: Floats, guess: Any = None) -> tuple[Floats, float]:
    """Return the best shared weights found under these weights, and how far they may miss."""
    found = _best(problem, tuple(other.items()), W.tobytes(), len(W), SECONDS)
    cost = partial(penalty(problem, other).without_structure.upper_bound, W)
    v = found.v if guess is None else min(found.v, guess, key=cost)
    return v, max(cost(v) - found.lower, 0.0)


@lru_cache(maxsize=8)  # Most hypotheses change the loss alone.
def _best(problem: Any, items: Any, entries: bytes, d: int, seconds: float) -> Bound:
    W = np.frombuffer(entries).reshape(d, -1)
    return best_shared(penalty(problem, dict(items)), W, problem.n_outputs, seconds)


def row_scales(problem: MultiTaskProblem) -> Floats:
    """Return the factor s_t c_i of each row's loss."""
    c, task = problem.row_weights, problem.task_index
    totals = np.bincount(task, c)[task] if problem.task_mean else 1
    return problem.loss_scale * (c / np.where(totals, totals, 1))
