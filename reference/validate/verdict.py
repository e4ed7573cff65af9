"""What `check` reports."""

import dataclasses
import math
import textwrap
from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, dataclass
from itertools import takewhile
from typing import NamedTuple

from reference.solutions import Solution


class Finding(NamedTuple):
    """One sentence of a diagnosis, with its stable id and what a program may need of it."""

    cause: str
    sentence: str
    where: str = ""  # The part that says where the conditions fail, if no cause is shown.
    twin: bool = False  # The finding before it fits this data just as well.
    values: tuple[tuple[str, float], ...] = ()  # The other problem's weights or parameters.


MISSING_INTERCEPT = Finding(
    "missing_intercept", "W is optimal, but no intercepts came with it. Give them too."
)


class Evidence(NamedTuple):
    """What `prove` needs: our solution, and the candidate as a solution if it has weights."""

    optimum: Solution
    candidate: Solution | None


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a candidate is optimal. It is true only if its status is "pass".

    Attributes
    ----------
    status : {"pass", "fail", "undecided"}
        The exact optimum of another problem fails even if its suboptimality is within `tol`.
    suboptimality : float
        (objective - optimum) / (optimum - K), where K is MML's constant from all-zero rows. It is
        taken at the optimum's upper bound, so the true figure is no smaller. NaN if unknown.
    objective : float
        The candidate's objective, worked out afresh. NaN for predictions or probabilities alone.
    lower, upper : float
        Certified bounds on the optimum.
    distance : float or None
        ‖W - W*‖ / ‖W*‖ in the Frobenius norm, or ‖W‖ if W* = 0. None unless W* is unique.
        It is measured from our own W, in place of W*.
    distance_bounds : (float, float) or None
        Bounds on the distance from the exact W*, where our W has a radius.
    formula : str
        The objective, written out.
    tol : float
    diagnosis : tuple of str
        Sentences, the likeliest cause first.
    causes : tuple of str
        A stable id for each sentence.
    covers : {"objective", "predictions", "probabilities"}
        What the verdict is about. Predictions and probabilities cannot show that an objective is
        near its optimum, so their verdicts have no suboptimality.
    violation : float
        How far W is outside its bounds, in the worst entry. `objective` and `suboptimality` take no
        account of it, and anything beyond rounding fails.
    """

    status: str
    suboptimality: float
    objective: float
    lower: float
    upper: float
    distance: float | None
    formula: str
    tol: float
    diagnosis: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    _: KW_ONLY
    covers: str = "objective"
    violation: float = 0.0
    distance_bounds: tuple[float, float] | None = None
    evidence: InitVar[Evidence | None] = None  # Not a field, so that `asdict` gives figures alone.
    findings: InitVar[tuple[Finding, ...]] = ()  # The diagnosis as data.

    def __post_init__(self, evidence: Evidence | None, findings: tuple[Finding, ...]) -> None:
        if tuple(finding.sentence for finding in findings) != self.diagnosis:
            findings = tuple(map(Finding, self.causes, self.diagnosis))
        object.__setattr__(self, "findings", findings)
        object.__setattr__(self, "evidence", evidence)

    @property
    def rests_on(self) -> str | None:
        """What the bounds of an extended program assume. A problem's are certified: None."""
        evidence = vars(self)["evidence"]
        return evidence and getattr(evidence.optimum.certificate, "rests_on", None)

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        figures = [f"tolerance {self.tol:g}"]
        if not math.isnan(self.suboptimality):
            figures.insert(0, f"suboptimality {self.suboptimality:.3g}")
        if self.covers != "objective":
            figures.insert(0, f"covers the {self.covers} only")
        lines = [f"{self.status.upper()}: {', '.join(figures)}", f"  objective  {self.formula}"]
        if not math.isnan(self.objective):
            lines.append(f"  candidate  {self.objective:.12g}")
        if self.violation:
            lines.append(f"  violation  {self.violation:.3g} outside the constraints")
        lines.append(f"  optimum    between {self.lower:.12g} and {self.upper:.12g}")
        lines += _wrapped("  rests on   ", self.rests_on or "")
        if self.distance is not None:
            apart = f"{self.distance:.3g} from the optimal W, relative to its norm"
            if self.distance_bounds:  # Widened, so that two digits still enclose it.
                low, high = self.distance_bounds
                apart += f" (between {0.95 * low:.2g} and {1.05 * high:.2g})"
            lines.append(f"  distance   {apart}")
        for sentence in self.diagnosis:
            lines += _wrapped("- ", sentence)
        return "\n".join(lines)


def _wrapped(label: str, text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=label, subsequent_indent=" " * len(label))


def restated(verdict: Verdict, findings: Iterable[Finding], status: str | None = None) -> Verdict:
    """Return the verdict with these findings in place of its own, and perhaps another status."""
    findings = tuple(findings)
    return dataclasses.replace(
        verdict,
        status=status or verdict.status,
        diagnosis=tuple(finding.sentence for finding in findings),
        causes=tuple(finding.cause for finding in findings),
        findings=findings,
    )


def explained(verdict: Verdict, findings: Iterable[Finding], status: str | None = None) -> Verdict:
    """Return the verdict with more findings after its own, and perhaps another status."""
    return restated(verdict, [*findings_of(verdict), *findings], status)


def findings_of(verdict: Verdict) -> list[Finding]:
    """Return a verdict's own findings."""
    return list(vars(verdict)["findings"])


def infeasible(verdict: Verdict, violations: Iterable[Finding]) -> Verdict:
    """Return a failure for these violations. They follow any stated cause, and replace a doubt."""
    stated = takewhile(lambda finding: finding.cause != "unconverged", findings_of(verdict))
    return restated(verdict, [*stated, *violations], "fail")


def not_finite(name: str) -> Finding:
    """Return the finding that a part of the candidate cannot be computed with."""
    sentence = f"{name} holds NaN, infinity or a number near overflow: the solver diverged."
    return Finding("not_finite", sentence)
