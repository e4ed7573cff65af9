"""Weigh the explanations of a failure, and word each no more strongly than its evidence.

A solver that ran to its end is optimal for something, so it meets some optimality conditions to
many digits. A hypothesis says which. Its *misfit* is the residual of those conditions, as a share
of the residual of the true ones.
"""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reference.problems.checks import Floats
from reference.validate.verdict import Finding

SECONDS = 10.0  # Of CPU, after which no more hypotheses are tried.

# The greatest misfit at which a cause is stated, if it has no fitted number, one, or more.
EXACT = 3e-4, 1e-4, 1e-6
FINISHED = 1e-8  # A simple cause is also stated if it leaves about this suboptimality.
LOOSE = 0.05  # Up to this, the best simple hypothesis is mentioned as a possibility.
BETTER = 30  # A hypothesis displaces another by fitting this much better, twice over if fitted.
NOISE = 1e-9  # Misfits below this are all alike.

NO_CAUSE = "No cause is shown"
LOOK_ALIKE = (
    "A slow solver and an unknown bug look alike in one answer. To tell them apart, give "
    "check_run a sequence of iterates, or see whether a much longer run comes any nearer."
)
ON_THE_WAY = "A correct solver that was stopped early could stand at this very point too. "


class Claim(NamedTuple):
    """The claim "It is optimal `how`.", with a remark on how that comes about.

    `on_the_way` marks a point that some correct solvers pass through.
    """

    cause: str
    how: str
    remark: str = ""
    on_the_way: bool = False

    def stated(self) -> Finding:
        return Finding(self.cause, f"It is optimal {self.how}. {self.remark}".strip())


class Hypothesis(NamedTuple):
    """A claim, the norm of the residual that it leaves, and how many numbers were fitted for it."""

    claim: Claim
    left: float
    fitted: int = 0
    kind: int = 0  # Those that were considered together are of one kind.


class Inquiry:
    """The hypotheses about one answer, in the order in which they were tried.

    `residual` is that of the true conditions, and holds at most `equations` independent numbers.
    `is_first_step` says that the answer is about where one step from 0 leads.
    `progress` is how far the residual has moved from that at 0. A heavy ridge explains a few short
    steps to within that much, so a possibility must leave far less.
    """

    def __init__(
        self,
        suboptimality: float,
        residual: Floats,
        equations: float = math.inf,
        *,
        is_first_step: bool = False,
        progress: float = math.inf,
    ) -> None:
        self.residual, self.equations = abs(residual).ravel(), equations
        self.size, self.is_first_step = float(np.linalg.norm(self.residual)), is_first_step
        self.suboptimality, self.progress = suboptimality or math.inf, progress
        self.deadline = time.process_time() + SECONDS
        self.tried: list[Hypothesis] = []
        self.complete = True  # Whether no hypothesis was left out for its cost.

    @property
    def is_settled(self) -> bool:
        """Whether a cause can be stated."""
        return bool(self._exact())

    def consider(self, hypotheses: Iterable[Hypothesis], fitted: int = 2) -> None:
        """Work out more hypotheses, unless one with at most `fitted` numbers cannot be bettered."""
        if any(h.fitted <= fitted and h.left <= BETTER * NOISE * self.size for h in self._exact()):
            return
        kind = len(self.tried)
        try:
            if time.process_time() > self.deadline:
                raise Unaffordable
            for hypothesis in hypotheses:
                self.tried.append(hypothesis._replace(kind=kind))
                if time.process_time() > self.deadline:
                    raise Unaffordable
        except Unaffordable:
            self.complete = False

    def findings(self, where: str = "") -> list[Finding]:
        """Return the causes, the likeliest first. `where` says where the conditions fail."""
        tried = "" if self.complete else " Not every hypothesis was affordable."
        state = f"{where} {NO_CAUSE} for its suboptimality of {self.suboptimality:.3g}.{tried}"
        unconverged = Finding("unconverged", f"{state.strip()} {LOOK_ALIKE}")
        if exact := self._exact():
            best = exact[0]
            claim, spare = best.claim, self._explained(best) - best.fitted
            stated = [claim.stated()]
            for twin, *_ in exact[1:]:
                sentence = f"It is also optimal {twin.how}: this data cannot tell the two apart."
                stated.append(Finding(twin.cause, sentence))
            if best.fitted and (spare < 1 or self.is_first_step):  # Almost any W would fit.
                return [unconverged, claim._replace(remark="").stated()]
            if claim.on_the_way or spare < 2 or self.is_first_step:
                stated.append(Finding("unconverged", ON_THE_WAY + LOOK_ALIKE))
            return stated
        return [unconverged, *self._possibilities()]

    def _possibilities(self) -> list[Finding]:
        """Return the named mistake that comes nearest, and a fitted one if it is much nearer."""
        found: dict[str, Finding] = {}
        limit = LOOSE * min(self.size, self.progress)
        for is_fitted in (False, True):
            near = [h for h in self.tried if bool(h.fitted) == is_fitted and h.left < limit]
            near = [h for h in near if h.fitted < 2 or self._explained(h) >= h.fitted + 3]
            if near:
                claim, left, *_ = min(near, key=lambda h: h.left * (3 if h.fitted > 1 else 1))
                same = f"{claim.remark} " if claim.remark.startswith("That is") else ""
                sentence = (
                    f"One possibility: it is nearly optimal {claim.how}. {same}It leaves "
                    f"{left / self.size:.2g} of the conditions' residual, too much to be sure."
                )
                found.setdefault(claim.cause, Finding(claim.cause, sentence))
                limit = left / 3
        return list(found.values())

    def _exact(self) -> list[Hypothesis]:
        """Return the simplest hypothesis that fits to near rounding, and its twins."""
        fits = [
            h._replace(left=max(h.left, NOISE * self.size))
            for h in self.tried
            if h.left < self._limit(h.fitted) * self.size
            and (h.fitted < 2 or self._explained(h) >= h.fitted + 3)
        ]
        best: list[Hypothesis] = []
        for h in sorted(fits, key=lambda h: h.fitted):
            lead = BETTER ** (1 + h.fitted - best[0].fitted) if best else 0
            if not best or (h.fitted < 2 and lead * h.left < best[0].left):
                best = [h]
            elif (h.kind, h.fitted) == (best[0].kind, best[0].fitted) and h.left <= 3 * best[
                0
            ].left:
                is_new = h.claim.cause not in [other.claim.cause for other in best]
                best += [h] if is_new and len(best) < 3 else []
        return best

    def _limit(self, fitted: int) -> float:
        """Return the greatest exact misfit. A suboptimality is about the square of a residual."""
        finished = min(math.sqrt(FINISHED / self.suboptimality), 10 * EXACT[0])
        return EXACT[2] if fitted > 1 else max(EXACT[fitted], finished)

    def _explained(self, hypothesis: Hypothesis) -> float:
        """Count the conditions that it mends. A fit is evidence only if they outnumber its own."""
        return min(self.equations, int((self.residual > BETTER * hypothesis.left).sum()))


class Unaffordable(Exception):
    """The remaining hypotheses of one kind would take too much time or memory."""
