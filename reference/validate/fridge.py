"""Judge a candidate for ridge regression in F-space."""

from itertools import chain
from typing import Any

import numpy as np

from reference import api, fspace
from reference.errors import InputError
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Bools, Floats
from reference.solutions import ExplicitFSpaceRidgeSolution
from reference.validate import reported, weights
from reference.validate.hypotheses import Claim
from reference.validate.labeling import embeddings
from reference.validate.labeling import predictions as decoded
from reference.validate.labeling.embeddings import Embedded
from reference.validate.multitask import diagnosis, objectives, variants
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
    """It is a ridge regression with a target for each coordinate, and is diagnosed as one."""
    problem, best = optimum.problem, embeddings.optimal_weights(optimum)

    def targets(Y: Bools) -> Floats:
        return np.pad(fspace.embedding(Y), ((0, 0), (0, 1)))

    right = objectives.of_fridge(problem, targets(problem.Y))
    no_empty_set = Claim("no_empty_set", "for a target of 0 where a row has no label")
    others = {
        variants.REVERSED_LABELS: right.changed(y=lambda t: targets(problem.Y[t.rows, ::-1])),
        no_empty_set: right.changed(y=lambda t: t.y * np.c_[problem.Y[t.rows].any(axis=1)]),
    }
    for claim, other in weights.misread(problem):
        others[claim] = objectives.of_fridge(other, targets(problem.Y))
    named = (variants.Variant(claim, objective, W.T) for claim, objective in others.items())
    mistakes = chain(named, variants.data(right, W.T))
    return diagnosis.diagnose(right, W.T, best.T, mistakes, verdict.suboptimality)
