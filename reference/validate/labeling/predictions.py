"""Judge predicted label sets, accepting any member of a tie.

The objective is strongly convex: it is at least μ‖W - W*‖² above the optimum, where μ is ½ for MML
and the ridge for regression. To prefer a set A to the best set B at x, a W must be at least
(score(B) - score(A)) / (‖x‖ ‖φ(B) - φ(A)‖) from W*. So each prediction gives a least suboptimality
for any W that makes it.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling.formulas import distance_squared
from reference.errors import InputError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats, Matrix
from reference.validate.hypotheses import Inquiry
from reference.validate.labeling import diagnosis, embeddings
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding, Verdict, explained

BATCH = 256  # Rows are scored against the sets of their own batch.


def read(problem: Any, predictions: Any, X: Any) -> tuple[Matrix, Bools]:
    """Return the rows that were predicted, by default the training rows, and their label sets."""
    X = problem.X if X is None else checks.features(X, n_features=problem.X.shape[1])
    sets = checks.indicators(predictions, "predictions", problem.Y.shape[1])
    checks.same_rows(sets, "predictions", X)
    if not len(sets):
        raise InputError("predictions has no rows; give at least one")
    return X, sets


def judge(optimum: Optimum, X: Matrix, predicted: Bools, tol: float) -> Verdict:
    """Pass predictions if each is the optimum's own, or ties with it within the tolerance."""
    best = optimum.solution.predict(X).astype(bool)
    needed = _moves(optimum, X, predicted, best) * math.sqrt(
        getattr(optimum.problem, "ridge", 1 / 2)
    )
    ours = math.sqrt(optimum.upper - optimum.lower)
    excess = optimum.relative(max(0, needed.max() - ours) ** 2, (needed.max() + ours) ** 2)
    verdict = optimum.verdict(excess, math.nan, tol)
    if verdict.status != "fail":
        return verdict
    wrong, row = needed > ours + math.sqrt(tol * optimum.scale), int(needed.argmax())
    sentence = (
        f"{wrong.sum()} of {len(wrong)} predictions differ from the optimum's by more than a tie. "
        f"The clearest is row {row}: labels {np.flatnonzero(predicted[row]).tolist()} instead of "
        f"{np.flatnonzero(best[row]).tolist()}."
    )
    if not best[wrong].any() and predicted.any(axis=1).all():
        named = [
            Finding(
                "no_empty_set",
                "It is wrong only where the empty set is best, and never predicts it.",
            )
        ]
    else:
        named = _other_models(Inquiry(optimum, excess.low, tol), X, predicted)
    return explained(verdict, [*named, Finding("predictions", sentence)])


def faults(
    optimum: Optimum, predicted: tuple[Matrix, Bools] | None, model: Verdict
) -> list[Finding]:
    """Return what is wrong with the predictions of a model that has passed."""
    if predicted is None or model.status != "pass":
        return []
    verdict = judge(optimum, *predicted, model.tol)
    return list(map(Finding, verdict.causes, verdict.diagnosis)) * (verdict.status == "fail")


def _moves(optimum: Optimum, X: Matrix, predicted: Bools, best: Bools) -> Floats:
    """Return how far W must move for each prediction to tie with the best set."""
    moves = np.zeros(len(best))
    lengths = (sp.linalg.norm if sp.issparse(X) else np.linalg.norm)(X, axis=1)
    differing = np.flatnonzero((predicted != best).any(axis=1) & (lengths > 0))
    for start in range(0, len(differing), BATCH):
        rows = differing[start : start + BATCH]
        A, B = predicted[rows], best[rows]
        lead = (
            optimum.solution.scores(X[rows], B) - optimum.solution.scores(X[rows], A)
        ).diagonal()
        counts = (A & B).sum(axis=1), A.sum(axis=1), B.sum(axis=1)
        apart = np.sqrt(distance_squared(*counts, embeddings.similarity_of(optimum.problem)))
        moves[rows] = np.maximum(lead, 0) / (lengths[rows] * apart)
    return moves


def _other_models(inquiry: Inquiry, X: Matrix, predicted: Bools) -> list[Finding]:
    """Return the usual other problems whose optimum makes exactly these predictions."""
    problem = inquiry.optimum.problem
    found: dict[str, str] = {}
    if not isinstance(problem, LabelingProblem):
        return []
    others = diagnosis.variants(problem)
    for factor in (1 / 2, 2, 1 / 10, 10, 1 / len(problem.Y)):
        other = replace(problem, C=factor * problem.C)
        others.append((diagnosis.other_price(problem, other), other))
    for (cause, what, _), other in others:
        if inquiry.has_time(1):
            solution = inquiry.solve(other, inquiry.optimum.solution).solution
            if np.array_equal(solution.predict(X), predicted):
                found.setdefault(cause, f"They are exactly the optimum's predictions for {what}.")
    return [Finding(*pair) for pair in found.items()]
