"""Weigh the explanations of an answer, and word each no more strongly than its evidence.

A solver that ran to its end is optimal for something, so it meets some optimality (KKT) conditions
to many digits. A hypothesis says which. Its evidence is the residual that it leaves, as a share of
the residual of the true conditions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from reference.problems.checks import Floats
from reference.validate.verdict import Finding, Verdict

# The greatest share at which a cause is stated, if it has no fitted number, one, or more.
EXACT = 3e-4, 1e-4, 1e-6
FINISHED = 1e-8  # A simple cause is also stated if it leaves about this suboptimality.
LIKELY, LOOSE = 0.01, 0.05  # Up to these, a possibility comes first, or is mentioned.
BETTER = 30  # A hypothesis displaces another by fitting this much better, twice over if fitted.
NOISE = 1e-9  # Shares below this are all alike.
NO_ACCIDENT = 1e-5  # A slow solver does not come this near to a given point by chance.

LOOK_ALIKE = (
    "A slow solver and an unknown bug look alike in one answer. To tell them apart, give "
    "check_run a sequence of iterates, or see whether a much longer run comes any nearer."
)
ON_THE_WAY = "A correct solver that was stopped early could stand at this very point too. "
ZERO = [
    Finding("zero", "W is all zeros. Perhaps the solver never moved, or its penalty is too large."),
    Finding("unconverged", LOOK_ALIKE),
]


class Unaffordable(Exception):
    """The remaining hypotheses of one mistake would take too much time or memory."""


class Claim(NamedTuple):
    """The claim "It is optimal `how`.", with a remark on how that comes about.

    `on_the_way` marks a point that some correct solvers pass through.
    """

    cause: str
    how: str
    remark: str = ""
    on_the_way: bool = False
    values: tuple[tuple[str, float], ...] = ()

    def stated(self, optimal: str = "optimal") -> Finding:
        sentence = f"It is {optimal} {self.how}. {self.remark}".strip()
        return Finding(self.cause, sentence, values=self.values)


class Hypothesis(NamedTuple):
    """A claim, the norm of the residual that it leaves, and how many numbers were fitted for it."""

    claim: Claim
    left: float
    fitted: int = 0
    mistake: Any = None  # The row of the table that it comes from.


@dataclass
class Inquiry:
    """The hypotheses about one answer, in the order in which they were tried.

    `subject` is what the mistakes' tests read, and an `evident` cause needs no test.
    `residual` is that of the true conditions, and holds at most `equations` independent numbers.
    `is_first_step` says that the answer is about where one step from 0 leads.
    `progress` is how far the residual has moved from that at 0. A heavy ridge explains a few short
    steps to within that much, so a possibility must leave far less.
    `optimal` is the word for a point that meets its conditions.
    `locate` says where they fail, and `by_slowness` what slow convergence leaves of the residual.
    """

    verdict: Verdict
    subject: Any = None
    residual: Floats = field(default_factory=lambda: np.zeros(0))
    equations: float = math.inf
    is_first_step: bool = False
    progress: float = math.inf
    optimal: str = "optimal"
    locate: Callable[[], str] = str
    by_slowness: Callable[[], float] = float
    evident: list[Finding] = field(default_factory=list)
    tried: list[Hypothesis] = field(default_factory=list)
    complete: bool = True  # Whether no hypothesis was left out.

    def __post_init__(self) -> None:
        self.size = float(np.linalg.norm(self.residual))

    def is_settled(self, fitted: int) -> bool:
        """Return whether no hypothesis with this many fitted numbers could be a better one."""
        return any(
            h.fitted < fitted - 1 or (h.fitted <= fitted and h.left <= EXACT[2] * self.size)
            for h in self._exact()[:1]
        )

    def findings(self) -> list[Finding]:
        """Return the causes of a failure, the likeliest first."""
        if self.evident:
            return self.evident
        exact = self._exact()
        if not exact:
            return self._possibilities()
        best = exact[0]
        spare = self._mended(best) - best.fitted
        if best.fitted and (spare < 1 or self.is_first_step):  # It would fit any W.
            return [self._unconverged(), best.claim._replace(remark="").stated(self.optimal)]
        if best.claim.on_the_way or spare < 2 or self.is_first_step:
            return [*self._stated(exact), Finding("unconverged", ON_THE_WAY + LOOK_ALIKE)]
        return self._stated(exact)

    def refutation(self) -> list[Finding]:
        """Return the other problem, if any, whose optimum an answer within the tolerance is.

        This takes more evidence than a diagnosis, since a correct solver must never meet it. The
        hypothesis has to mend several conditions, and far better than slow convergence does.
        Or else it has no fitted number, and holds to rounding.
        """
        for h in sorted(self.tried, key=lambda h: (h.fitted, h.left)):
            if h.fitted < 2 and h.left < (3 * EXACT[0], EXACT[1])[h.fitted] * self.size:
                is_no_accident = not h.fitted and h.left < NO_ACCIDENT * self.size
                mends_many = self._mended(h) - h.fitted >= 3
                needed = max(BETTER**2 * h.left, EXACT[0] * self.size)
                if is_no_accident or (mends_many and self.by_slowness() > needed):
                    return self._stated(self._exact() or [h])
        return []

    def _stated(self, exact: list[Hypothesis]) -> list[Finding]:
        found = [exact[0].claim.stated(self.optimal)]
        for twin, *_ in exact[1:]:
            sentence = f"It is also {self.optimal} {twin.how}: this data cannot tell the two apart."
            found.append(Finding(twin.cause, sentence, twin=True, values=twin.values))
        return found

    def _unconverged(self) -> Finding:
        where = self.locate()
        sentence = f"Its suboptimality is {self.verdict.suboptimality:.3g}, and no cause is shown."
        if not self.complete:
            sentence += " Not every hypothesis was affordable."
        return Finding("unconverged", f"{where} {sentence} {LOOK_ALIKE}".strip(), where)

    def _possibilities(self) -> list[Finding]:
        """Return the doubt, the named mistake that comes nearest, and a far nearer fitted one."""
        findings, limit = [self._unconverged()], LOOSE * min(self.size, self.progress)
        for is_fitted in (False, True):
            near = [h for h in self._supported() if bool(h.fitted) == is_fitted and h.left < limit]
            if not near:
                continue
            claim, left, *_ = min(near, key=lambda h: h.left * (3 if h.fitted > 1 else 1))
            sentence = (
                f"One possibility: it is nearly {self.optimal} {claim.how}. That leaves "
                f"{left / self.size:.2g} of the conditions' residual, too much to be sure."
            )
            is_likely = not (is_fitted or claim.on_the_way) and left < LIKELY * self.size
            if all(finding.cause != claim.cause for finding in findings):
                findings.insert(0 if is_likely else len(findings), Finding(claim.cause, sentence))
            limit = left / 3
        return findings

    def _exact(self) -> list[Hypothesis]:
        """Return the simplest hypothesis that fits to near rounding, and up to two twins."""
        exact = [
            h._replace(left=max(h.left, (EXACT[2] if h.fitted == 1 else NOISE) * self.size))
            for h in sorted(self._supported(), key=lambda h: h.fitted)
            if h.left < self._limit(h.fitted) * self.size
        ]
        best = exact[:1]
        for h in exact[1:]:
            first = best[0]
            is_twin = (h.mistake, h.fitted) == (first.mistake, first.fitted)
            is_new = all(h.claim.cause != other.claim.cause for other in best)
            if h.fitted < 2 and BETTER ** (1 + h.fitted - first.fitted) * h.left < first.left:
                best = [h]
            elif is_twin and is_new and h.left <= 3 * first.left:
                best.append(h)
        return best[:3]

    def _supported(self) -> list[Hypothesis]:
        """Return those that come near. A fit counts only if it mends more than its own numbers."""
        near = (h for h in self.tried if h.left < LOOSE * self.size)
        return [h for h in near if h.fitted < 2 or self._mended(h) >= h.fitted + 3]

    def _limit(self, fitted: int) -> float:
        """Return the greatest exact share. A suboptimality is about the square of a residual."""
        finished = math.sqrt(FINISHED / (self.verdict.suboptimality or math.inf))
        return EXACT[2] if fitted > 1 else max(EXACT[fitted], min(finished, 10 * EXACT[0]))

    def _mended(self, hypothesis: Hypothesis) -> float:
        """Count the conditions that it mends."""
        return min(self.equations, int((abs(self.residual) > BETTER * hypothesis.left).sum()))
