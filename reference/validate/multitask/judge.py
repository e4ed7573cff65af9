"""Judge a candidate for a multi-task problem, weighted or not."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reference.certificate.weighted import stage2
from reference.dual.weighted import refine
from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.solutions import WeightedSolution
from reference.validate import arrays, mistakes, reported, wording
from reference.validate.hypotheses import Inquiry
from reference.validate.multitask import linear, places
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import Conditions
from reference.validate.optimum import Excess, Optimum, Request
from reference.validate.verdict import (
    MISSING_INTERCEPT,
    Finding,
    Verdict,
    explained,
    infeasible,
    not_finite,
    restated,
)
from reference.validate.weighted import probabilities

SAME = 1e-7  # An answer this near to ours is ours, in float32.
# A bound may be missed by float32's rounding of it, and by this share of the largest weight.
FLOAT32, ARITHMETIC = 2.0**-23, 1e-13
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

    if isinstance(problem, WeightedMultiTaskProblem) and problem.refine:
        verdict = _stage_2(problem, W, request)
        scale = verdict.upper
    else:
        verdict, scale = _convex(request.optimum(problem), W, b, "intercept" in parts, request)
    if "not_finite" in verdict.causes:
        return verdict, []
    faults = probabilities.faults(WeightedSolution(problem, W), *outputs, tol) if outputs else []
    faults += reported.objective(parts.get("objective"), [verdict.objective], 2 * tol * scale)
    for name, given in covariances.items():
        faults += reported.covariance(problem, W, name, given, 2 * tol * scale, tol)
    return verdict, faults


def judged(
    verdict: Verdict,
    request: Request,
    problem: Any,
    V: Floats,
    best: Floats | None = None,
    b: Floats | None = None,
    shared: tuple[Floats | None, Floats | None] = (None, None),
) -> Verdict:
    """Put V to the table of mistakes. `best` is our own, and `shared` holds the v of each."""

    def inquire() -> Inquiry:
        right = Conditions.of(problem, V, shared[0])
        # A V past every margin minimises the loss alone. So does a right one, if the optimum is 0.
        if verdict and not any(G.any() for G in right.gradient.G):
            return Inquiry(verdict)
        ours = None if best is None else right.but(V=best, v=shared[1])
        return Answer(verdict, right, ours, b).inquiry(places.locate)

    return mistakes.judge(verdict, inquire, request)


def _convex(
    optimum: Optimum, W: Floats, b: Floats, is_b_given: bool, request: Request
) -> tuple[Verdict, float]:
    """Return the verdict, and the size that the errors in other parts are relative to."""
    problem, ours, tol = optimum.problem, optimum.solution, request.tol
    for name, array in (("W", W), ("intercept", b)):
        if not arrays.usable(array):
            return optimum.diverged(name, tol), optimum.scale
    R, v, doubt = linear.penalty(problem), None, 0.0
    if R.shared:  # The objective is at most that at v, and at least `doubt` less.
        v, doubt = linear.best_v(R, W, ours.v)
    value, scale = linear.objective(problem, W, b, v), optimum.scale + doubt / tol
    if value == math.inf:
        return optimum.diverged("The objective of W", tol), scale

    inside = W.clip(*R.box) if R.box else W
    outside, violations = abs(W - inside), []
    if outside.any():  # Rounding is small, and also changes the objective little.
        within = linear.objective(problem, inside, b, v)
        is_large = (outside > FLOAT32 * abs(inside) + ARITHMETIC * abs(W).max()).any()
        if is_large or abs(value - within) > tol * scale:
            violations = [_violation(W, inside, optimum.excess(within).status(tol) == "pass")]
        else:
            W, value = inside, max(value, within)
    distance = arrays.Distance.between(W, ours.W) if optimum.is_unique else None
    candidate = None if violations else linear.as_solution(problem, W, b, v)
    verdict = optimum.verdict(optimum.excess(value, doubt), value, tol, distance, candidate)
    verdict = replace(verdict, violation=float(outside.max()))
    if violations:
        verdict = restated(verdict, [], "fail")

    V, best = W, ours.W
    if isinstance(problem, MultiTaskProblem) and problem.intercept:
        V, best = np.vstack([W, b]), np.vstack([ours.W, ours.intercept])
        if verdict.status == "fail" and not (is_b_given or violations):
            completed = optimum.excess(linear.objective(problem, W, ours.intercept, v))
            if completed.status(tol) == "pass":
                verdict = explained(verdict, [MISSING_INTERCEPT], "undecided")
    elif b.any() and verdict.status != "fail":
        change = _effect_of_intercepts(problem, W, b, v, value)
        status = optimum.relative(change, change).status(tol)
        if status != "pass":
            verdict = explained(verdict, [STRAY_INTERCEPT], status)
    if verdict.causes or (verdict and np.allclose(V, best, SAME, SAME * abs(best).mean())):
        return verdict, scale
    verdict = judged(verdict, request, problem, V, best, b, (v, ours.v if R.shared else None))
    return infeasible(verdict, violations) if violations else verdict, scale


def _stage_2(problem: WeightedMultiTaskProblem, W: Floats, request: Request) -> Verdict:
    """Judge a W for stage 2 of wMTL (Hamaguchi et al., §5.2), which is not convex, so none passes.

    Solvers may reach different stationary points, so W fails only if descent from that very W
    lowers the objective.
    """
    formula, tol = wording.formula(problem), request.tol
    if not arrays.usable(W):
        verdict = Verdict("fail", math.inf, math.inf, 0.0, math.inf, None, formula, tol)
        return explained(verdict, [not_finite("W")])
    value, stationarity = stage2(problem, W)
    reached = value
    if stationarity > tol:  # Otherwise descent could still slide off a saddle, which is no fault.
        start = WeightedSolution(problem, W)
        there = refine(problem, start, tol=tol, time_limit=request.time_limit, progress=None)
        reached = min(value, stage2(problem, there.W).objective)
    fall = value / reached - 1
    status = Excess(fall, math.inf).status(tol)
    verdict = Verdict(status, fall, value, 0.0, reached, None, formula, tol)
    if status == "fail":
        return judged(verdict, request, problem, W)
    sentence = (
        f"No fault was found: its stationarity is {stationarity:.2g}, and descent from it "
        f"gains {fall:.2g}. Stage 2 is not convex, so no W can be shown to be optimal."
    )
    return explained(verdict, [Finding("not_convex", sentence)])


def _violation(W: Floats, inside: Floats, would_pass: bool) -> Finding:
    j, k = np.unravel_index(abs(W - inside).argmax(), W.shape)
    sentence = (
        f"W breaks its bounds in {np.count_nonzero(W - inside)} of {W.size} entries, whatever its "
        f"objective. The worst is W[{j}, {k}] = {W[j, k]:.10g}, for a bound of {inside[j, k]:.10g}."
    )
    if would_pass:
        sentence += " Clipped to them it is within the tolerance, so clip it as the last step."
    return Finding("infeasible", sentence)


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
