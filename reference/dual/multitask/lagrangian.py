"""The augmented Lagrangian of L(A(W)) + R(V) under W = V, minimised over V in closed form.

What remains is φ(W) = L(A(W)) + min_V [R(V) + ρ‖V - W - Λ/ρ‖²/2], up to a constant. Each of
R's terms has a V, a Λ and a ρ of its own. A loss with kinks is smoothed likewise, around G.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from reference.dual.clock import Clock
from reference.dual.multitask.losses import inner
from reference.dual.multitask.model import Model
from reference.problems.checks import Floats

MAX_TRIALS = 30
ROUNDING = 1e-14  # Relative changes below this are taken for rounding.


@dataclass(frozen=True)
class Lagrangian:
    """φ, for a multiplier and a stiffness of each term, and of the loss."""

    model: Model
    multipliers: Sequence[Floats]
    rhos: Sequence[Any]
    G: Floats
    sigma: float


class Point:
    """φ at one W. It is smooth, but only once differentiable.

    The scores Z are carried from step to step. Worked out afresh, those that are differences of
    large products would be rounded differently each time, and φ would not be smooth.
    """

    def __init__(self, phi: Lagrangian, W: Floats, Z: Floats) -> None:
        self.phi, self.model, self.W, self.Z = phi, phi.model, W, Z
        self.loss = phi.model.loss.smoothed(phi.G, phi.sigma).expand(Z)
        terms = zip(self.model.terms, phi.multipliers, phi.rhos, strict=True)
        self.envelopes = [
            term.envelope(self.model.argument(term, W) + multiplier / rho, rho)
            for term, multiplier, rho in terms
        ]
        self.G, self.multipliers = self.loss.gradient, [each.gradient for each in self.envelopes]
        self.value = sum(each.value for each in self.envelopes)
        self.value += self.loss.value + self.model.shared_cost(W)

    @cached_property
    def gradient(self) -> Floats:
        return self.model.add_gradients(self.model.adjoint(self.G), self.multipliers, self.W)

    @cached_property
    def dual_steps(self) -> Floats:
        """For each term and then the loss, twice the least that the dual gains from its update."""
        phi = self.phi
        each = zip(self.multipliers, phi.multipliers, phi.rhos, strict=True)
        of_terms = [inner(new - old, (new - old) / rho) for new, old, rho in each]
        return np.array([*of_terms, self.model.loss.squared_norm(self.G - phi.G) / phi.sigma])

    def settled(self) -> Floats:
        """Return W with the optimum's rank, zeros and bounds."""
        minimisers = [each.minimiser() for each in self.envelopes]
        return self.model.settled(self.W, self.model.terms, minimisers)

    def spared(self, multiplier: Floats, room: float) -> Floats:
        """Return a norm's multiplier with room for the rounding of the gradient that must match it.

        Only a large feature needs any. Its weights are tiny, so it can have much for the share
        `room` of φ that each feature may give up.
        """
        cost = (abs(multiplier) * self.model.penalised(abs(self.W) + self.model.units)).sum(axis=0)
        return multiplier * (cost / np.where(cost, cost + room * abs(self.value), 1))

    def changes(self, E: Floats) -> list[Floats]:
        """Return the derivative of each term's multiplier along E."""
        each = zip(self.model.terms, self.envelopes, strict=True)
        return [envelope.hessian.times(self.model.argument(term, E)) for term, envelope in each]

    def line_search(self, E: Floats, clock: Clock) -> tuple["Point", float]:
        """Return a point near the minimum of φ along E, at most one step on, and how far it is.

        The secant method seeks a zero of the derivative, which stays accurate long after
        differences of φ are lost in rounding. It backs off whenever it would leave its bracket.
        """
        scores = self.model.scores(E)
        first = self._derivative(E, scores)
        best, low, high = self, 0.0, 1.0
        step, last_step, last_derivative = 1.0, 0.0, first
        for _ in range(MAX_TRIALS):
            trial = Point(self.phi, self.W + step * E, self.Z + step * scores)
            descends = trial.value <= self.value + 100 * ROUNDING * abs(self.value)
            derivative = trial._derivative(E, scores)
            if descends and (abs(derivative) <= -first / 4 or (step == 1 and derivative < 0)):
                return trial, step
            if descends and derivative < 0:
                best, low = trial, step
            else:
                high = step
            rise = (derivative - last_derivative) / (step - last_step)
            last_step, last_derivative = step, derivative
            step = step - derivative / rise if rise > 0 else high
            if not low + (high - low) / 100 < step < high - (high - low) / 100:
                step = (low + high) / 2 if low else high / 4
            if step == last_step or clock.expired:
                break
        return best, low

    def _derivative(self, E: Floats, scores: Floats) -> float:
        of_terms = self.model.add_gradients(np.zeros(E.shape), self.multipliers, self.W)
        return inner(self.G, scores) + inner(of_terms, E)


@dataclass(frozen=True)
class System:
    """Newton's system at a point. As φ can be flat, it is damped in the scores and in W."""

    point: Point
    of_scores: float
    of_weights: Floats  # For each column of W.

    def loss_times(self, E: Floats) -> Floats:
        """Return the Hessian by the scores, times a change of them."""
        return add(self.point.loss.curvature(E), self.of_scores, E)

    def loss_diagonal(self) -> Floats:
        """Return the diagonal of that Hessian, with any negative entry turned."""
        return abs(self.point.loss.diagonal()) + self.of_scores

    def times(self, E: Floats) -> Floats:
        """Return the whole Hessian times E."""
        model = self.point.model
        result = model.adjoint(self.loss_times(model.scores(E)))
        result += self.of_weights * E
        return model.add_gradients(result, self.point.changes(E), E)


def add(Y: Floats, a: float, X: Floats) -> Floats:
    """Return Y + aX with no temporary array. A C-contiguous Y is overwritten."""
    return blas.daxpy(X.ravel(), Y.ravel(), a=a).reshape(Y.shape) if Y.size else Y
