"""One form for every linear model, right or wrong: a sum of losses, and a penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask.losses import LOSSES
from reference.problems import FSpaceRidgeProblem, MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.validate.multitask import linear
from reference.validate.multitask.norms import Penalty

Slope = Callable[[Floats, Floats], Floats]  # The derivative of a loss, from targets and scores.


class Term(NamedTuple):
    """Σ_i s_i loss(y_i, x_i W[:, columns]), over some `rows` of the problem, each with s_i > 0.

    `groups` names each row's class or label set, if it has one.
    """

    name: str
    rows: Ints
    columns: Ints
    X: Matrix
    y: Floats
    s: Floats
    groups: Any = None


@dataclass(frozen=True)
class Objective:
    """Intercepts are the weights of a last feature of ones, which the penalty leaves out.

    `names` holds the problem's own name for each weight of the penalty, where it has another.
    """

    terms: list[Term]
    slope: Slope
    penalty: Penalty
    intercept: bool = False
    names: tuple[str, ...] = Penalty._fields

    @property
    def total_weight(self) -> float:
        return float(sum(term.s.sum() for term in self.terms))

    def changed(self, **changes: Callable[[Term], Any]) -> "Objective":
        """Return the objective with these fields of each term worked out anew."""
        terms = [t._replace(**{k: new(t) for k, new in changes.items()}) for t in self.terms]
        return replace(self, terms=terms)

    def weights(self, other: Penalty) -> str:
        """Return the words for another penalty in place of this one."""
        used = [k for k in range(len(other)) if other[k] or self.penalty[k]]
        new, old = (
            ", ".join(f"{self.names[k]}={penalty[k]:.4g}" for k in used)
            for penalty in (other, self.penalty)
        )
        return f"{new} instead of {old}"


def of_multitask(problem: MultiTaskProblem) -> Objective:
    """Return a term for each task."""
    X, K = with_ones(problem.X) if problem.intercept else problem.X, problem.n_outputs
    s, task, terms = linear.row_scales(problem), problem.task_index, []
    for t, own in enumerate(np.split(task.argsort(kind="stable"), np.bincount(task).cumsum()[:-1])):
        rows = own[s[own] > 0]
        name, columns = _named("task", problem.task_labels, t), t * K + np.arange(K)
        groups = None if problem.classes is None else _classes(problem.y[rows])
        terms.append(Term(name, rows, columns, X[rows], problem.targets[rows], s[rows], groups))
    slope = LOSSES[problem.loss].gradient
    return Objective(terms, slope, linear.penalty(problem), problem.intercept)


def of_weighted(problem: WeightedMultiTaskProblem) -> Objective:
    """Return stage 1: a term for the gate of each set of siblings, and then one for each expert."""
    X, N, K, labels = problem.X, problem.n_nodes, problem.n_classes, problem.node_labels
    r, y, classes = shares(problem), np.eye(K)[problem.class_index], _classes(problem.y)
    q, terms = r @ problem.paths if problem.parents else r, []
    for parent in np.unique(problem.parent_index):
        name = "the gate" if parent < 0 else _named("the gate below", labels, parent)
        terms.append(gate(name, X, q, np.flatnonzero(problem.parent_index == parent)))
    for t in range(problem.n_tasks):
        rows, columns = np.flatnonzero(r[:, t]), N + t * K + np.arange(K)
        name = _named("the expert of task", labels, t)
        terms.append(Term(name, rows, columns, X[rows], y[rows], r[rows, t], classes[rows]))
    penalty = linear.penalty(problem)
    names = tuple("lam" if w else name for name, w in zip(Penalty._fields, penalty, strict=True))
    return Objective(terms, LOSSES["multinomial"].gradient, penalty, names=names)


def shares(problem: WeightedMultiTaskProblem) -> Floats:
    """Return r, which splits each row's weight equally among its nodes."""
    member = problem.membership
    return member * (problem.row_weights / member.sum(axis=1).clip(1))[:, None]


def gate(name: str, X: Matrix, q: Floats, nodes: Ints) -> Term:
    """Return one softmax over some nodes, each of which has its column of q for a weight."""
    totals = q[:, nodes].sum(axis=1)
    rows = np.flatnonzero(totals)
    return Term(name, rows, nodes, X[rows], q[rows][:, nodes] / totals[rows, None], totals[rows])


def of_fridge(problem: FSpaceRidgeProblem, Phi: Floats) -> Objective:
    """Return one squared loss, with a column of Wᵀ for each coordinate of the targets Φ."""
    c, columns = problem.row_weights, np.arange(Phi.shape[1])
    rows = np.flatnonzero(c)
    sets = np.array([f"label set {np.flatnonzero(A).tolist()}" for A in problem.Y[rows]])
    term = Term("the data", rows, columns, problem.X[rows], Phi[rows], c[rows], sets)
    return Objective([term], LOSSES["squared"].gradient, Penalty(ridge=problem.ridge))


def with_ones(X: Matrix) -> Matrix:
    """Return X with a last column of ones."""
    ones = np.ones((X.shape[0], 1))
    return sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])


def _named(what: str, labels: Any, k: int) -> str:
    return f"{what} {labels[[k]].tolist()[0]!r:.40}"


def _classes(y: Any) -> Any:
    return np.array([f"class {label!r:.40}" for label in y.tolist()], str)
