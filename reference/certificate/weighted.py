"""Bounds on the optimum of stage 1 of weighted multi-task learning (Hamaguchi et al., §5).

Stage 1 is a sum of softmax losses under one penalty: the gate's on each row that has a task, and
an expert's on each pair of a row and one of its tasks.
"""

import math

import numpy as np

from reference.certificate.multitask import losses
from reference.certificate.multitask.bounds import require_shape
from reference.certificate.multitask.penalty import Penalty
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Certificate, WeightedSolution

PENALTIES = {
    "mtfl": lambda lam: Penalty(trace_squared=lam),
    "mtrl": lambda lam: Penalty(trace_squared=lam),
    "stl": lambda lam: Penalty(ridge=lam),
}


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(problem: WeightedMultiTaskProblem, solution: WeightedSolution) -> Certificate:
    """Bound the optimum of stage 1 of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at its W. The lower bound is the Fenchel dual at its dual
    point, or at the loss's gradient if it has none, once that is made feasible.
    """
    (n, d), columns = problem.X.shape, problem.n_tasks * (1 + problem.n_classes)
    require_shape(solution.W, "W", (d, columns))
    require_shape(solution.dual, "dual", (n, columns))
    penalty = PENALTIES[problem.penalty](problem.lam)

    Z = problem.X @ solution.W
    upper = penalty.value(solution.W)
    G = np.zeros((n, columns))  # An entry that no loss reads must be 0.
    terms = []
    for where, s, y in (_gate(problem), _experts(problem)):
        upper += float(s @ losses.multinomial(y, Z[where]))
        if solution.dual is None:
            g = losses.multinomial_gradient(y, Z[where])
        else:
            g = solution.dual[where] / s[:, None]
        g = losses.into_simplex(y, g)
        G[where] = s[:, None] * g
        terms.append((s, y, g))

    def loss_conjugate(theta: float) -> float:
        return sum(float(s @ losses.multinomial_conjugate(y, theta * g)) for s, y, g in terms)

    lower = penalty.dual_value(problem.X.T @ G, loss_conjugate)
    return Certificate.from_bounds(lower, upper if math.isfinite(upper) else math.inf)


def _gate(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Floats, Floats]:
    """Return where the gate's scores are in XW, their weights, and their targets r_il."""
    rows = np.flatnonzero(problem.membership.any(axis=1))
    member = problem.membership[rows]
    shares = member / member.sum(axis=1, keepdims=True)
    return (rows[:, None], np.arange(problem.n_tasks)), np.ones(len(rows)), shares


def _experts(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Floats, Floats]:
    """Return where the experts' scores are in XW, their weights r_il, and their targets."""
    T, K = problem.n_tasks, problem.n_classes
    rows, tasks = np.nonzero(problem.membership)
    shares = 1 / problem.membership.sum(axis=1)[rows]
    targets = (problem.class_index[rows, None] == np.arange(K)).astype(float)
    return (rows[:, None], T + tasks[:, None] * K + np.arange(K)), shares, targets
