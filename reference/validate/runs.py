"""`check_run`: tell a slow solver from a wrong one, by a sequence of its iterates."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from reference import api
from reference.errors import Error, InputError
from reference.problems import Problem, checks
from reference.problems.checks import Floats
from reference.solutions import LabelingSolution
from reference.validate.checking import check, examine
from reference.validate.verdict import Finding, Verdict, findings_of, restated

if TYPE_CHECKING:
    from reference.primal.program import Program

STILL = 1e-7  # A relative change below this, over an eighth of a run, is no movement.
SMALL = 0.01  # A run has stalled if it has less than this share of its error left to gain.

SENTENCES = {
    "improving": Finding(
        "unconverged",
        "The run is still improving, from {before:.3g} to {last:.3g} over its second half. Allow "
        "more iterations, and check it again.",
    ),
    "stalled": Finding(
        "stalled",
        "The run has stalled at a suboptimality of {last:.3g}: it has all but stopped gaining. "
        "Look for a bug, a fixed smoothing term, or a step that is too small or too large.",
    ),
    "diverging": Finding(
        "diverging",
        "The run is getting worse, from {least:.3g} at its best to {last:.3g}. Look for a step "
        "that is too large, or a wrong sign.",
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """How a sequence of iterates fares. It is true only if the last one passes.

    Attributes
    ----------
    trend : {"converged", "improving", "stalled", "diverging"}
        Only "converged" rests on bounds. The others describe the iterates that were given.
    suboptimality : array of shape (k,)
        That of each iterate. Multipliers take the lesser of those by eq. (4) and by eq. (5).
        A W outside its bounds adds its violation, over the optimum's largest weight.
    verdict : Verdict
        That on the last iterate, with a diagnosis that takes the trend into account.
    """

    trend: str
    suboptimality: Floats
    verdict: Verdict

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def __repr__(self) -> str:
        return f"{self.trend.upper()} after {len(self.suboptimality)} iterates\n{self.verdict}"

    def plot(self, axes: Any = None) -> Any:
        """Draw each iterate's suboptimality, on new axes by default, and return the axes."""
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise Error("plot needs matplotlib; install the package's plot extra") from error
        axes, tol = axes or plt.subplots(layout="constrained")[1], self.verdict.tol
        axes.semilogy(self.suboptimality.clip(tol / 1000), marker=".", label="iterates")
        axes.axhline(tol, color="grey", linestyle="--", label=f"tolerance {tol:g}")
        axes.set(xlabel="iterate", ylabel="suboptimality", title=self.trend)
        axes.locator_params(axis="x", integer=True)
        axes.legend()
        return axes


def check_run(
    problem: "Problem | Program",
    iterates: Iterable[Any],
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    optimum: Any = None,
) -> Run:
    """Score a solver's iterates against the certified optimum, and say where they are heading.

    Parameters
    ----------
    iterates : iterable
        In order, at even or widening intervals. Each is a W, or a dict of arguments for `check`.
        They are scored one at a time, so a generator need not keep or copy them.
    tol, time_limit, optimum
        As in `check`.

    Examples
    --------
    >>> import reference as ref
    >>> problem = ref.MultiTaskProblem.stl([[1.0], [1.0]], [1, 2], ["a", "a"], lam=1)
    >>> check_run(problem, ([[1 - 0.5**k]] for k in range(6))).trend
    'improving'
    >>> check_run(problem, ([[0.9 - 0.1**k]] for k in range(12))).trend
    'stalled'
    """
    if isinstance(iterates, Mapping) or not isinstance(iterates, Iterable):
        raise InputError(f"iterates is a {type(iterates).__name__}; give a list of the iterates")
    tol = checks.number(tol, "tol")
    figures, objectives, parts = [], [], {}
    for k, iterate in enumerate(iterates):
        parts = parts_of(iterate)
        try:
            verdict = examine(problem, parts, tol, time_limit, optimum, False, refute=False)[0]
        except (InputError, TypeError) as error:
            raise InputError(f"iterate {k}: {error}") from error
        if verdict.covers != "objective":
            raise InputError(f"iterate {k} has only {verdict.covers}; give W, alpha or objective")
        evidence = vars(verdict)["evidence"]
        optimum = optimum or (evidence and evidence.optimum)
        figures.append(_figure(verdict, evidence))
        objectives.append(verdict.objective)
    if figures:
        verdict = check(problem, **parts, tol=tol, time_limit=time_limit, optimum=optimum)
    if not figures or (len(figures) == 1 and not verdict):
        raise InputError(f"iterates has {len(figures)} entries; give at least two, to see a trend")

    errors = np.array(figures)
    if verdict:
        return Run("converged", checks.frozen(errors), verdict)
    # Where the bounds are too wide to measure an error, the objective still shows the trend.
    trend = _trend(errors if errors[-1] > 0 else np.array(objectives))
    if "within_tolerance" in verdict.causes:  # It has arrived, at the optimum of another problem.
        trend = "stalled"
    elif verdict.status == "fail" and errors[-1] > tol:
        verdict = _with_trend(verdict, trend, errors)
    return Run(trend, checks.frozen(errors), verdict)


