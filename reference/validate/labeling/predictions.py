"""Judge predicted label sets. They cannot show that an objective is near its optimum.

At a row x, the *lead* is how far the best set B outscores the predicted set A, over ‖φ(B) - φ(A)‖.
Predictions pass if every lead under our own W is 0 or a near tie. They fail if a lead is more than
the radius of the W within tol can undo. Between the two, nothing is decided.
"""

import math
import time
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular

from reference.certificate.labeling.formulas import distance_squared, is_rival
from reference.errors import InputError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats, Matrix
from reference.solutions.certainty import lengths
from reference.solutions.expansion import dense
from reference.validate.labeling import embeddings, misreadings
from reference.validate.mistakes import SECONDS
from reference.validate.optimum import Optimum, Request
from reference.validate.verdict import Finding, Verdict

BATCH = 256  # Rows are scored against the sets of their own batch.
MAX_SIDE = 2000  # Of the Gram matrix from which ridge's leverages are worked out.


def read(problem: Any, parts: dict[str, Any]) -> tuple[Matrix, Bools] | None:
    """Return any predicted label sets, after their rows, which are by default the training rows."""
    if "predictions" not in parts:
        return None
    X = checks.features(parts["X"], n_features=problem.X.shape[1]) if "X" in parts else problem.X
    sets = checks.indicators(parts["predictions"], "predictions", problem.Y.shape[1])
    checks.same_rows(sets, "predictions", X)
    if not len(sets):
        raise InputError("predictions has no rows; give at least one")
    return X, sets


def judge(optimum: Optimum, X: Matrix, predicted: Bools, request: Request) -> Verdict:
    """Return the verdict on predictions that come with no weights."""
    tol = request.tol
    best = optimum.solution.predict(X).astype(bool)
    differing, refuted, leads = _differing(optimum, X, predicted, best, tol)
    if not differing.any():
        return optimum.about(
            "predictions", "pass", tol, _too_easy(optimum, X, predicted, best, tol)
        )

    sentence = _difference(differing, leads, predicted, best, "the optimum's")
    if not refuted.any():
        sentence += " On features of this scale a W within tol might make them: give W or alpha."
        return optimum.about("predictions", "undecided", tol, [Finding("predictions", sentence)])
    named = []
    if not best[differing].any() and predicted.any(axis=1).all():
        never = "It is wrong only where the empty set is best, and never predicts it."
        named = [Finding("no_empty_set", never)]
    elif request.diagnose:
        named = _other_models(optimum, X, predicted, tol)
    return optimum.about("predictions", "fail", tol, [*named, Finding("predictions", sentence)])


def faults(predicted: tuple[Matrix, Bools] | None, model: Verdict) -> list[Finding]:
    """Return a finding if a model has passed, but neither it nor ours makes these predictions."""
    if predicted is None or model.status != "pass":
        return []
    (X, sets), (ours, theirs) = predicted, vars(model)["evidence"]
    differing = np.ones(len(sets), bool)
    for solution in (ours, theirs):
        best = solution.predict(X).astype(bool)
        leads = _leads(solution, X, sets, best)
        differing &= leads > _ties(solution, X, model.tol, ours.certificate.net_upper)
    if not differing.any():
        return []
    return [
        Finding("predictions", _difference(differing, leads, sets, best, "the reported model's"))
    ]


def _differing(
    optimum: Optimum, X: Matrix, predicted: Bools, best: Bools, tol: float
) -> tuple[Bools, Bools, Floats]:
    """Return which rows do not pass, which no W within tol could predict so, and the leads."""
    leads = _leads(optimum.solution, X, predicted, best)
    refuted = _refuted(optimum, X, predicted, leads, tol)
    return refuted | (leads > _ties(optimum.solution, X, tol, optimum.upper)), refuted, leads


def _leads(solution: Any, X: Matrix, A: Bools, B: Bools) -> Floats:
    leads = np.zeros(len(A))
    differing = np.flatnonzero((A != B).any(axis=1))
    for start in range(0, len(differing), BATCH):
        rows = differing[start : start + BATCH]
        lead = solution.scores(X[rows], B[rows]) - solution.scores(X[rows], A[rows])
        counts = (A[rows] & B[rows]).sum(axis=1), A[rows].sum(axis=1), B[rows].sum(axis=1)
        apart = np.sqrt(distance_squared(*counts, embeddings.similarity_of(solution.problem)))
        leads[rows] = lead.diagonal().clip(0) / apart
    return leads


