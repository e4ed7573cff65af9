"""One form for every linear model, right or wrong: a sum of losses, and a penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalty import Penalty
from reference.problems import FSpaceRidgeProblem, MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.validate.multitask import linear

Slope = Callable[[Floats, Floats], Floats]  # The derivative of a loss, from targets and scores.


class Term(NamedTuple):
    """Σ_i s_i loss(y_i, x_i W[:, columns]), over some `rows` of the problem.

    `groups` names each row's class or label set, if it has one.
    """

    name: str
    rows: Ints
    columns: slice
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
    order, terms = np.argsort(problem.task_index, kind="stable"), []
    for t, rows in enumerate(np.split(order, np.bincount(problem.task_index).cumsum()[:-1])):
        s = np.full(len(rows), problem.loss_scale / (len(rows) if problem.task_mean else 1))
        name, columns = _task(problem, t), slice(t * K, (t + 1) * K)
        groups = None if problem.classes is None else _classes(problem.y[rows])
        terms.append(Term(name, rows, columns, X[rows], problem.targets[rows], s, groups))
    penalty = Penalty(*linear.penalty(problem))
    return Objective(terms, LOSSES[problem.loss].gradient, penalty, problem.intercept)


def of_weighted(problem: WeightedMultiTaskProblem) -> Objective:
    """Return stage 1: a term for the gate, and one for each expert."""
    X, T, K, member = problem.X, problem.n_tasks, problem.n_classes, problem.membership
    shares, y = member / member.sum(axis=1, keepdims=True).clip(1), np.eye(K)[problem.class_index]
    rows, classes = np.flatnonzero(member.any(axis=1)), _classes(problem.y)
    terms = [Term("the gate", rows, slice(0, T), X[rows], shares[rows], np.ones(len(rows)))]
    for t in range(T):
        rows, columns = np.flatnonzero(member[:, t]), slice(T + t * K, T + (t + 1) * K)
        name = f"the expert of {_task(problem, t)}"
        terms.append(Term(name, rows, columns, X[rows], y[rows], shares[rows, t], classes[rows]))
    penalty = Penalty(*linear.penalty(problem))
    names = tuple("lam" if w else name for name, w in zip(Penalty._fields, penalty, strict=True))
    return Objective(terms, LOSSES["multinomial"].gradient, penalty, names=names)


def of_fridge(problem: FSpaceRidgeProblem, Phi: Floats) -> Objective:
    """Return one squared loss, with a column of Wᵀ for each coordinate of the targets Φ."""
    n, r = Phi.shape
    sets = np.array([f"label set {np.flatnonzero(A).tolist()}" for A in problem.Y])
    term = Term("the data", np.arange(n), slice(0, r), problem.X, Phi, np.ones(n), sets)
    return Objective([term], LOSSES["squared"].gradient, Penalty(ridge=problem.ridge))


def with_ones(X: Matrix) -> Matrix:
    """Return X with a last column of ones."""
    ones = np.ones((X.shape[0], 1))
    return sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])


def _task(problem: Any, t: int) -> str:
    return f"task {problem.task_labels[[t]].tolist()[0]!r:.40}"


def _classes(y: Any) -> Any:
    return np.array([f"class {label!r:.40}" for label in y.tolist()])
