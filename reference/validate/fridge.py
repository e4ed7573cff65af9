"""Judge a candidate for ridge regression in F-space."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reference import api
from reference.errors import InputError
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Floats
from reference.solutions import ExplicitFSpaceRidgeSolution
from reference.validate import reported
from reference.validate.hypotheses import Hypothesis, Inquiry
from reference.validate.labeling import embeddings
from reference.validate.labeling import predictions as decoded
from reference.validate.labeling.embeddings import Embedded
from reference.validate.optimum import Optimum, Request
from reference.validate.verdict import Finding, Verdict, explained


def check(
    problem: FSpaceRidgeProblem,
    request: Request,
    *,
    W: Any = None,
    embedding: Any = None,
    label_sets: Any = None,
    objective: Any = None,
    predictions: Any = None,
    X: Any = None,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W or else the predictions, and the faults of the other parts."""
    predicted = None if predictions is None else decoded.read(problem, predictions, X)
    if W is None:
        if predicted is None or any(p is not None for p in (embedding, label_sets, objective)):
            raise InputError("W is missing; give W=, or predictions= or objective= alone")
        return decoded.judge(request.optimum(problem), *predicted, request), []
    own = Embedded.read(problem, W, label_sets, embedding)
    objective = reported.read_objective(objective)

    optimum, tol = request.optimum(problem), request.tol
    if (refusal := own.refusal(optimum, tol)) is not None:
        return refusal, []
    W, error = own.rotated("dice"), own.error("dice")
    value = _objective(problem, W)
    verdict = optimum.verdict(
        optimum.excess(value), value, tol, embeddings.distance(optimum, W), _solution(problem, W)
    )
    doubtful = error > (tol if verdict.status == "pass" else embeddings.EXACT)
    if doubtful and embeddings.could_explain(error, verdict):
        return embeddings.inexact(error, verdict), []
    if verdict.status == "fail" and request.diagnose:
        verdict = explained(verdict, _diagnose(optimum, W, verdict))
    faults = reported.objective(objective, [value], 2 * tol * optimum.scale)
    return verdict, faults + decoded.faults(predicted, verdict)


def _solution(problem: FSpaceRidgeProblem, W: Floats) -> ExplicitFSpaceRidgeSolution:
    return ExplicitFSpaceRidgeSolution(problem, W, *embeddings.exact(problem, padding=1))


def _objective(problem: FSpaceRidgeProblem, W: Floats) -> float:
    return api.certify(problem, _solution(problem, W)).upper


def _diagnose(optimum: Optimum, W: Floats, verdict: Verdict) -> list[Finding]:
    problem, inquiry = optimum.problem, Inquiry(optimum, verdict.suboptimality, verdict.tol)

    def scaled(factor: float) -> FSpaceRidgeProblem:
        return replace(problem, ridge=factor * problem.ridge)

    def overshoot(other: Optimum) -> float:  # ‖W‖² there, less the candidate's.
        doubled = replace(other.problem, ridge=2 * other.problem.ridge)
        penalty = api.certify(doubled, other.solution).upper - other.upper
        return penalty / other.problem.ridge - np.square(W).sum()

    best, misfit = inquiry.search(
        scaled, lambda other: other.excess(_objective(other.problem, W)).high, overshoot
    )
    named = {
        2: ("half_loss", "That is the same as a loss with an extra 1/2."),
        0.5: ("double_loss", "That is the same as a penalty with an extra 1/2."),
        len(problem.Y): ("averaged_loss", "That is the same as a loss averaged over the samples."),
    }
    matches = (k for k in named if math.isclose(best.ridge, k * problem.ridge, rel_tol=0.01))
    cause, remark = named.get(next(matches, 0), ("weight", ""))
    what = f"ridge={best.ridge:.3g} instead of ridge={problem.ridge:.3g}"
    inquiry.record(Hypothesis(cause, what, remark), misfit)
    return inquiry.findings()