def parts_of(answer: Any) -> dict[str, Any]:
    """Return the arguments of `check` that a W, a mapping of multipliers or a dict stands for."""
    if not isinstance(answer, Mapping):
        return {"W": answer}
    return dict(answer) if any(isinstance(key, str) for key in answer) else {"alpha": answer}


def _figure(verdict: Verdict, evidence: Any) -> float:
    """Return the suboptimality. Ascent on eq. (5) need not lower eq. (4), so take the lesser."""
    figure = math.inf if math.isnan(verdict.suboptimality) else verdict.suboptimality
    if verdict.violation:
        return figure + verdict.violation / (abs(evidence.optimum.W).max() or 1)
    if (
        evidence
        and type(evidence.candidate) is LabelingSolution
        and "infeasible" not in verdict.causes
    ):
        ours, theirs = evidence.optimum.certificate, evidence.candidate
        dual = api.certify(theirs.problem, theirs).net_lower
        return min(figure, max(ours.net_lower - dual, 0) / (ours.net_upper or 1))
    return figure


def _trend(errors: Floats) -> str:
    """Read the trend off the second half of a run that has not converged."""
    step = max(1, len(errors) // 4)
    tail, last = errors[-2 * step - 1 :], errors[-1]
    if not math.isfinite(last):
        return "diverging"
    changes = np.diff(tail)
    ripples = changes.max() > STILL * last and changes.min() < -STILL * last
    moved = np.ptp(errors[-max(2 + ripples, len(errors) // 8) :])  # Two may agree by chance.
    if moved <= max(STILL * last, min(np.ptp(tail), last) / 10**4):  # The last iterates agree.
        return "stalled"
    if ripples:
        earlier, later = np.array_split(tail, 2)
        recent = np.arange(len(errors) // 4, len(errors))
        power = np.polyfit(np.log(recent + 1), np.log(errors[recent].clip(1e-300, 1e300)), 1)[0]
        if np.ptp(tail) > 0.1 * last and power < -1 / 4:  # Under the noise it falls as k^power.
            return "improving"
        if later.min() < (1 - SMALL) * earlier.min() or later.mean() < 0.9 * earlier.mean():
            return "improving"
        return (
            "diverging"
            if later.min() > 2 * errors.min() and later.mean() > 2 * earlier.mean()
            else "stalled"
        )
    first, second = abs(tail[0] - errors[-step - 1]), abs(errors[-step - 1] - last)
    # If each quarter gains a fixed share of what the one before it gained, this much is left.
    if second < first / 2 and second**2 / (first - second) < SMALL * last:
        return "stalled"
    return "improving" if last < tail[0] else "diverging"


def _with_trend(verdict: Verdict, trend: str, errors: Floats) -> Verdict:
    """Put the trend in the place of the doubt that a single answer leaves."""
    cause, words, *_ = SENTENCES[trend]
    words = words.format(before=errors[(len(errors) - 1) // 2], last=errors[-1], least=errors.min())
    findings, causes = findings_of(verdict), verdict.causes
    stated = causes.index("unconverged") if "unconverged" in causes else len(causes)
    if stated < len(causes):
        words = f"{words} {findings.pop(stated).where}".strip()
    # A stated cause comes first, unless the run may only be passing through that point.
    is_passing = trend == "improving" and stated < len(causes)
    findings.insert(0 if is_passing else stated, Finding(cause, words))
    return restated(verdict, findings)
