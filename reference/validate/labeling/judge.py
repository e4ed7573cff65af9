"""Judge a candidate for Maximal Margin Labeling, or for ridge regression in F-space."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reference import api, fspace
from reference.errors import InputError
from reference.problems import LabelingProblem
from reference.problems.checks import Floats
from reference.problems.terms import SIMILARITIES
from reference.solutions import ExplicitFSpaceRidgeSolution, ExplicitLabelingSolution, Multipliers
from reference.validate import arrays, mistakes, reported
from reference.validate.labeling import candidates, diagnosis, embeddings, predictions
from reference.validate.labeling.embeddings import Embedded, similarity_of
from reference.validate.multitask.judge import judged
from reference.validate.optimum import Excess, Optimum, Request
from reference.validate.verdict import Finding, Verdict, explained, infeasible

SAME = 1e-5  # A W this near to ours is not that of another C, so no pairs need be listed.
# Errors in an embedding's inner products: rounding, the paper's F + εI, or a mistake.
EXACT, WRONG = 1e-12, 0.02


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
        verdict, values = candidates.judge(alpha, optimum, tol)
        verdict = _diagnosed(verdict, problem, alpha, request)
        if outside := candidates.outside_the_box(alpha, problem):
            verdict = infeasible(verdict, outside)
    elif predicted and "W" not in parts:
        return predictions.judge(request.optimum(problem), *predicted, request), []
    else:
        own, optimum = Embedded.read(problem, parts), request.optimum(problem)
        verdict, values = _judge_weights(optimum, own, request)
        if not values:
            return verdict, []
    values = [value + k for value in values for k in (optimum.solution.certificate.constant, 0)]
    faults = reported.objective(parts.get("objective"), values, 2 * tol * optimum.scale)
    return verdict, faults + predictions.faults(predicted, verdict)


def _diagnosed(verdict: Verdict, problem: LabelingProblem, given: Any, request: Request) -> Verdict:
    if verdict and verdict.distance is not None and verdict.distance <= SAME:
        return verdict
    return mistakes.judge(verdict, lambda: diagnosis.inquiry(verdict, problem, given), request)


def _judge_weights(
    optimum: Optimum, own: Embedded, request: Request
) -> tuple[Verdict, list[float]]:
    """Judge W as rotated into the exact embedding. Return its objective too, if it has one."""
    problem, tol = optimum.problem, request.tol
    for name, array in ("W", own.W), ("embedding", own.phi):
        if not arrays.usable(array):
            return optimum.diverged(name, tol), []
    true = fspace.embedding(own.sets, similarity=similarity_of(problem))
    error = own.error(true)
    if error > WRONG:
        verdict = optimum.verdict(Excess(math.inf, math.inf), math.nan, tol)
        return explained(replace(verdict, suboptimality=math.nan), [_wrong(own, error)]), []

    W, best = own.rotated(true), np.pad(embeddings.exact_W(optimum.solution), ((0, 1), (0, 0)))
    solution = _solution(problem, W)
    value, distance = api.certify(problem, solution).net_upper, arrays.Distance.between(W, best)
    verdict = optimum.verdict(optimum.excess(value), value, tol, distance, solution)
    if error > (tol if verdict else EXACT) and _is_excused(verdict, problem, own, error, request):
        sentence = (
            f"The embedding's inner products are up to {error:.1e} from the similarity, as with "
            "F + epsilon I, so it defines another problem, for which W may be optimal. Use an "
            "exact embedding, a smaller epsilon, or a larger tolerance."
        )
        return explained(verdict, [Finding("embedding", sentence)], "undecided"), [value]
    if isinstance(problem, LabelingProblem):
        return _diagnosed(verdict, problem, own, request), [value]
    return judged(verdict, request, problem, W.T, best.T), [value]  # A regression on coordinates.


def _wrong(own: Embedded, error: float) -> Finding:
    for name in SIMILARITIES:
        if own.error(fspace.embedding(own.sets, similarity=name)) <= WRONG / 10:
            return Finding("similarity", f"The embedding is of the {name} similarity.")
    sentence = (
        f"The embedding's inner products are up to {error:.2g} from the similarity F. Its rows, in "
        "the order of label_sets, must be a factor of F: look for a transpose, a missing square "
        "root, or an empty set that is not 1 with itself."
    )
    return Finding("embedding", sentence)


def _solution(problem: Any, W: Floats) -> Any:
    """Return a rotated W as a solution, in the exact embedding with one more coordinate of 0."""
    sets, phi = embeddings.exact(problem)
    phi = np.pad(phi, ((0, 0), (0, 1)))
    if not isinstance(problem, LabelingProblem):
        return ExplicitFSpaceRidgeSolution(problem, W, sets, phi)
    none = Multipliers.from_dict({}, *problem.Y.shape)
    return ExplicitLabelingSolution(problem, none, W=W, label_sets=sets, embedding=phi)


def _is_excused(
    verdict: Verdict, problem: Any, own: Embedded, error: float, request: Request
) -> bool:
    """Return whether an inexact embedding may account for the verdict of the bounds."""
    # The new directions of F + εI have length √ε, and can explain a failure that is no larger.
    is_near = verdict.suboptimality <= request.tol + 10 * math.sqrt(error)
    if verdict or not isinstance(problem, LabelingProblem):
        return is_near
    if len(own.sets) < 2 ** problem.Y.shape[1]:
        return False
    if diagnosis.is_optimal_in_own_embedding(problem, own):
        return True
    asked = request._replace(diagnose=True)
    return is_near and _diagnosed(verdict, problem, own, asked).causes[:1] == ("unconverged",)
