"""The method of multipliers, which is the proximal point method on the Fenchel dual.

See Rockafellar, "Augmented Lagrangians and applications of the proximal point algorithm in convex
programming" (1976). Each round minimises φ by Newton's method, and takes the gradients there for
the next multipliers. Every size comes from the problem, so no step depends on the units of X or y.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask.lagrangian import ROUNDING, Lagrangian, Point, System
from reference.dual.multitask.losses import inner
from reference.dual.multitask.model import Model
from reference.dual.multitask.penalties import Norm
from reference.problems.checks import Floats

PATIENCE = 25  # A solver gives up after this many rounds in a row without progress.
MAX_STEPS = 40  # Of Newton's method, in a round.
# A stiffness grows by GROWTH unless its residual fell by FAST, or Newton took over EASY steps.
# It grows twice if that did not fall by SLOW, and Newton took at most TRIVIAL steps.
GROWTH, FAST, EASY, SLOW, TRIVIAL = 5, 30, 10, 3, 2
STIFF = 10  # A norm's first ρ is this many times its stiffness.
SHORT = 10  # A feature is short if its gradient by chance is below this many times the norm's β.
LEAST = 1e-40  # The least curvature by a weight, as a share of a typical one.
# With no penalty, so much of φ and of its gradient keep rounding from moving W where φ is flat.
OF_VALUE, OF_GRADIENT = 1e-22, 1e-13


@dataclass
class Newton:
    """Newton's method, with a damping that falls after each full step and rises after any other.

    It is `careful` where `direction` is exact, so that features in any units can be solved.
    """

    direction: Callable[[System, Clock], Floats]
    clock: Clock
    careful: bool = False
    damping: float = 1e-3

    def minimise(self, point: Point, rho: Any) -> tuple[Point, int]:
        """Step until φ has less left to lose than the multipliers have to gain. Count the steps."""
        steps = 0
        while steps < MAX_STEPS and not self.clock.expired:
            steps += 1
            try:
                E = self.direction(self._system(point, rho), self.clock)
            except TimeoutError:
                break
            decrement = -inner(point.gradient, E)
            point, step = point.line_search(E, self.clock)
            self.damping = np.clip(self.damping * (1 / 4 if step == 1 else 4), ROUNDING, 1)
            gain = point.dual_steps.sum() / (100 if self.careful else 1)
            is_centred = step == 1 and (decrement <= gain or not gain)
            if is_centred or not step or decrement <= 1e-6 * ROUNDING * abs(point.value):
                break
        return point, steps

    def _system(self, point: Point, rho: Any) -> System:
        """Damp the scores by φ per squared score, and the weights by the first term's ρ."""
        model = point.model
        least = LEAST * model.first_loss
        if model.is_unpenalised:
            gradient = abs(point.gradient * model.units).max()
            least += OF_VALUE * abs(point.value) + OF_GRADIENT * gradient
        of_weights = least / model.units**2
        if not model.terms[0].is_quadratic:
            of_weights[: model.n_features] += self.damping * rho
        return System(point, self.damping * abs(point.value) / model.typical_score**2, of_weights)


def first_multipliers(model: Model, G: Floats, parts: Sequence[Floats]) -> list[Floats]:
    """Return what G and the other terms' multipliers leave to the first term, and then those."""
    return [-model.penalised(model.adjoint(G)) - sum(parts), *parts]


def first_rhos(model: Model, W: Floats, objective: float, careful: bool = False) -> list[Any]:
    """Return a ρ for each term, near W. Bounds are as stiff as all that they hold back.

    A `careful` ρ is even and soft. It allows for a norm that comes to be the whole objective.
    """
    rhos, objective = [], objective or 1
    for term in model.terms:
        if term.is_quadratic:
            rho: Any = np.inf
        elif not isinstance(term, Norm):
            rho = objective / model.n_own / model.units[: model.n_features] ** 2
            rho += sum(other.stiffness(objective) for other in model.terms)
        elif careful:
            rho = STIFF * term.stiffness(objective)
        else:
            scales = feature_scales(model, term)
            level = term.beta * np.linalg.norm(model.penalised(W) * scales)
            rho = STIFF * term.stiffness(level or objective) * scales**2
        rhos.append(rho)
    return rhos


def feature_scales(model: Model, norm: Norm) -> Any:
    """Return the relative lengths of X's columns, if R is a sum over the features, or else 1.

    Short ones share a scale, so that the penalty, which outweighs the loss there, stays even.
    """
    if not all(term.by_feature for term in model.terms):
        return 1.0
    short = SHORT * norm.beta / model.typical_derivative
    scales = np.maximum(model.lengths[: model.n_features], short)
    return scales / np.median(scales)


def rounds(
    model: Model, W: Floats, G: Floats, parts: Sequence[Floats], newton: Newton
) -> Iterator[Point]:
    """Yield the minimiser of each subproblem, from the primal W and the dual G and `parts`."""
    multipliers, upper = first_multipliers(model, G, parts), model.objective(W)
    rhos = first_rhos(model, W, upper, newton.careful)
    sigma = first_sigma = model.loss.squared_norm(model.origin.gradient) / model.first_loss or 1
    # What each ρ, and then σ, has grown by, and how far W was from that term's V.
    factors, last = np.ones(len(rhos) + 1), np.zeros(len(rhos) + 1)
    while not newton.clock.expired:
        grown = [rho * factor for rho, factor in zip(rhos, factors[:-1], strict=True)]
        phi = Lagrangian(model, multipliers, grown, G, sigma * factors[-1])
        point, steps = newton.minimise(Point(phi, W, model.scores(W)), rhos[0])
        yield point
        W, G, multipliers = point.W, point.G, point.multipliers
        # On classes that can be separated, the objective and G fall by many orders of magnitude.
        size = max(abs(point.value), LEAST * model.first_loss)
        sigma = max(model.loss.squared_norm(G) / size, first_sigma * size / model.first_loss)
        if newton.careful:
            upper = min(upper, model.objective(model.confined(W)))
            rhos = first_rhos(model, W, upper, careful=True)
        residuals = np.sqrt(point.dual_steps / factors / size)
        # If the loss has kinks, it is σ that makes a round hard, and stiffer terms help.
        blamed = min(steps, EASY) if residuals[-1] and steps < MAX_STEPS else steps
        factors *= list(map(_growth, residuals, last, [blamed] * len(rhos) + [steps]))
        last = residuals
        del point  # It holds several arrays the size of Z and of W.


def _growth(residual: float, previous: float, steps: int) -> float:
    """Stiffness speeds the rounds up, but it slows Newton's method, and magnifies rounding."""
    if steps == MAX_STEPS or 0 < residual < ROUNDING:
        return 1 / GROWTH
    if steps > EASY or residual <= previous / FAST:
        return 1
    return GROWTH**2 if steps <= TRIVIAL and residual > previous / SLOW > 0 else GROWTH
