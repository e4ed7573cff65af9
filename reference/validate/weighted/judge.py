"""Judge a weighted multi-task model: its stage 2, and its probabilities."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.problems import WeightedMultiTaskProblem, checks
from reference.problems.checks import Floats, Matrix
from reference.solutions import WeightedSolution
from reference.validate import arrays
from reference.validate.multitask import judge as multitask
from reference.validate.multitask import linear, uniqueness
from reference.validate.optimum import Excess, Optimum
from reference.validate.verdict import Finding, Verdict, explained
from reference.validate.weighted import stage2


def check(
    problem: WeightedMultiTaskProblem,
    tol: float,
    time_limit: float | None,
    *,
    W: Any = None,
    D: Any = None,
    Omega: Any = None,
    objective: Any = None,
    probabilities: Any = None,
    X: Any = None,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on W, or else on the probabilities, and the faults of the other parts."""
    rows = problem.X if X is None else checks.features(X, n_features=problem.X.shape[1])
    if probabilities is not None:
        shape = rows.shape[0], problem.n_classes
        layout = "a row for each row of X, a column for each class"
        probabilities = arrays.shaped(probabilities, "probabilities", shape, layout)
    if W is None:
        if probabilities is None or any(part is not None for part in (D, Omega, objective)):
            raise InputError("W is missing; give W=, or probabilities= alone")
        if problem.refine:
            raise InputError("stage 2 has no one right set of probabilities; give W= with them")
        return _probabilities_alone(
            Optimum.of(problem, tol, time_limit), rows, probabilities, tol
        ), []

    judge = stage2.check if problem.refine else multitask.check
    verdict, faults = judge(problem, tol, time_limit, W=W, D=D, Omega=Omega, objective=objective)
    if probabilities is not None and "not_finite" not in verdict.causes:
        own = WeightedSolution(problem, linear.read_weights(problem, W))
        error = _error(probabilities, own.predict_proba(rows))
        if not error <= math.sqrt(tol):
            sentence = f"The probabilities are up to {error:.2g} from those of the reported W."
            named = _mistakes(own, rows, probabilities, error)
            faults = (named or [Finding("probabilities", sentence)]) + faults
    return verdict, faults


def _probabilities_alone(optimum: Optimum, X: Matrix, given: Floats, tol: float) -> Verdict:
    """Compare with the optimum's probabilities. A W within tol is within about √tol of it."""
    if not arrays.usable(given):
        return optimum.diverged("probabilities", tol)
    problem, ours = optimum.problem, optimum.solution
    expected = ours.predict_proba(X)
    error, own = _error(given, expected), optimum.excess(optimum.upper)
    verdict = replace(optimum.verdict(own, math.nan, tol), suboptimality=math.nan)
    if verdict.status != "pass" or error <= math.sqrt(tol):
        return verdict

    named = _mistakes(ours, X, given, error)
    shown = (bool(named) and uniqueness.is_unique(problem, ours)) or not _are_distributions(given)
    shown |= _under_ridge(optimum, X, abs(given - expected).max(axis=1)).status(tol) == "fail"
    sentence = f"The probabilities are up to {error:.2g} from those of the optimum."
    sentence += " They alone cannot show whether W is optimal: give W too." * (not shown)
    findings = named or [Finding("probabilities", sentence)]
    return explained(verdict, findings, "fail" if shown else "undecided")


def _under_ridge(optimum: Optimum, X: Matrix, errors: Floats) -> Excess:
    """Bound the suboptimality from |Δp| ≤ ‖x‖ ‖ΔW‖ and ridge·‖W - W*‖² ≤ objective - optimum."""
    root = math.sqrt(linear.penalty(optimum.problem)[2])
    lengths = (sp.linalg.norm if sp.issparse(X) else np.linalg.norm)(X, axis=1)
    least = (errors[lengths > 0] / lengths[lengths > 0]).max(initial=0)
    beyond = max(0, root * least - math.sqrt(optimum.upper - optimum.lower))
    return optimum.relative(beyond**2, math.inf)


def _are_distributions(p: Floats) -> bool:
    return bool(p.min() > -0.01 and abs(p.sum(axis=1) - 1).max() < 0.01)


def _mistakes(solution: WeightedSolution, X: Matrix, given: Floats, error: float) -> list[Finding]:
    """Return the wrong ways to predict from this W that give these probabilities."""
    other = stage2.other_normalizer(solution.problem)
    ways = {
        "normalizer": (
            WeightedSolution(other, solution.W).predict_proba(X),
            f"the {other.normalizer} normalizer, not the {solution.problem.normalizer} one",
        ),
        "mean_rule": (solution.predict_proba(X, "mean"), "the experts' plain mean, with no gate"),
        "flipped_labels": (solution.predict_proba(X)[:, ::-1], "the classes in reverse order"),
    }
    return [
        Finding(cause, f"The probabilities are those of {what}.")
        for cause, (p, what) in ways.items()
        if _error(given, p) <= error / 30 < math.inf
    ]


def _error(given: Floats, expected: Floats) -> float:
    return float(abs(given - expected).max(initial=0))
