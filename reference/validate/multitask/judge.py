"""Judge a candidate for a multi-task problem, weighted or not."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.solutions import WeightedSolution
from reference.validate import arrays, mistakes, reported
from reference.validate.hypotheses import Inquiry
from reference.validate.multitask import linear, objectives
from reference.validate.multitask.answer import Answer
from reference.validate.optimum import Optimum, Request
from reference.validate.verdict import Finding, Verdict, explained, infeasible, restated
from reference.validate.weighted import probabilities, stage2

SAME = 1e-7  # An answer this near to ours is ours, in float32.
# A bound may be missed by float32's rounding of it, and by this share of the largest weight.
FLOAT32, ARITHMETIC = 2.0**-23, 1e-13
MISSING_INTERCEPT = Finding(
    "missing_intercept", "W is optimal, but no intercepts came with it. Give them too."
)
STRAY_INTERCEPT = Finding(
    "intercept", "It has intercepts, but the problem has none. Drop them, or set intercept=True."
)


def check(problem: Any, request: Request, parts: dict[str, Any]) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W, or else on the probabilities, and the faults of the other parts."""
    outputs, tol = probabilities.read(problem, parts), request.tol
    if outputs and "W" not in parts:
        return probabilities.judge(request.optimum(problem), *outputs, tol), []
    W = linear.read_weights(problem, parts["W"])
    b = parts.get("intercept", np.zeros(W.shape[1]))
    b = arrays.shaped(b, "intercept", W.shape[1:], "one for each column of W")
    covariances = reported.read_covariances(problem, W, parts)

    if getattr(problem, "refine", False):
        verdict, scale = stage2.judge(problem, W, request)
    else:
        verdict, scale = _judge(request.optimum(problem), W, b, "intercept" in parts, request)
    if "not_finite" in verdict.causes:
        return verdict, []
    faults = probabilities.faults(WeightedSolution(problem, W), *outputs, tol) if outputs else []
    faults += reported.objective(parts.get("objective"), [verdict.objective], 2 * tol * scale)
    for name, given in covariances.items():
        faults += reported.covariance(problem, W, name, given, 2 * tol * scale, tol)
    return verdict, faults


def _judge(
    optimum: Optimum, W: Floats, b: Floats, is_b_given: bool, request: Request
) -> tuple[Verdict, float]:
    """Return the verdict, and the size that the errors in other parts are relative to."""
    problem, ours, tol = optimum.problem, optimum.solution, request.tol
    for name, array in (("W", W), ("intercept", b)):
        if not arrays.usable(array):
            return optimum.diverged(name, tol), optimum.scale
    v, doubt = None, 0.0  # The objective is at most that at v, and at least `doubt` less.
    if getattr(problem, "shared", None):
        v, doubt = linear.best_v(problem, linear.weights(problem), W, ours.v)
    value, scale = linear.objective(problem, W, b, v), optimum.scale + doubt / tol
    if value == math.inf:
        return optimum.diverged("The objective of W", tol), scale
    inside = linear.clipped(problem, W)
    outside, is_infeasible = abs(W - inside), False
    if outside.any():  # Rounding is small, and also changes the objective little.
        within = linear.objective(problem, inside, b, v)
        is_large = (outside > FLOAT32 * abs(inside) + ARITHMETIC * abs(W).max()).any()
        if not (is_infeasible := is_large or abs(value - within) > tol * scale):
            W, value = inside, max(value, within)
    distance = arrays.Distance.between(W, ours.W) if optimum.is_unique else None
    candidate = None if is_infeasible else linear.as_solution(problem, W, b, v)
    verdict = optimum.verdict(optimum.excess(value, doubt), value, tol, distance, candidate)
    verdict = replace(verdict, violation=float(outside.max()))
    if is_infeasible:
        verdict = restated(verdict, [], "fail")

    V, best = W, ours.W
    if isinstance(problem, MultiTaskProblem) and problem.intercept:
        V, best = np.vstack([W, b]), np.vstack([ours.W, ours.intercept])
        if verdict.status == "fail" and not (is_b_given or is_infeasible):
            completed = optimum.excess(linear.objective(problem, W, ours.intercept, v))
            if completed.status(tol) == "pass":
                verdict = explained(verdict, [MISSING_INTERCEPT], "undecided")
    elif b.any() and verdict.status != "fail":
        change = _effect_of_intercepts(problem, W, b, v, value)
        if (status := optimum.relative(change, change).status(tol)) != "pass":
            verdict = explained(verdict, [STRAY_INTERCEPT], status)
    if verdict.causes or (verdict and np.allclose(V, best, SAME, SAME * abs(best).mean())):
        return verdict, scale

    def inquire() -> Inquiry:
        return Answer(objectives.of(problem), V, best, b, getattr(ours, "v", None)).inquiry(verdict)

    verdict = mistakes.judge(verdict, inquire, request)
    if is_infeasible:
        would_pass = optimum.excess(within).status(tol) == "pass"
        verdict = infeasible(verdict, [_violation(W, inside, would_pass)])
    return verdict, scale


def _violation(W: Floats, inside: Floats, would_pass: bool) -> Finding:
    j, k = np.unravel_index(abs(W - inside).argmax(), W.shape)
    sentence = (
        f"W breaks its bounds in {np.count_nonzero(W - inside)} of {W.size} entries, whatever its "
        f"objective. The worst is W[{j}, {k}] = {W[j, k]:.10g}, for a bound of {inside[j, k]:.10g}."
    )
    advice = " Clipped to them it is within the tolerance, so clip it as the last step."
    return Finding("infeasible", sentence + advice * would_pass)


def _effect_of_intercepts(problem: Any, W: Floats, b: Floats, v: Any, value: float) -> float:
    """Bound how far intercepts that the problem does not have move its objective from `value`.

    The objective is convex. So if neither b nor -b raises it by more than δ, nothing between
    them moves it by more than δ.
    """
    try:
        free = problem.but(intercept=True)
        return max(linear.objective(free, W, sign * b, v) for sign in (1, -1)) - value
    except InputError:  # With intercepts the optimum is not attained.
        steepest = math.inf if problem.loss_term.log_link else 2  # Of the loss's derivatives.
        return steepest * linear.row_scales(problem).sum() * abs(b).max()
