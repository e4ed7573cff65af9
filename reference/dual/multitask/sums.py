"""The terms that R is split into, each with a multiplier of its own.

Penalties whose proximal steps compose are one term. So there are at most four: the sparse norms,
the trace norms, the bounds and the graph. At the optimum their multipliers sum to -Aᵀ(G).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.dual.multitask.penalties import PENALTIES, Regulariser
from reference.dual.multitask.smoothing import Barrier, Envelope
from reference.dual.multitask.terms import Box, Term
from reference.problems import MultiTaskProblem, terms
from reference.problems.checks import Floats


@dataclass(frozen=True)
class Norms(Term):
    """A sum of norms and their squares, with one proximal step."""

    penalty: Regulariser
    name: str = ""

    def at(self, W: Floats) -> float:
        return self.penalty.at(W)

    def first_rho(self, length: float, curvature: Floats) -> Any:
        """Ten times the gradient per unit of ‖W‖. With no penalty, it only outweighs rounding."""
        return 10 * self.penalty.stiffness(length) or 1e-10 * curvature

    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        return Envelope(self.penalty.parts, Y, rho)

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        return self.penalty.bound(offset, multiplier)

    def barrier(self, W: Floats, mu: float) -> Barrier:
        return Barrier(self.penalty, W, mu)

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        return self.penalty.shrunk(Y, rho)

    @property
    def is_quadratic(self) -> bool:
        return not self.penalty.parts[0].has_kinks

    def gradient(self, W: Floats) -> Floats:
        return 2 * self.penalty.parts[0].gamma * W


def norms(problem: MultiTaskProblem) -> list[Norms]:
    """Return one term, or if there are both sparse and trace norms, one for each in that order."""
    records = {name: terms.PENALTIES[name] for name in problem.penalties}
    weights = {name: w for name, w in problem.penalties.items() if not records[name].of_edges}
    kinked = {name: record for name, record in records.items() if not record.smooth}
    spectral = [name for name in kinked if kinked[name].spectral]
    apart = {name: weights.pop(name) for name in spectral if len(spectral) < len(kinked)}
    first = Norms(Regulariser.of(weights), min(kinked.keys() - apart or weights, default=""))
    return [first, Norms(Regulariser.of(apart), spectral[0])] if apart else [first]


def structure(problem: MultiTaskProblem, width: int, reduce: Callable[[Any], Floats]) -> list[Term]:
    """Return the graph and the bounds. `reduce` lays a matrix out as the solver has W."""
    found: list[Term] = []
    for name in problem.penalties:
        if terms.PENALTIES[name].of_edges and len(problem.links.weights):
            d = reduce(np.zeros((problem.features.shape[1], 1))).shape[1]
            found.append(PENALTIES[name].of(problem, name, width, d))
    return [*found, Box(*map(reduce, problem.box))] if problem.bounds else found
