"""Judge a candidate for Maximal Margin Labeling."""

import math
from dataclasses import replace
from itertools import takewhile
from typing import Any

from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution
from reference.validate import arrays, reported, wording
from reference.validate.labeling import diagnosis, embeddings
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

    optimum, tol = request.optimum(problem), request.tol
    if multipliers is not None:
        if not arrays.usable(multipliers.multipliers.values):
            return optimum.diverged("alpha", tol), []
        score = multipliers.score(optimum)
        verdict = _judge_multipliers(optimum, multipliers, score, request)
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
    faults = reported.objective(objective, values, 2 * tol * optimum.scale)
    return verdict, faults + decoded.faults(predicted, verdict)


def _judge_multipliers(optimum: Optimum, alpha: Alpha, score: Score, request: Request) -> Verdict:
    """Pass a feasible α if it is within tol by eq. (4) or by eq. (5), and fail it if by neither."""
    problem, tol, primal, dual = optimum.problem, request.tol, score.by_primal, score.by_dual
    parts = alpha.distance(optimum), LabelingSolution(problem, alpha.multipliers)
    best = Excess(min(primal.low, dual.low), min(primal.high, dual.high))
    verdict = optimum.verdict(best, score.primal, tol, *parts)
    findings = alpha.outside_the_box(problem)
    if verdict.status == "fail" or findings:
        if verdict.status == "fail" and request.diagnose:
            found = diagnosis.diagnose(problem, alpha.multipliers, primal.low)
            stated = list(takewhile(lambda finding: finding.cause != "unconverged", found))
            findings = stated + findings if findings else found
        return explained(
            replace(verdict, suboptimality=primal.low, diagnosis=(), causes=()), findings, "fail"
        )
    if primal.status(tol) == "pass":
        return replace(verdict, suboptimality=primal.low)
    verdict = optimum.verdict(best, score.dual, tol, *parts)
    return replace(verdict, formula=wording.dual_formula(problem))


def _judge_explicit(
    optimum: Optimum, explicit: Explicit, score: Score, request: Request
) -> Verdict:
    """Judge W as rotated into the exact embedding, unless its own is too inexact for that."""
    problem, tol, own = optimum.problem, request.tol, explicit.own
    parts = explicit.distance(optimum), explicit.solution(problem)
    verdict = optimum.verdict(score.by_primal, score.primal, tol, *parts)
    error = own.error(problem.similarity)
    if verdict.status == "pass":
        return verdict if error <= tol else embeddings.inexact(error, verdict)
    is_inexact = error > embeddings.EXACT and len(own.sets) == 2 ** problem.Y.shape[1]
    if is_inexact and diagnosis.is_optimal_in_own_embedding(problem, own):
        return embeddings.inexact(error, verdict, "W is optimal for that one. ")
    is_doubtful = is_inexact and embeddings.could_explain(error, verdict)
    if verdict.status != "fail" or not (request.diagnose or is_doubtful):
        return verdict
    findings = diagnosis.diagnose(problem, own, verdict.suboptimality)
    if is_doubtful and findings[0].cause == "unconverged":
        return embeddings.inexact(error, verdict)
    return explained(verdict, findings * request.diagnose)