def _ties(solution: Any, X: Matrix, tol: float, objective: float) -> Floats:
    """Return the greatest lead at each row that may pass as a near tie: a share of a usual lead.

    On large features the radius can undo any lead, so it alone would pass every prediction.
    The usual lead is the best set's over its complement, on training rows, and less at a shorter
    row. A lead that is a billionth of what one sample can add to a score is a tie in any case.
    """
    problem = solution.problem
    rows = np.flatnonzero((lengths(problem.X) > 0) & (problem.row_weights > 0))
    if not len(rows):
        return np.full(X.shape[0], np.inf)
    some = problem.X[rows[:: 1 + len(rows) // BATCH]]
    best, length = solution.predict(some).astype(bool), np.median(lengths(some))
    usual = min(1, np.median(_leads(solution, some, ~best, best)))
    weight = problem.C if isinstance(problem, LabelingProblem) else 1 / problem.ridge
    weight *= np.median(problem.row_weights[rows])
    share = min(math.sqrt(tol * max(2 * objective, 100)), 0.05)
    width = max(share * usual, 1e-9 * min(1, weight * length**2))
    return width * np.minimum(1, lengths(X) / length)


def _refuted(optimum: Optimum, X: Matrix, predicted: Bools, leads: Floats, tol: float) -> Bools:
    """Return the rows whose prediction no W within tol could make.

    Its leads are within the radius times ‖x‖ of ours. For ridge, the leverage shortens x.
    """
    problem, gap = optimum.problem, optimum.upper - optimum.lower
    is_mml = isinstance(problem, LabelingProblem)
    h = lengths(X) if is_mml else np.sqrt(problem.ridge * _leverages(problem, X))
    refuted = np.divide(leads, h, out=np.zeros(len(h)), where=h > 0) > optimum.radius(tol)
    if is_mml and _are_training_rows(problem, X):
        # For feasible α, eq. (4) at W less eq. (5) at α is at least (C·c - α) ξ for any one pair.
        # A rival that is predicted has ξ ≥ 1.
        alpha, Y = optimum.solution.multipliers, problem.Y
        same = (alpha.rivals == predicted[alpha.rows]).all(axis=1)
        spent = np.bincount(alpha.rows[same], alpha.values[same], len(Y))
        spare = problem.C * problem.row_weights - spent
        # A violated pair that our solution does not list may be at its bound.
        is_unlisted = np.bincount(alpha.rows[same], minlength=len(Y)) == 0
        spare[is_unlisted & (_leads(optimum.solution, X, predicted, Y) < 1)] = 0
        counts = (Y & predicted).sum(axis=1), Y.sum(axis=1), predicted.sum(axis=1)
        refuted |= is_rival(*counts, problem.rivals) & (h > 0) & (spare - gap > tol * optimum.scale)
    return refuted


def _leverages(problem: Any, X: Matrix) -> Floats:
    """Return an upper bound on xᵀ(Σ_i c_i x_i x_iᵀ + ridge·I)⁻¹x for each row x."""
    h, d = lengths(X) ** 2 / problem.ridge, X.shape[1]
    c = problem.row_weights
    if _are_training_rows(problem, X):
        h = h / np.maximum(c * h, 1)  # At most 1 / c_i.
    if d <= MAX_SIDE and max(X.shape[0], len(problem.Y)) * d <= MAX_SIDE**2:
        rows = np.sqrt(c)[:, None] * dense(problem.X)
        R = np.linalg.qr(np.vstack([rows, math.sqrt(problem.ridge) * np.eye(d)]), "r")
        exact = np.square(solve_triangular(R, dense(X).T, trans="T")).sum(axis=0)
        h = np.minimum(h, 2 * exact)  # Doubled, to outweigh rounding.
    return h


def _are_training_rows(problem: Any, X: Matrix) -> bool:
    return X.shape == problem.X.shape and not (sp.csr_array(X) != sp.csr_array(problem.X)).nnz


def _too_easy(
    optimum: Optimum, X: Matrix, predicted: Bools, best: Bools, tol: float
) -> list[Finding]:
    """Return a warning if an answer that took no learning would have passed too."""
    problem = optimum.problem
    if _are_training_rows(problem, X) and not _differing(optimum, X, problem.Y, best, tol)[0].any():
        why = "copying the training labels would pass"
    elif (predicted != best).any(axis=1).mean() >= 1 / 2:
        why = "at least half of the rows are ties, where several label sets pass"
    elif (best == best[0]).all():
        why = "one label set for every row would pass"
    else:
        return []
    sentence = f"This test is too easy to mean much: {why}. Give W or alpha, or many new rows as X."
    return [Finding("too_easy", sentence)]


def _difference(differing: Bools, leads: Floats, predicted: Bools, best: Bools, whose: str) -> str:
    row = int(np.where(differing, leads, -1).argmax())
    return (
        f"{differing.sum()} of {len(differing)} predictions differ from {whose} by more than a "
        f"tie. The clearest is row {row}: labels {np.flatnonzero(predicted[row]).tolist()} "
        f"instead of {np.flatnonzero(best[row]).tolist()}."
    )


def _other_models(optimum: Optimum, X: Matrix, predicted: Bools, tol: float) -> list[Finding]:
    """Return the usual other problems whose optimum makes exactly these predictions.

    Many models share their predictions on a few rows, so these are only possibilities.
    """
    problem, deadline = optimum.problem, time.process_time() + SECONDS
    found: dict[str, str] = {}
    if not isinstance(problem, LabelingProblem):
        return []
    for claim, other in misreadings.problems(problem, [1 / 2, 2, 1 / 10, 10, 1 / len(problem.Y)]):
        if (left := deadline - time.process_time()) > optimum.seconds:
            solution = Optimum.of(other, tol, left, optimum.solution).solution
            if solution.certificate.gap <= tol and np.array_equal(solution.predict(X), predicted):
                sentence = (
                    f"They are exactly the optimum's predictions {claim.how}, which may be why."
                )
                found.setdefault(claim.cause, sentence)
    return [Finding(*pair) for pair in found.items()]
