"""A head start for the squared loss: the papers' two closed forms in turn (ADMM).

A ridge regression for each task alternates with the penalty's shrinkage. The subproblem is
that of the method of multipliers, given one cheap pass in place of Newton's method.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask import blocks
from reference.dual.multitask.gap import Best, Pair, dual_value
from reference.dual.multitask.hessians import Linear
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import LEAST, first_multipliers, first_rhos
from reference.problems.checks import Floats

# A batch has PASSES passes and a leap. After each, the gap is measured and ρ is reviewed.
PASSES, MAX_BATCHES = 8, 40
RELAXATION = 1.8  # Of a norm's steps.
DAMPING = 1e-10  # Of the leap, for steps that are nearly dependent.
# A norm's ρ aims at BALANCE times ‖Λ‖ / ‖V‖, and is left alone while within this factor of that.
BALANCE = 2.5
# The ρ of a bound moves by the factor STEP, and stays within the factor RANGE of its first value.
STEP, RANGE = 100, 1e6
MAX_ENTRIES = 2**22  # Of blocks that outgrow the data. Newton's method can be ten times as slow.


def suits(model: Model) -> bool:
    """Return whether the closed forms exist, and cost much less than a Newton step."""
    is_one = model.are_alike and not model.box
    if model.graph and not (is_one and blocks.can_diagonalise(model)):
        if not blocks.has_narrow_band(model.graph, model.n_features):
            return False
        is_one = False
    count = 1 if is_one else model.n_own
    has_room = len(model.tables) > 1 or blocks.have_room(model, count, MAX_ENTRIES)
    return model.loss.is_quadratic and has_room and blocks.are_cheap(model, count)


def alternate(model: Model, best: Best, clock: Clock) -> Iterator[Pair]:
    """Yield the one pair at which the gap seems closed, or the last of a fixed number of passes."""
    with np.errstate(over="ignore", invalid="ignore"):  # They diverge if rounding hides ρ.
        passes = Passes(model, best, clock)
        for batch in range(MAX_BATCHES):
            upper, lower = passes.run()
            if not upper - lower > best.margin * best.tol / 4 * upper or clock.expired:
                break
            passes.adapt(batch)
        G = model.loss.expand(model.scores(passes.W)).gradient
        pair = Pair.of(model, passes.settled, G, passes.multipliers[1:])
    yield pair


class Passes:
    """The iteration, on a stack Y of what each term that is not quadratic is about to shrink.

    The loss is a constant + ⟨M₀, W⟩ + ⟨W, HW⟩/2, and the quadratic terms join it in the regression.
    """

    def __init__(self, model: Model, best: Best, clock: Clock) -> None:
        self.model, self.W, terms = model, best.W, model.terms
        self.H = model.grams(model.origin.diagonal(), clock, pooled=model.are_alike)
        self.split = [k for k, term in enumerate(terms) if not term.is_quadratic]
        self.first_rhos = first_rhos(model, best.W, best.upper)
        self.rhos = list(self.first_rhos)
        self.multipliers = first_multipliers(model, best.G, best.parts)
        self.V = [model.argument(term, self.W) for term in terms]
        if self.split == [0]:  # The first multiplier may be far from any subgradient.
            Y = self.V[0] + self.multipliers[0] / self.rhos[0]
            self.multipliers[0] = self.rhos[0] * (Y - terms[0].shrunk(Y, self.rhos[0]))
            if self.V[0].any():
                self.rhos[0] = self._next_rho(0, 0)
        self.Y = np.array([self.V[k] + self.multipliers[k] / self.rhos[k] for k in self.split])
        self.blocks = self.inverses = np.array(np.nan)
        self.inverse, self.gradient = self._inverse(), self._gradients(self.W)[1]

    def run(self) -> tuple[float, float]:
        """Make a batch of passes, and return rough bounds."""
        model, start = self.model, self.W
        if model.box:  # Its ρ is too uneven for a leap.
            for _ in range(PASSES):
                self.Y += self._step(start, self.Y)
        elif self.split:
            self._leap(start)
        self.Y += self._step(start, self.Y)
        M, self.gradient = self._gradients(self.W)
        self.settled = U = model.settled(self.W, model.terms, self.V)
        constant, first = model.origin.value, model.first_gradient
        upper = constant + np.vdot(U, first + self._times(U) / 2) + model.regulariser(U)
        offset = constant - np.vdot(self.W, M - first) / 2
        return upper, dual_value(model, self.W, M, self.multipliers[1:], offset)

    def adapt(self, batch: int) -> None:
        """Review each ρ, and factorise again if any has changed."""
        before = list(self.rhos)
        for Y, k in zip(self.Y, self.split, strict=True):
            self.rhos[k] = self._next_rho(k, batch)
            Y[:] = self.V[k] + (Y - self.V[k]) * (before[k] / self.rhos[k])
        if not all(map(np.array_equal, before, self.rhos)):
            del self.inverse
            self.inverse = self._inverse()

    def _next_rho(self, k: int, batch: int) -> Any:
        """Bounds stiffen where they press and loosen elsewhere, towards an active-set method."""
        rho, first, multiplier = self.rhos[k], self.first_rhos[k], self.multipliers[k]
        if self.model.terms[k] is self.model.box:
            return np.clip(rho * np.where(multiplier, STEP, 1 / STEP), first / RANGE, first * RANGE)
        length = norm(self.V[k] * np.sqrt(rho))
        factor = BALANCE * norm(multiplier / np.sqrt(rho)) / length if length else BALANCE**2
        is_off = factor > 0 and not 1 / BALANCE < factor < BALANCE
        return rho * factor if is_off and batch % 2 == 0 else rho

    def _step(self, start: Floats, Y: Floats) -> Floats:
        """Shrink Y, regress towards the result, and return the change of Y.

        Solving for the change from a recent W keeps the inverse's rounding out of the answer.
        """
        model, pulled, step = self.model, self.gradient.copy(), np.empty(Y.shape)
        for i, k in enumerate(self.split):
            term, rho = model.terms[k], self.rhos[k]
            self.V[k] = term.shrunk(Y[i], rho)
            self.multipliers[k] = rho * (Y[i] - self.V[k])
            pull = self.multipliers[k] + rho * (model.argument(term, start) - self.V[k])
            model.add_part(pulled, term, pull)
        self.W = start - self.inverse(pulled)
        for i, k in enumerate(self.split):
            relaxation = 1 if model.terms[k] is model.box else RELAXATION
            step[i] = relaxation * (model.argument(model.terms[k], self.W) - self.V[k])
        return step

    def _leap(self, start: Floats) -> None:
        """Make the passes, and try the mean of the iterates whose mean step is least.

        This is Anderson's acceleration. The steps lead to Y, and so give the earlier iterates.
        """
        metric = np.sqrt([np.full((1, self.model.n_features), self.rhos[k]) for k in self.split])
        flat = np.empty((PASSES, self.Y.size))
        for row in flat:
            step = self._step(start, self.Y)
            self.Y += step
            row[:] = (step * metric).ravel()
        C = flat @ flat.T
        _, c, has_failed = linalg.lapack.dposv(C + DAMPING * np.diag(C.diagonal()), np.ones(len(C)))
        if not has_failed and 0 < c.sum() < np.inf:
            Y = self.Y - (c.cumsum()[:-1] / c.sum() @ flat[1:]).reshape(step.shape) / metric
            step = self._step(start, Y)
            if norm(step * metric) <= norm(flat[-1]):
                self.Y = Y + step

    def _gradients(self, W: Floats) -> tuple[Floats, Floats]:
        """Return the loss's gradient and the regression's. Renew each quadratic's multiplier."""
        model, own = self.model, self.model.penalised(W)
        parts = [np.zeros(own.shape)] * len(model.terms)
        for k, term in enumerate(model.terms):
            if term.is_quadratic:
                parts[k] = self.multipliers[k] = term.envelope(own, np.inf).gradient
        M = self._times(W) + model.first_gradient
        return M, model.add_gradients(M.copy(), parts, W)

    def _times(self, W: Floats) -> Floats:
        return self.model.gathered(blocks.each(self.H, self.model.whole(W)[:, :, None])[:, :, 0])

    def _inverse(self) -> Linear:
        model, H, n = self.model, self.H, self.model.n_features
        P = LEAST * model.first_loss / model.units**2
        for term, rho in zip(model.terms, self.rhos, strict=True):
            if term.with_shared:
                H = np.broadcast_to(H, (model.n_own, *H.shape[1:])).copy()
                np.einsum("rjj->rj", H)[:, :n] += rho
            elif term is not model.graph:
                P[:n] += term.stiffness(1) if term.is_quadratic else rho
        invert = self._invert if model.box else blocks.invert
        return blocks.inverse(model, H, np.diag(P), model.graph, invert)

    def _invert(self, stack: Floats) -> Floats:
        """Invert the blocks that have changed. Under bounds, most soon stay the same."""
        changed = (stack != self.blocks).any(axis=(1, 2))
        if changed.all():
            self.inverses = np.empty(stack.shape)
        self.blocks, self.inverses[changed] = stack, blocks.invert(stack[changed])
        return self.inverses
