"""A linear model's answer, as the table of mistakes reads it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.validate.hypotheses import EXACT, LOOSE, NOISE, ZERO, Claim, Hypothesis, Inquiry
from reference.validate.multitask.conditions import Conditions, Gradient
from reference.validate.multitask.linear import Weights
from reference.validate.multitask.subgradients import norm
from reference.validate.verdict import Verdict

FAR = 10  # A change this many times the residual cannot be the one that mends it.


class Answer:
    """The `right` conditions at an answer, their `true` fit, and the same at `ours` if known.

    `b` holds the intercepts that came with it, which the problem may not have. If it `passes` by
    the bounds, only a subtle mistake is left to find.
    """

    def __init__(self, verdict: Verdict, right: Conditions, ours: Conditions | None, b: Any):
        self.verdict, self.passes = verdict, bool(verdict)
        self.true, self.ours = right.fit(), ours
        self.right = right.but(greatest_size=self.true.size)
        self.problem, self.terms, self.V = right.problem, right.terms, right.V
        self.d = self.problem.features.shape[1]
        self.W, self.has_intercept = self.V[: self.d], len(self.V) > self.d
        self.b = np.zeros(self.V.shape[1]) if b is None else b

    def inquiry(self, locate: Callable[["Answer"], str]) -> Inquiry:
        """Return an inquiry into the residual, which is empty if that can show nothing."""
        right, V, verdict = self.right, self.V, self.verdict
        is_zero = self.ours is not None and not self.ours.V[: self.d].any()  # As for many problems.
        if self.passes and (is_zero or self.true.left <= NOISE or self._is_loose()):
            return Inquiry(verdict)
        if not self.passes and not self.W.any():
            return Inquiry(verdict, evident=ZERO)
        by_rows = sum(min(len(term.rows), len(V)) * len(term.columns) for term in self.terms)
        found = Inquiry(verdict, self, self.true.relative, min(by_rows, right.equations()))
        found.locate, found.by_slowness = lambda: locate(self), self._by_slowness
        found.optimal = "optimal" if self.ours else "stationary"
        if not self.passes:
            first = right.but(V=0 * V).gradient.M
            found.is_first_step = np.vdot(first, V) > 0.999 * norm(first) * norm(V)
            moved = first - right.gradient.M + right.penalty.least()
            found.progress = norm(right.metric @ moved) / self.true.size
        return found

    def tried(self, claim: Claim, fitted: int = 0, **changes: Any) -> Hypothesis:
        """Score other conditions, for which so many numbers were fitted."""
        return Hypothesis(claim, self.right.but(**changes).fit().left, fitted)

    def variant(self, claim: Claim, **changes: Any) -> Iterator[Hypothesis]:
        """Score another loss or other data, as they are and with the penalty's weight fitted."""
        other = self.right.but(**changes)
        fits_exactly = self.verdict.lower <= NOISE * self.verdict.objective  # As under many losses.
        if self.passes and (fits_exactly or self._is_far(other)):
            return
        left = other.fit().left
        if not (self.passes and left < LOOSE * self.true.left and self._shares_our_optimum(other)):
            yield Hypothesis(claim, left)
        if other.weights and not self.passes:
            fit = other.fit(directions=[other.weights])
            # With no penalty left, a W that fits the data is optimal under many mistakes.
            if max(fit.weights.values()) > 1e-6 * max(other.weights.values()):
                how = f"{claim.how}, and {self.words(fit.weights)}"
                yield Hypothesis(claim._replace(how=how, on_the_way=True), fit.left, 1)

    def confined(self, waived: Callable[[Floats], Floats]) -> float:
        """Return the residual under a constraint, if conditions are left and they nearly hold."""
        other = self.right.but(waived=waived)
        left = other.fit().left
        return left if left <= 30 * EXACT[1] and other.equations() >= 2 else math.inf

    def words(self, other: Weights) -> str:
        """Return the words for other weights in place of the right ones."""
        own = self.right.weights
        used = [name for name in own | other if other.get(name) or own.get(name)]
        if isinstance(self.problem, WeightedMultiTaskProblem) and len(used) == 1:
            return f"lam={other.get(used[0], 0):.4g} instead of lam={self.problem.lam:.4g}"
        new, old = (", ".join(f"{k}={w.get(k, 0):.4g}" for k in used) for w in (other, own))
        return f"{new} instead of {old}"

    def _by_slowness(self) -> float:
        """Return what is left of the residual once it is put down to slow convergence.

        A linear iteration ends up along one eigenvector of the curvature. If the penalty's
        subgradient lies along it too, each iterate is the optimum for another weight.
        """
        right, residual = self.right, self.true.residual
        moved = right.but(V=self.V + 1e-6 * norm(self.V) / norm(residual) * residual)
        bent, r = right.seen([moved.gradient.M - right.gradient.M, residual]) / self.true.size
        return norm(r - bent * (bent @ r) / (bent @ bent)) if bent.any() else 0.0

    def _is_loose(self) -> bool:
        """Whether the residual may be too large, which must not cost a pass.

        Least squares picks the derivatives at the loss's kinks by the equations alone. If those
        leave a choice, it may break an inequality at a kink of the penalty that another would meet.
        """
        kinks = self.right.gradient.kinks
        if not (len(kinks) and self.right.penalty.has_kinks):
            return False
        return np.linalg.matrix_rank(self.right.seen(kinks), rtol=1e-4) < len(kinks)

    def _is_far(self, other: Conditions) -> bool:
        """Whether the last term alone rules the conditions out, which saves working them out."""
        right, d = self.right, self.d
        if not (right.loss.smooth and other.loss.smooth):
            return False
        old, new = (Gradient.of(c.terms[-1:], c.loss, c.V).M[:d] for c in (right, other))
        own = norm(self.true.relative[:, self.terms[-1].columns])
        typical = self.true.left / math.sqrt(len(self.terms))
        change = np.pad(new - old, ((0, len(self.V) - d), (0, 0)))
        return not norm(right.metric @ change) <= FAR * max(own, typical) * self.true.size

    def _shares_our_optimum(self, other: Conditions) -> bool:
        """Whether our optimum meets other conditions too, as it does if they have gone flat.

        With no penalty, centring a constant feature leaves its weight free. Any W then fits.
        """
        if self.ours is None or self.right.penalty.R.coercive or other.V is not self.V:
            return False
        return (
            other.but(V=self.ours.V).fit().left <= 3 * self.ours.fit().left + self.true.left / 100
        )
