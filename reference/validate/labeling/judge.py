"""Judge a candidate for Maximal Margin Labeling, or for ridge regression in F-space."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reference import api
from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.solutions import (
    ExplicitFSpaceRidgeSolution,
    ExplicitLabelingSolution,
    LabelingSolution,
    Multipliers,
)
from reference.validate import arrays, mistakes, reported, wording
from reference.validate.hypotheses import Inquiry
from reference.validate.labeling import candidates, diagnosis, embeddings, predictions
from reference.validate.labeling.candidates import Score
from reference.validate.labeling.embeddings import Embedded, similarity_of
from reference.validate.multitask import objectives
from reference.validate.multitask.answer import Answer
from reference.validate.optimum import Excess, Optimum, Request
from reference.validate.verdict import Finding, Verdict, infeasible, restated

SAME = 1e-5  # A W this near to ours is not that of another C, so no pairs need be listed.


def check(problem: Any, request: Request, parts: dict[str, Any]) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on α, W or else the predictions, and the faults of the other parts."""
    predicted, tol = predictions.read(problem, parts), request.tol
    if "alpha" in parts:
        if parts.keys() & {"W", "embedding"}:
            raise InputError("give alpha, or W with its embedding, but not both")
        alpha = candidates.read(problem, parts["alpha"], parts.get("label_sets"))
        optimum = request.optimum(problem)
        if not arrays.usable(alpha.values):
            return optimum.diverged("alpha", tol), []
        score = candidates.score(alpha, optimum)
        verdict = _judge_multipliers(optimum, alpha, score, request)
        values = [value for value in (score.primal, score.dual) if not math.isnan(value)]
    elif predicted and "W" not in parts:
        return predictions.judge(request.optimum(problem), *predicted, request), []
    else:
        own, optimum = Embedded.read(problem, parts), request.optimum(problem)
        if (refusal := own.refusal(optimum, tol)) is not None:
            return refusal, []
        solution = _rotated(problem, own)
        values = [api.certify(problem, solution).net_upper]
        verdict = _judge_weights(optimum, own, solution, values[0], request)

    values = [value + k for value in values for k in (optimum.solution.certificate.constant, 0)]
    faults = reported.objective(parts.get("objective"), values, 2 * tol * optimum.scale)
    return verdict, faults + predictions.faults(predicted, verdict)


def _judged(verdict: Verdict, problem: LabelingProblem, given: Any, request: Request) -> Verdict:
    if verdict and verdict.distance is not None and verdict.distance <= SAME:
        return verdict
    return mistakes.judge(verdict, lambda: diagnosis.inquiry(verdict, problem, given), request)


def _judge_multipliers(
    optimum: Optimum, alpha: Multipliers, score: Score, request: Request
) -> Verdict:
    """Pass a feasible α if it is within tol by eq. (4) or by eq. (5), and fail it if by neither."""
    problem, tol, primal, dual = optimum.problem, request.tol, score.by_primal, score.by_dual
    parts = candidates.distance(alpha, optimum), LabelingSolution(problem, alpha)
    best = Excess(min(primal.low, dual.low), min(primal.high, dual.high))
    outside = candidates.outside_the_box(alpha, problem)
    if outside or best.status(tol) == "fail" or primal.status(tol) == "pass":
        verdict = optimum.verdict(best, score.primal, tol, *parts)
        verdict = restated(replace(verdict, suboptimality=primal.low), [])
    else:
        verdict = optimum.verdict(best, score.dual, tol, *parts)
        verdict = replace(verdict, formula=wording.dual_formula(problem))
    verdict = _judged(verdict, problem, alpha, request)
    return infeasible(verdict, outside) if outside else verdict


def _rotated(problem: Any, own: Embedded) -> Any:
    """Return W as a solution in the exact embedding."""
    W, space = own.rotated(similarity_of(problem)), embeddings.exact(problem, padding=1)
    if not isinstance(problem, LabelingProblem):
        return ExplicitFSpaceRidgeSolution(problem, W, *space)
    none = Multipliers(np.zeros(0, np.intp), space[0][:0], np.zeros(0))
    return ExplicitLabelingSolution(problem, none, W=W, label_sets=space[0], embedding=space[1])


def _judge_weights(
    optimum: Optimum, own: Embedded, solution: Any, value: float, request: Request
) -> Verdict:
    """Judge W as rotated into the exact embedding, unless its own is too inexact for that."""
    problem, tol, ours = optimum.problem, request.tol, optimum.solution
    best = Embedded(ours.W, ours.label_sets, ours.embedding).rotated(similarity_of(problem))
    distance = arrays.Distance.between(solution.W, best)
    verdict = optimum.verdict(optimum.excess(value), value, tol, distance, solution)
    error = own.error(similarity_of(problem))
    is_inexact = error > (tol if verdict else embeddings.EXACT)
    # The new directions of F + εI have length √ε, and can explain a failure that is no larger.
    is_doubtful = is_inexact and verdict.suboptimality <= tol + 10 * math.sqrt(error)
    is_ridge = not isinstance(problem, LabelingProblem)
    if is_doubtful and (verdict or is_ridge):
        return embeddings.inexact(error, verdict)

    def as_regression() -> Inquiry:  # It has a target for each coordinate.
        return Answer(objectives.of(problem), solution.W.T, best.T).inquiry(verdict)

    if is_ridge:
        return mistakes.judge(verdict, as_regression, request)
    if is_inexact and len(own.sets) == len(solution.label_sets):
        if diagnosis.is_optimal_in_own_embedding(problem, own):
            return embeddings.inexact(error, verdict, "W is optimal for that one. ")
        if is_doubtful:
            judged = _judged(verdict, problem, own, request._replace(diagnose=True))
            is_unexplained = judged.causes[:1] == ("unconverged",)
            return embeddings.inexact(error, verdict) if is_unexplained else judged
    return _judged(verdict, problem, own, request)
