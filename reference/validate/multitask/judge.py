"""Judge the weights of a multi-task problem, or of stage 1 of a weighted one."""

from dataclasses import replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.validate import arrays, reported
from reference.validate.multitask import diagnosis, linear, uniqueness
from reference.validate.multitask.linear import Point
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding, Verdict, explained


def check(
    problem: Any,
    tol: float,
    time_limit: float | None,
    *,
    W: Any = None,
    intercept: Any = None,
    D: Any = None,
    Omega: Any = None,
    objective: Any = None,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W and its intercepts, and what is wrong with the other parts."""
    if W is None:
        raise InputError("W is missing; give the candidate's weights as W=")
    W = linear.read_weights(problem, W)
    b = np.zeros(W.shape[1])
    if intercept is not None:
        b = arrays.shaped(intercept, "intercept", b.shape, "one for each column of W")
    covariances = reported.read_covariances(W, D, Omega)
    objective = reported.read_objective(objective)

    optimum = Optimum.of(problem, tol, time_limit)
    if not optimum.upper:
        optimum = replace(
            optimum,
            unit=linear.objective(problem, Point(np.zeros(W.shape), np.zeros(b.shape))) or 1.0,
        )
    for name, array in (("W", W), ("intercept", b)):
        if not arrays.usable(array):
            return optimum.diverged(name, tol), []
    verdict = _judge(optimum, Point(W, b), tol, intercept is not None)
    allowance = 2 * tol * optimum.scale
    return verdict, reported.faults(
        problem, W, verdict.objective, objective, covariances, allowance
    )


def _judge(optimum: Optimum, point: Point, tol: float, has_intercepts: bool) -> Verdict:
    problem, ours = optimum.problem, Point.of(optimum.solution)
    value, distance = linear.objective(problem, point), None
    if optimum.solution.certificate.gap <= 1e-8 and uniqueness.is_unique(problem, optimum.solution):
        distance = arrays.distance(np.linalg.norm(point.W - ours.W), np.linalg.norm(ours.W))
    verdict = optimum.verdict(
        optimum.excess(value), value, tol, distance, linear.as_solution(problem, point)
    )

    if verdict.status != "fail":
        return _without_stray_intercepts(optimum, point, verdict)
    if isinstance(problem, MultiTaskProblem) and problem.intercept and not has_intercepts:
        completed = optimum.excess(linear.objective(problem, Point(point.W, ours.b)))
        if completed.status(tol) == "pass":
            sentence = "W is optimal, but no intercepts came with it. Give them too."
            return explained(verdict, [Finding("missing_intercept", sentence)], "undecided")
    return explained(verdict, diagnosis.diagnose(optimum, point, verdict.suboptimality, tol))


def _without_stray_intercepts(optimum: Optimum, point: Point, verdict: Verdict) -> Verdict:
    """Fail a model with intercepts that the problem does not allow, even if its W is right."""
    problem = optimum.problem
    if not point.b.any() or problem.intercept:
        return verdict
    try:
        change = abs(linear.objective(replace(problem, intercept=True), point) - verdict.objective)
    except InputError:  # With intercepts, the optimum is not attained.
        change = optimum.scale * abs(point.b).max()
    if optimum.relative(change, change).status(verdict.tol) != "fail":
        return verdict
    sentence = "It has intercepts, but the problem has none. Drop them, or set intercept=True."
    return explained(verdict, [Finding("intercept", sentence)], "fail")
