"""One form for every linear model, right or wrong: a sum of losses, and a penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference import fspace
from reference.certificate.multitask.losses import LOSSES
from reference.problems import (
    FSpaceRidgeProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
    stack,
    terms,
)
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions.expansion import dense
from reference.validate.multitask import linear
from reference.validate.multitask.linear import Weights

MAX_GRAM_WORK = 10**9


class Loss(NamedTuple):
    """The derivative of a loss, from targets and scores. It jumps if the loss is not smooth."""

    gradient: Callable[[Floats, Floats], Floats]
    smooth: bool = True
    of_residual: bool = False

    @classmethod
    def named(cls, name: str, **parameters: float) -> "Loss":
        """Return a declared loss. Parameters that are not given have their defaults."""
        record = terms.LOSSES[name]
        defaults = {p: terms.PARAMETERS[p].default for p in record.parameters}
        return cls(
            LOSSES[name](**defaults | parameters).gradient, record.smooth, record.of_residual
        )


class Term(NamedTuple):
    """Σ_i s_i loss(y_i, x_i W[:, columns]), over some `rows` of the problem, each with s_i > 0.

    Where tasks share their rows, `features` is a function, so that one term's X is held at a time.
    """

    name: str
    rows: Ints
    columns: Ints
    features: Matrix | Callable[[], Matrix]
    y: Floats
    s: Floats

    @property
    def X(self) -> Matrix:
        return self.features() if callable(self.features) else self.features


@dataclass(frozen=True)
class Objective:
    """Intercepts are the weights of a last feature of ones, which the penalty leaves out.

    The penalty is the problem's, under `weights`.
    """

    problem: Any
    terms: list[Term]
    loss: Loss
    weights: Weights
    intercept: bool = False

    @cached_property
    def gram(self) -> Floats:
        """A typical term's Σ_i s_i x_i x_iᵀ, or its diagonal alone if that would take too long."""
        n, d = sum(len(t.s) for t in self.terms), self.terms[0].X.shape[1]
        total: Any = 0
        for X, s in ((t.X, t.s / len(self.terms)) for t in self.terms):
            total += s @ (X * X) if (n + d) * d * d > MAX_GRAM_WORK else X.T @ (X * s[:, None])
        return dense(total)


@lru_cache(maxsize=1)  # For a loop over iterates.
def of(problem: Any) -> Objective:
    """Return the objective of a linear model. For wMTL it is that of stage 1."""
    makers: dict[type, Callable[[Any], Objective]] = {
        MultiTaskProblem: _multitask,
        WeightedMultiTaskProblem: _weighted,
        FSpaceRidgeProblem: _fridge,
    }
    return makers[type(problem)](problem)


def _multitask(problem: MultiTaskProblem) -> Objective:
    """Return a term for each task."""
    X, K = design(problem), problem.n_outputs
    s, task, found = linear.row_scales(problem), problem.task_index, []
    for t, own in enumerate(np.split(task.argsort(kind="stable"), np.bincount(task).cumsum()[:-1])):
        rows = own[s[own] > 0]
        name, columns = _named("task", problem.task_labels, t), t * K + np.arange(K)
        found.append(Term(name, rows, columns, rows_of(X, rows), problem.targets[rows], s[rows]))
    loss = Loss.named(problem.loss, **problem.loss_parameters)
    return Objective(problem, found, loss, linear.weights(problem), problem.intercept)


def _weighted(problem: WeightedMultiTaskProblem) -> Objective:
    """Return a term for the gate of each set of siblings, and then one for each expert."""
    X, N, K, labels = problem.X, problem.n_nodes, problem.n_classes, problem.node_labels
    r, y = shares(problem), np.eye(K)[problem.class_index]
    q, found = r @ problem.paths if problem.parents else r, []
    for parent in np.unique(problem.parent_index):
        name = "the gate" if parent < 0 else _named("the gate below", labels, parent)
        found.append(gate(name, X, q, np.flatnonzero(problem.parent_index == parent)))
    for t in range(problem.n_tasks):
        rows, columns = np.flatnonzero(r[:, t]), N + t * K + np.arange(K)
        name = _named("the expert of task", labels, t)
        found.append(Term(name, rows, columns, X[rows], y[rows], r[rows, t]))
    return Objective(problem, found, Loss.named("multinomial"), linear.weights(problem))


def _fridge(problem: FSpaceRidgeProblem) -> Objective:
    """Return one squared loss, with a column of Wᵀ for each coordinate of the targets."""
    rows = np.flatnonzero(c := problem.row_weights)
    Phi = embedded(problem.Y[rows])
    term = Term("the data", rows, np.arange(Phi.shape[1]), problem.X[rows], Phi, c[rows])
    return Objective(problem, [term], Loss.named("squared"), linear.weights(problem))


def design(problem: MultiTaskProblem) -> Any:
    """Return X as it is held, with a last column of ones for any intercepts."""
    return stack.mapped(problem.features, with_ones) if problem.intercept else problem.features


def rows_of(X: Any, rows: Ints) -> Any:
    """Return X[rows] as a term's `features`."""
    return (lambda: X[rows]) if isinstance(X, stack.Stack) else X[rows]


def embedded(Y: Bools) -> Floats:
    """Return label sets as targets, in the padded exact embedding."""
    return np.pad(fspace.embedding(Y), ((0, 0), (0, 1)))


def shares(problem: WeightedMultiTaskProblem) -> Floats:
    """Return r, which splits each row's weight equally among its nodes."""
    member = problem.membership
    return member * (problem.row_weights / member.sum(axis=1).clip(1))[:, None]


def gate(name: str, X: Matrix, q: Floats, nodes: Ints) -> Term:
    """Return one softmax over some nodes, each of which has its column of q for a weight."""
    totals = q[:, nodes].sum(axis=1)
    rows = np.flatnonzero(totals)
    return Term(name, rows, nodes, X[rows], q[rows][:, nodes] / totals[rows, None], totals[rows])


def with_ones(X: Matrix) -> Matrix:
    """Return X with a last column of ones."""
    ones = np.ones((X.shape[0], 1))
    return sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])


def _named(what: str, labels: Any, k: int) -> str:
    return f"{what} {labels[[k]].tolist()[0]!r:.40}"
