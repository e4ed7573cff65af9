"""Why a particular tool's results fail. Each cause is tested on the result before it is stated."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reference import api
from reference.problems import MultiTaskProblem, checks
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution
from reference.validate.checking import examine
from reference.validate.verdict import Finding, Verdict, explained, findings_of, restated

STEP = 1e-5  # Of a central difference: near the cube root of the rounding error, which is best.
SAME = 1e-9  # Two objectives agree to rounding, if W was saved with 12 digits or more.
STILL = 1e-6  # An iteration that gains under this share of what is left to gain has stalled.
PLAIN = 1e-2  # A difference between objectives that is too large to come from rounding W.


@dataclass(frozen=True)
class Failure:
    """A result that has failed, with a finite objective.

    `assumed` names the parameters that were left at their defaults, and `history` holds the
    objective that the tool logged at each iteration.
    """

    problem: MultiTaskProblem
    parts: dict[str, Any]
    assumed: set[str]
    history: Floats
    time_limit: float | None

    @property
    def W(self) -> Floats:
        return checks.floats(self.parts["W"], "W").reshape(self.problem.features.shape[1], -1)


Cause = Callable[[Verdict, Failure], Verdict]


def needs_signed_labels(verdict: Verdict, failure: Failure) -> Verdict:
    """The tool multiplies by y as it stands, so any labels but -1 and +1 explain a failure."""
    classes = failure.problem.classes
    if classes is None or classes.tolist() != [0, 1]:
        return verdict
    sentence = "The labels are 0 and 1, but this tool needs -1 and +1."
    return _led_by(verdict, Finding("zero_one_labels", sentence), "unconverged")


def rmtl_unstored_ridge(verdict: Verdict, failure: Failure) -> Verdict:
    """RMTL's model holds Lam1 but not Lam2, so the problem that was judged may be another."""
    if "Lam2" not in failure.assumed:
        return verdict
    opening, ridge = "RMTL never stores Lam2, so 0 was assumed.", _stationary_ridge(failure)
    for value in dict.fromkeys(f"{ridge:.{digits}g}" for digits in (2, 3, 6) if ridge > 0):
        other = failure.problem.but(ridge=failure.problem.ridge + float(value))
        passes, faults = examine(
            other, failure.parts, verdict.tol, failure.time_limit, diagnose=False
        )
        if passes:
            sentence = f"{opening} This result is optimal with --set Lam2={value}."
            mended = () if faults else ("reported_objective",)
            return _led_by(verdict, Finding("ridge", sentence), *mended)
    sentence = f"{opening} If the run had another, give it with --set Lam2=VALUE."
    excess = failure.history[-1] - verdict.objective if len(failure.history) else 0.0
    is_open = "other_norm" not in verdict.causes[:1]  # Another norm would change the log too.
    if excess > PLAIN * verdict.objective and failure.W.any() and is_open:
        is_miscounted = failure.problem.loss_term.of_residual and failure.problem.trace
        counts = failure.problem.n_tasks if is_miscounted else 1
        logged = excess / (counts * np.square(failure.W).sum())
        sentence += f" Its log, Obj, is above the objective by what Lam2={logged:.6g} would add."
        return _led_by(verdict, Finding("assumed_parameter", sentence), "reported_objective")
    return explained(verdict, [Finding("assumed_parameter", sentence)])


def rmtl_stalled_line_search(verdict: Verdict, failure: Failure) -> Verdict:
    """RMTL's trace regression tests a step on T ridge terms against a bound with just one."""
    T, ridge, history = failure.problem.n_tasks, failure.problem.ridge, failure.history
    if T == 1 or not ridge or not failure.problem.trace:
        return verdict
    if len(history) < 2:
        sentence = (
            "RMTL's line search for regression can stall when Lam2 is above 0. Save the model's "
            "Obj too, which shows whether it did."
        )
        return explained(verdict, [Finding("possible_stall", sentence)])
    counted = verdict.objective + (T - 1) * ridge * np.square(failure.W).sum()
    is_miscounted = math.isclose(history[-1], counted, rel_tol=SAME) and not math.isclose(
        history[-1], verdict.objective, rel_tol=SAME
    )
    is_still = abs(history[-1] - history[-2]) <= STILL * (verdict.objective - verdict.upper)
    if not (is_miscounted and is_still):
        return verdict
    sentence = (
        "RMTL has stalled, from a known fault: its line search for regression counts the ridge "
        f"once for each task, finds no step, and stops. Its log, Obj, counts the ridge {T} times "
        f"and stands still at iteration {len(history)}. Only Lam2=0 is free of the fault."
    )
    return _led_by(verdict, Finding("stalled", sentence), "unconverged", "reported_objective")


def _stationary_ridge(failure: Failure) -> float:
    """Return the only ridge r for which W can be optimal: d/ds f(sW) + 2r‖W‖² = 0 at s = 1."""
    problem, W, b = failure.problem, failure.W, failure.parts["intercept"]
    above, below = (
        api.certify(problem, MultiTaskSolution(problem, s * W, b)).upper
        for s in (1 + STEP, 1 - STEP)
    )
    size = float(np.square(W).sum())
    return (below - above) / (2 * STEP) / (2 * size) if size else 0.0


def _led_by(verdict: Verdict, first: Finding, *superseded: str) -> Verdict:
    rest = [f for f in findings_of(verdict) if f.cause not in (first.cause, *superseded)]
    return restated(verdict, [first, *rest])
