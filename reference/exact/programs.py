"""What the refinement needs of a model."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from reference.exact.arithmetic import Array, floats, rational
from reference.exact.terms import Clipped, Smooth, Term
from reference.solutions.exact import Space

Json: TypeAlias = dict[str, Any]


class Program(ABC):
    """A problem as a sum of terms, with an ordinary solution to set out from."""

    losses: list[Clipped | Smooth]
    penalties: dict[str, Term]  # By the names of their multipliers.
    W: Array  # Which of the unknowns are weights.
    x: Array  # The ordinary solution,
    u: list[Array]  # and its losses' multipliers, if it has them.
    modulus: Fraction  # The objective less this times ‖W‖² is convex,
    factors: Json  # and a witness needs these keys to show it.
    space: Space | None = None

    def __init__(self, statement: Json, model: Any, rough: Any) -> None:
        """Take a proof's `problem`, the verifier's reading of it, and the ordinary solution."""
        self.statement, self.model, self.rough = statement, model, rough
        self.factors = {}
        self.modulus = model.modulus({"point": None, "dual": None})
        upper = rough.certificate.net_upper
        self.size = float(upper) if 0 < upper < math.inf else 1.0  # Of the optimum.
        self.X = np.full((len(model.X.rows), rough.problem.features.shape[1]), fmpq(0))
        for row, given in zip(self.X, model.X.rows, strict=True):
            row[list(given)] = [fmpq(a, model.X.denominator) for a in given.values()]

    @property
    def terms(self) -> list[Term]:
        return [*self.losses, *self.penalties.values()]

    def curvature(self) -> Array:
        """Return for each unknown a typical second derivative, which sets its scale."""
        total, unfitted = np.zeros(len(self.x)), 0.0
        for loss in self.losses:
            total[loss.A.index] += floats(loss.A.X).T ** 2 @ floats(loss.s)
            unfitted += (floats(loss.s) * floats(loss.y) ** 2).sum()
        total[total == 0] = min(total[total > 0], default=1)
        # Where the fit is close, the multipliers are small, and everything must give way sooner.
        share = max(self.size / max(self.size, unfitted), 1e-20)
        return np.maximum(total * share, 1e-280)

    def unit(self, term: Term, curvature: Array) -> Any:
        """Return what σ is multiplied by at a kink, so that one σ suits every term."""
        if isinstance(term, Smooth) or not term.has_kink:
            return 0
        reach = np.sqrt(floats(term.A.X) ** 2 @ (1 / curvature[term.A.index])) * self.size**0.5
        return term.unit(np.where(reach > 0, reach, 1), self.size)

    def objective(self, x: Array, value: Any) -> Any:
        """Return the problem's optimum, from the terms' optimal x and their value."""
        return value + rational(self.model.constant)

    @staticmethod
    def not_covered(statement: Json) -> str | None:
        """Say why `conditions` cannot check such a problem, if it cannot."""
        return None

    @staticmethod
    @abstractmethod
    def sizes(model: Any) -> tuple[int, int]:
        """Return the number of unknowns, and of products in all the scores."""

    @abstractmethod
    def parts(self, x: Array) -> dict[Any, Array]:
        """Return W, b and v by name, or in F-space W's coefficients on each ψ, by its column."""

    @abstractmethod
    def point(self, x: Array, places: int) -> Json:
        """Return a proof's `point` for a rational x."""

    @abstractmethod
    def dual(self, u: list[Array], places: int) -> Json:
        """Return a proof's `dual` for rational multipliers, which lie just inside their ranges."""

    @abstractmethod
    def solution(self, x: Array, u: list[Array]) -> Any:
        """Return the nearest solution in floats, of the same class as `rough`."""
