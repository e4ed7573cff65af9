"""A linear model's objective: as a number, and as a penalty plus a term for each task or gate."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference import api, fspace
from reference.certificate import weighted
from reference.certificate.multitask import bounds, fenchel, losses
from reference.certificate.multitask.conjugate import best_shared
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.rounding import ALLOWANCE
from reference.problems import FSpaceRidgeProblem, MultiTaskProblem, stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.terms import LOSSES, PARAMETERS, Loss
from reference.solutions import MultiTaskSolution, WeightedSolution
from reference.validate import arrays

PLAIN = 1e-12  # Where rounding may take a greater share of an objective, more digits are used.
SECONDS = 10.0  # For finding shared weights. Too few leave a verdict undecided.

Weights = dict[str, float]  # Of the penalties by name, and perhaps of "shared".


class Derivative(NamedTuple):
    """The derivative of a loss, from targets and scores. It jumps if the loss is not smooth."""

    gradient: Callable[[Any, Floats], Floats]
    smooth: bool = True
    of_residual: bool = False

    @classmethod
    def named(cls, name: str, **parameters: float) -> "Derivative":
        """Return a declared loss. Parameters that are not given have their defaults."""
        record = LOSSES[name]
        defaults = {p: PARAMETERS[p].default for p in record.parameters}
        loss = losses.LOSSES[name](**defaults | parameters)
        return cls(loss.gradient, record.smooth, record.of_residual)


class Term(NamedTuple):
    """Σ_i s_i loss(y_i, x_i V[:, columns]), over some `rows` of the problem.

    V is W, with any intercepts as a last row. So `features` has a last column of ones. Where tasks
    share their rows it is a stack, so that one term's are formed at a time. `prepare` changes them.
    """

    rows: Ints
    columns: Ints
    features: Matrix | stack.Stack
    y: Floats
    s: Floats
    prepare: Callable[[Matrix], Matrix] | None = None

    def design(self, V: Floats) -> Matrix:
        """Return the features, with the ones only if V has a row for them."""
        X = self.features[:]
        if self.prepare:
            X = with_ones(self.prepare(X[:, :-1]))
        return X[:, : len(V)]


def terms_of(problem: Any, task: Ints | None = None) -> tuple[list[Term], Derivative]:
    """Return the terms of a linear model, and their loss.

    Stage 1 of wMTL has a term for the gate of each set of siblings, and then one for each expert.
    Stage 2 (§5.2) has only one, as has F-space ridge, whose V is the transpose of its W.
    `task` deals the rows of a multi-task problem to other tasks than their own.
    """
    X, c = stack.mapped(problem.features, with_ones), problem.row_weights
    rows, one_task = np.arange(len(c)), np.zeros(len(c), int)
    if isinstance(problem, MultiTaskProblem):
        columns = np.arange(problem.n_tasks * problem.n_outputs).reshape(problem.n_tasks, -1)
        task = problem.task_index if task is None else task
        terms = _by_task(X, rows, task, row_scales(problem, task), problem.targets, columns)
        return terms, Derivative.named(problem.loss, **problem.loss_parameters)
    if isinstance(problem, FSpaceRidgeProblem):
        Phi = np.pad(fspace.embedding(problem.Y), ((0, 0), (0, 1)))
        terms = _by_task(X, rows, one_task, c, Phi, [np.arange(Phi.shape[1])])
        return terms, Derivative.named("squared")
    if problem.refine:
        terms = _by_task(X, rows, one_task, c, problem.class_index, [np.arange(problem.n_columns)])
        return terms, Derivative(lambda y, Z: weighted.mixture(problem, Z, y)[1])
    terms = [term for block in weighted.softmaxes(problem) for term in _by_task(X, *block)]
    return terms, Derivative.named("multinomial")


def _by_task(X: Any, rows: Ints, task: Ints, s: Floats, y: Any, columns: Any) -> list[Term]:
    """Return a term for each task, of those of its rows that have weight."""
    ends, terms = np.bincount(task, minlength=len(columns)).cumsum(), []
    for own, part in zip(columns, np.split(task.argsort(kind="stable"), ends[:-1]), strict=True):
        part = part[s[part] > 0]
        features = stack.stacked(X, rows[part]) if isinstance(X, stack.Stack) else X[rows[part]]
        terms.append(Term(rows[part], own, features, y[part], s[part]))
    return terms


def row_scales(problem: MultiTaskProblem, task: Ints | None = None) -> Floats:
    """Return the factor s_t c_i of each row's loss, in its own task or in `task`."""
    c, task = problem.row_weights, problem.task_index if task is None else task
    totals = np.bincount(task, c)[task] if problem.task_mean else 1
    return problem.loss_scale * (c / np.where(totals, totals, 1))


def with_ones(X: Matrix) -> Matrix:
    """Return X with a last column of ones."""
    ones = np.ones((X.shape[0], 1))
    return sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])


def weights(problem: Any) -> Weights:
    """Return the numbers in a problem's penalty that a hypothesis may change."""
    if isinstance(problem, FSpaceRidgeProblem):
        return {"ridge": problem.ridge}
    if isinstance(problem, MultiTaskProblem) and problem.shared:
        return problem.penalties | {"shared": problem.shared}
    return problem.penalties


def penalty(problem: Any, other: Weights | None = None) -> Regulariser:
    """Return a problem's R with its bounds, perhaps under `other` weights."""
    return Regulariser.of(problem, weights(problem) if other is None else other)


def loss_term(problem: Any) -> Loss:
    """Return the declaration of a linear model's loss."""
    if isinstance(problem, MultiTaskProblem):
        return problem.loss_term
    return LOSSES["squared" if isinstance(problem, FSpaceRidgeProblem) else "multinomial"]


def read_weights(problem: Any, W: Any) -> Floats:
    """Return W in the shape that the problem needs."""
    if isinstance(problem, MultiTaskProblem):
        columns = problem.n_tasks * problem.n_outputs
        layout = "each task and class" if problem.n_outputs > 1 else "each task"
    else:
        columns = problem.n_columns
        layout = "each task's gate, then for each inner node, then for each task's classes"
    shape = problem.features.shape[1], columns
    return arrays.shaped(W, "W", shape, f"a row for each feature, a column for {layout}")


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


def best_v(R: Regulariser, W: Floats, guess: Floats) -> tuple[Floats, float]:
    """Return the best shared weights that are found for W, and how far their cost may miss."""
    found = best_shared(R, W, guess.shape[1], SECONDS)
    cost = partial(R.without_structure.upper_bound, W)
    v = min(found.v, guess, key=cost)
    return v, max(cost(v) - found.lower, 0.0)
