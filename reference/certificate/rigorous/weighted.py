"""Rigorous bounds for stage 1 of weighted multi-task learning (Hamaguchi et al., §5)."""

import numpy as np
from flint import arb, fmpq

from reference.certificate.multitask.bounds import require_shape
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.rigorous import limits, penalty, rounding, slopes
from reference.certificate.rigorous.balls import balls, product, rationals, working_precision, zeros
from reference.certificate.rigorous.losses import Terms
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Ints
from reference.solutions import Certificate, WeightedSolution


@working_precision()
@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(problem: WeightedMultiTaskProblem, solution: WeightedSolution) -> Certificate:
    """Bound the optimum of stage 1, despite rounding, from the raw numbers in `solution`."""
    (n, d), columns = problem.X.shape, problem.n_tasks * (1 + problem.n_classes)
    require_shape(solution.W, "W", (d, columns))
    require_shape(solution.dual, "dual", (n, columns))
    lam = problem.lam
    R = Penalty(ridge=lam) if problem.penalty == "stl" else Penalty(trace_squared=lam)
    limits.require_small_tasks(problem, columns, columns, spectral=penalty.is_spectral(R))

    W = balls(solution.W)
    Z, G = product(problem.X, W), zeros(n, columns)  # An entry of G that no loss reads must be 0.
    upper, parts = penalty.value(R, W), []
    for where, terms in (_gate(problem), _experts(problem)):
        upper += terms.value(Z[where])
        dual = None if solution.dual is None else solution.dual[where]
        g = slopes.proposed(terms, Z[where], dual)
        G[where] = balls(terms.s[:, None] * g)
        parts.append((terms, g))

    def loss_conjugate(theta: fmpq) -> arb:
        return sum(terms.conjugate(g * theta) for terms, g in parts)

    lower = penalty.dual_value(R, product(problem.X.T, G), loss_conjugate)
    return rounding.certificate(lower, upper)


def _gate(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Terms]:
    """Return where the gate's scores are in XW, and its losses, whose targets are the r_il."""
    rows = np.flatnonzero(problem.membership.any(axis=1))
    member = rationals(problem.membership[rows])
    shares = member / member.sum(axis=1, keepdims=True)
    terms = Terms("multinomial", rationals(np.ones(len(rows))), shares)
    return (rows[:, None], np.arange(problem.n_tasks)), terms


def _experts(problem: WeightedMultiTaskProblem) -> tuple[tuple[Ints, Ints], Terms]:
    """Return where the experts' scores are in XW, and their losses, whose weights are the r_il."""
    T, K = problem.n_tasks, problem.n_classes
    rows, tasks = np.nonzero(problem.membership)
    shares = 1 / rationals(problem.membership.sum(axis=1)[rows])
    targets = rationals(problem.class_index[rows, None] == np.arange(K))
    terms = Terms("multinomial", shares, targets)
    return (rows[:, None], T + tasks[:, None] * K + np.arange(K)), terms
