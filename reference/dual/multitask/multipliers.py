"""The method of multipliers, which is the proximal point method on the Fenchel dual.

See Rockafellar, "Augmented Lagrangians and applications of the proximal point algorithm in convex
programming" (1976). Each term of R has a multiplier Λ, with stiffness ρ. Under a piecewise loss G
is one more, with stiffness σ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.linalg import norm

from reference.dual.clock import Clock
from reference.dual.multitask.direction import Directions
from reference.dual.multitask.lagrangian import Lagrangian, Point
from reference.dual.multitask.model import Model
from reference.dual.multitask.newton import ROUNDING
from reference.errors import SolverError
from reference.problems.checks import Floats

# A stiffness grows by GROWTH unless its residual fell by FAST, or Newton took over EASY steps.
GROWTH, FAST, EASY = 5, 30, 10
MAX_STEPS = 40  # Of Newton's method, in a round.
# A solver gives up after this many rounds in a row without progress.
PATIENCE = 25
# The Hessian multiplies ρ by a weight.
MAX_RHO = 1e140


@dataclass(frozen=True)
class Scales:
    """Sizes taken from the problem, so that no step depends on the units of X or y.

    `loss` is L at 0, `length` is the ‖W‖ at which its tangent there reaches 0, and `rhos` has the
    first ρ of each term.
    """

    loss: float
    length: float
    rhos: list[Any]

    @classmethod
    def of(cls, model: Model) -> "Scales":
        value = model.origin[0]
        length = float(value / (norm(model.first_gradient) or value))
        if not (length and 10 * model.penalty.stiffness(length) < MAX_RHO):
            raise SolverError(
                "the penalty's weights or loss_scale are so large that the solver's arithmetic "
                "would overflow; rescale the problem so that they are nearer 1"
            )
        is_plain = not (model.others or model.penalty.is_zero)
        curvature = np.ones(1) if is_plain else value / model.n_own / model.units**2
        return cls(value, length, [term.first_rho(length, curvature) for term in model.terms])


@dataclass
class Newton:
    """Newton's steps, damped by μ = damping·‖∇φ‖ / ‖W‖, since φ can be flat in some directions.

    `length` stands for ‖W‖ while W is 0.
    """

    length: float
    clock: Clock
    damping: float = 1e-2
    direction: Directions = field(default_factory=Directions)

    def minimise(self, point: Point) -> tuple[Point, int]:
        """Step until φ has less left to lose than the multipliers have to gain. Count the steps."""
        steps = 0
        while steps < MAX_STEPS and point.gradient.any() and not self.clock.expired:
            steps += 1
            size = norm(point.W) or self.length
            try:
                E = self.direction(point, self.damping * norm(point.gradient) / size, self.clock)
            except TimeoutError:
                break
            decrement = -point.derivative(E)
            point, step = point.line_search(E, self.clock)
            self.damping = np.clip(self.damping * (1 / 4 if step == 1 else 4), 1e-8, 1)
            # With no penalty there may be no multiplier, and then rounding sets the limit.
            least = ROUNDING * point.value * point.model.penalty.is_zero
            if decrement <= max(point.dual_step, least) or step * norm(E) <= ROUNDING * size:
                break
        return point, steps


def first_multipliers(model: Model, G: list[Floats], parts: Sequence[Floats]) -> list[Floats]:
    """Return what G and the other terms' multipliers leave to the penalty, and then those."""
    left = -model.penalised(model.adjoint(G)) - sum(parts)
    return [left * (not model.penalty.is_zero), *parts]


def rounds(
    model: Model, scales: Scales, W: Floats, G: list[Floats], parts: Sequence[Floats], clock: Clock
) -> Iterator[Point]:
    """Yield the minimiser of each subproblem, from the primal W and the dual G and `parts`."""
    rhos, multipliers = scales.rhos, first_multipliers(model, G, parts)
    sigma = 1 if model.penalty.is_zero else rhos[0] * scales.length / scales.loss * scales.length
    newton, splits, kink = Newton(scales.length, clock), [0.0] * len(rhos), 0.0
    sigma = min(sigma, 1)
    while not clock.expired:
        phi = Lagrangian(model.smoothed(G, sigma), multipliers, rhos)
        point, steps = newton.minimise(Point(phi, W))
        yield point
        W, G, multipliers = point.W, point.G, point.multipliers
        # How far W is from each V, and the scores from where the smoothed loss is exact.
        last_splits, splits = (
            splits,
            [float(norm(r) / (norm(W) or np.inf)) for r in point.residuals],
        )
        last_kink, kink = kink, np.sqrt(point.losses[0].dual_step / sigma / scales.loss)
        if steps <= EASY:
            rhos = [
                rho * by for rho, by in zip(rhos, map(_growth, splits, last_splits), strict=True)
            ]
            sigma *= _growth(kink, last_kink)
        elif steps == MAX_STEPS:  # Too stiff for Newton's method, this far from the optimum.
            rhos = [rho / GROWTH for rho in rhos]


def _growth(residual: float, previous: float) -> float:
    """Stiffness speeds the rounds up, but it also magnifies rounding in the multiplier."""
    if 0 < residual < ROUNDING:
        return 1 / GROWTH
    return GROWTH if residual > previous / FAST else 1
