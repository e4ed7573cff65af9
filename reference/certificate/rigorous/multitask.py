"""Rigorous bounds for a multi-task problem: the objective and its Fenchel dual, in balls."""

import dataclasses

import numpy as np
from flint import arb, fmpq

from reference.certificate.multitask.bounds import ROUNDING, intercepts_alone_fit, require_shape
from reference.certificate.multitask.penalty import Penalty
from reference.certificate.rigorous import limits, penalty, rounding, slopes
from reference.certificate.rigorous.balls import balls, product, rationals, working_precision, zeros
from reference.certificate.rigorous.losses import Terms
from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.solutions import Certificate, MultiTaskSolution


@working_precision()
@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(problem: MultiTaskProblem, solution: MultiTaskSolution) -> Certificate:
    """Bound the optimum of `problem`, despite rounding, from the raw numbers in `solution`."""
    (n, d), T, K = problem.X.shape, problem.n_tasks, problem.n_outputs
    require_shape(solution.W, "W", (d, T * K))
    require_shape(solution.intercept, "intercept", (T * K,))
    require_shape(solution.dual, "dual", (n, K))
    if solution.intercept.any() and not problem.intercept:
        raise InputError("solution has intercepts, but problem has none; set intercept=True")
    R = Penalty(problem.trace_squared, problem.trace, problem.ridge)
    limits.require_small_tasks(problem, K, T * K, spectral=penalty.is_spectral(R))

    task = problem.task_index
    divisors = np.bincount(task)[task] if problem.task_mean else np.ones(n)
    s = fmpq(*problem.loss_scale.as_integer_ratio()) / rationals(divisors)
    terms = Terms(problem.loss, s, rationals(problem.targets))
    blocks = [(rows, slice(t * K, t * K + K)) for t, rows in enumerate(slopes.rows_by_task(task))]

    W, b, z = balls(solution.W), balls(solution.intercept), zeros(n, K)
    for rows, columns in blocks:
        z[rows] = product(problem.X[rows], W[:, columns]) + b[columns]
    upper = terms.value(z) + penalty.value(R, W)

    g = slopes.proposed(terms, z, solution.dual, task if problem.intercept else None)
    G = s[:, None] * g
    if problem.intercept and any((G[rows].sum(axis=0) != 0).any() for rows, _ in blocks):
        return rounding.certificate(arb.neg_inf(), upper)  # The dual's value off its equalities.
    M = np.hstack([product(problem.X[rows].T, balls(G[rows])) for rows, _ in blocks])
    lower = penalty.dual_value(R, M, lambda theta: terms.conjugate(g * theta))

    bounds = rounding.certificate(lower, upper)
    if intercepts_alone_fit(problem) and upper <= terms.value(zeros(n, K)) * float(ROUNDING):
        return dataclasses.replace(bounds, gap=0.0)  # An optimum of 0 has no relative gap.
    return bounds
