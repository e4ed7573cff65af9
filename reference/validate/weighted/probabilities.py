"""Judge wMTL's class probabilities. They cannot show that an objective is near its optimum."""

import math
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import checks
from reference.problems.checks import Floats, Matrix
from reference.solutions import WeightedSolution
from reference.validate import arrays
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding, Verdict, not_finite

TOO_EASY = Finding(
    "too_easy",
    "This test is too easy to mean much: the same probabilities for every class would pass. Give "
    "W, or other rows.",
)


def read(problem: Any, parts: dict[str, Any]) -> tuple[Matrix, Floats] | None:
    """Return any probabilities, after their rows, which are by default the training rows."""
    if "probabilities" not in parts:
        return None
    if problem.refine and "W" not in parts:
        raise InputError("stage 2 has no one right set of probabilities; give W= with them")
    X = checks.features(parts["X"], n_features=problem.X.shape[1]) if "X" in parts else problem.X
    shape, layout = (X.shape[0], problem.n_classes), "a row for each row of X, a column a class"
    return X, arrays.shaped(parts["probabilities"], "probabilities", shape, layout)


def judge(optimum: Optimum, X: Matrix, given: Floats, tol: float) -> Verdict:
    """Pass probabilities that agree with those of our own W, which is within tol."""
    right, found = optimum.solution.predict_proba(X), faults(optimum.solution, X, given, tol)
    if not found:
        is_easy = _agree(np.full(right.shape, 1 / right.shape[1]), right, tol)
        return optimum.about("probabilities", "pass", tol, [TOO_EASY] if is_easy else [])
    are_distributions = given.min() > -0.01 and abs(given.sum(axis=1) - 1).max() < 0.01
    is_named = found[0].cause != "probabilities" and optimum.is_unique
    if is_named or not are_distributions or _is_out_of_reach(optimum, X, given, right, tol):
        return optimum.about("probabilities", "fail", tol, found)
    advice = f"{found[-1].sentence} They alone cannot show whether W is optimal: give W too."
    found[-1] = found[-1]._replace(sentence=advice)
    return optimum.about("probabilities", "undecided", tol, found)


def faults(own: WeightedSolution, X: Matrix, given: Floats, tol: float) -> list[Finding]:
    """Return the wrong ways to predict from a W that give these, or else where they differ."""
    if not arrays.usable(given):
        return [not_finite("probabilities")]
    problem, right = own.problem, own.predict_proba(X)
    if _agree(given, right, tol):
        return []
    other = problem.but(normalizer="joint" if problem.normalizer == "nested" else "nested")
    renormalized = WeightedSolution(other, own.W).predict_proba(X)
    named = [
        Finding(cause, f"The probabilities are those of {what}.")
        for cause, p, what in [
            ("normalizer", renormalized, f"the {other.normalizer} normalizer"),
            ("mean_rule", own.predict_proba(X, "mean"), "the experts' plain mean, with no gate"),
            ("flipped_labels", right[:, ::-1], "the classes in reverse order"),
        ]
        if _agree(given, p, 1e-6) and abs(given - p).max() <= abs(given - right).max() / 30
    ]
    row, k = np.unravel_index(_log_errors(given, right).argmax(), given.shape)
    sentence = (
        f"The probabilities are not those that W gives. They are furthest in row {row}, column "
        f"{k}: {given[row, k]:.4g} instead of {right[row, k]:.4g}."
    )
    return named or [Finding("probabilities", sentence)]


def _agree(given: Floats, right: Floats, tol: float) -> bool:
    """Return whether |p - p*| ≤ √tol and |ln p - ln p*| ≤ √tol·max(10, |ln p*|) throughout.

    The first alone would take 1e-4 for 1e-9, although the loss is in the logarithms.
    """
    size = np.maximum(10, -np.log(np.maximum(right, np.finfo(float).tiny)))
    near = abs(given - right) <= math.sqrt(tol)
    return bool(near.all() and (_log_errors(given, right) <= math.sqrt(tol) * size).all())


def _log_errors(given: Floats, right: Floats) -> Floats:
    """Return |ln p - ln p*|, after forgiving the digits that p was saved with."""
    step = 1e-15  # Of a probability that is worked out as 1 less another.
    if ((given != 0) & (given != 1)).any():
        if (given == given.astype(np.float32)).all():
            step = 2.0**-23
        step = max([step, *(10.0**-k for k in range(3, 13) if (given == given.round(k)).all())])
    nearest = np.clip(right, given - step / 2, given + step / 2)
    return abs(np.log(nearest.clip(1e-300) / right.clip(1e-300)))


def _is_out_of_reach(optimum: Optimum, X: Matrix, given: Floats, right: Floats, tol: float) -> bool:
    """Return whether no W within tol gives these. What bounds |Δ ln p| bounds 2|Δp| too."""
    errors = np.maximum(2 * abs(given - right), (given > 1e-6) * _log_errors(given, right))
    most = optimum.solution.log_moves(X, optimum.radius(tol))
    return bool(((errors.max(axis=1) > most) & (most > 0)).any())
