"""Judge a candidate for Maximal Margin Labeling."""

import math
from dataclasses import replace
from typing import Any

from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution
from reference.validate import arrays, reported, wording
from reference.validate.hypotheses import Inquiry
from reference.validate.labeling import diagnosis, embeddings, svm
from reference.validate.labeling import predictions as decoded
from reference.validate.labeling.candidates import Alpha, Explicit, Score
from reference.validate.labeling.embeddings import Embedded
from reference.validate.optimum import Excess, Optimum, Request
from reference.validate.verdict import Finding, Verdict, explained


def check(
    problem: LabelingProblem,
    request: Request,
    *,
    alpha: Any = None,
    W: Any = None,
    embedding: Any = None,
    label_sets: Any = None,
    objective: Any = None,
    predictions: Any = None,
    X: Any = None,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on α, W or else the predictions, and the faults of the other parts."""
    if alpha is not None and any(part is not None for part in (W, embedding)):
        raise InputError("alpha is a whole candidate; give it, or W with its embedding, not both")
    alone = alpha is None and W is None
    if alone and (
        predictions is None or any(p is not None for p in (embedding, label_sets, objective))
    ):
        raise InputError(
            "there is no candidate; give alpha=, W=, or predictions= or objective= alone"
        )
    objective = reported.read_objective(objective)
    predicted = None if predictions is None else decoded.read(problem, predictions, X)
    multipliers = None if alpha is None else Alpha.read(problem, alpha, label_sets)
    own = None if W is None else Embedded.read(problem, W, label_sets, embedding)

    optimum, tol, faults = request.optimum(problem), request.tol, []
    if multipliers is not None:
        if not arrays.usable(multipliers.multipliers.values):
            return optimum.diverged("alpha", tol), []
        score = multipliers.score(optimum)
        verdict = _judge_multipliers(optimum, multipliers, score, request)
        faults = multipliers.outside_the_box(problem) if verdict.status != "fail" else []
    elif own is not None:
        if (refusal := own.refusal(optimum, tol)) is not None:
            return refusal, []
        explicit = Explicit(own, own.rotated(problem.similarity))
        score = explicit.score(optimum)
        verdict = _judge_explicit(optimum, explicit, score, request)
    else:
        assert predicted is not None
        return decoded.judge(optimum, *predicted, request), []

    constant = optimum.solution.certificate.constant
    values = [v + k for v in (score.primal, score.dual) for k in (constant, 0) if not math.isnan(v)]
    faults += reported.objective(objective, values, 2 * tol * optimum.scale)
    return verdict, faults + decoded.faults(predicted, verdict)


def _judge_multipliers(optimum: Optimum, alpha: Alpha, score: Score, request: Request) -> Verdict:
    """Pass α if it is optimal by eq. (4) or by eq. (5), and fail it if by neither."""
    tol = request.tol
    primal, dual, distance = score.by_primal, score.by_dual, alpha.distance(optimum)
    given = LabelingSolution(optimum.problem, alpha.multipliers)
    best = Excess(min(primal.low, dual.low), min(primal.high, dual.high))
    verdict = optimum.verdict(best, score.primal, tol, distance, given)
    if verdict.status == "fail":
        findings = diagnosis.diagnose(optimum, alpha, dual.low, tol) if request.diagnose else []
        return explained(replace(verdict, suboptimality=primal.low), findings)
    if primal.status(tol) == "pass":
        return replace(verdict, suboptimality=primal.low)
    verdict = optimum.verdict(best, score.dual, tol, distance, given)
    return replace(verdict, formula=wording.dual_formula(optimum.problem))


def _judge_explicit(
    optimum: Optimum, explicit: Explicit, score: Score, request: Request
) -> Verdict:
    tol = request.tol
    problem, error = optimum.problem, explicit.own.error(optimum.problem.similarity)
    verdict = optimum.verdict(
        score.by_primal, score.primal, tol, explicit.distance(optimum), explicit.solution(problem)
    )
    if verdict.status == "pass":
        return verdict if error <= tol else embeddings.inexact(error, verdict)
    if error > embeddings.EXACT and len(explicit.own.sets) == 2 ** problem.Y.shape[1]:
        inquiry = Inquiry(optimum, math.inf, tol)
        there = diagnosis.excess_under(svm.Reading(), explicit, inquiry).status(tol)
        if there == "pass":
            return embeddings.inexact(error, verdict, "W is optimal for that one. ")
        if there == "undecided" and embeddings.could_explain(error, verdict):
            return embeddings.inexact(error, verdict)
    if verdict.status != "fail" or not request.diagnose:
        return verdict
    return explained(verdict, diagnosis.diagnose(optimum, explicit, verdict.suboptimality, tol))
