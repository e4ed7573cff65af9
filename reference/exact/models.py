"""What the refinement needs of a model."""

import math
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from reference.exact.arithmetic import Array, floats, rational
from reference.exact.newton import Refinement
from reference.solutions.exact import Space

Json: TypeAlias = dict[str, Any]


class Model(ABC):
    """A problem as a sum of terms, with an ordinary solution to set out from."""

    W: Array  # Which of the unknowns are weights.
    terms: list[Any]
    curvature: Array  # For each unknown a typical second derivative, which sets its scale.
    space: Space | None = None

    def __init__(self, statement: Json, model: Any, rough: Any) -> None:
        """Take a proof's `problem`, the verifier's reading of it, and the ordinary solution."""
        self.statement, self.model, self.rough = statement, model, rough
        upper = rough.certificate.net_upper
        self.size = float(upper) if 0 < upper < math.inf else 1.0  # Of the optimum.
        self.X = np.full((len(model.X.rows), rough.problem.features.shape[1]), fmpq(0))
        for row, given in zip(self.X, model.X.rows, strict=True):
            row[list(given)] = [fmpq(a, model.X.denominator) for a in given.values()]
        self.write()
        # The digits by which the units differ from 1.
        spread = abs(np.log10(floats(self.curvature))).max() + abs(math.log10(self.size))
        self.spread = math.ceil(spread / 2)
        self.modulus, self.factors = self.convexity()

    def refinement(self) -> Refinement:
        """Write the terms at the working precision, and set out from the ordinary solution."""
        self.write()
        return Refinement(self.terms, self.curvature, *self.start(), self.size)

    @staticmethod
    def not_covered(statement: Json) -> str | None:
        """Say why `conditions` cannot check such a problem, if it cannot."""
        return None

    def convexity(self) -> tuple[Any, Json]:
        """Return an m for which the objective less m‖W‖² is convex, and the witness of that."""
        return self.model.ridge, {}

    def objective(self, x: Array, value: Any) -> Any:
        """Return the problem's optimum, from the terms' optimal x and their value."""
        return value + rational(self.model.constant)

    @staticmethod
    @abstractmethod
    def sizes(model: Any) -> tuple[int, int]:
        """Return the number of unknowns, and of products in all the scores."""

    @abstractmethod
    def write(self) -> None:
        """Set `W`, `terms` and `curvature`."""

    @abstractmethod
    def start(self) -> tuple[Array, list[Any]]:
        """Return x and each term's multipliers, or None where `rough` does not give them."""

    @abstractmethod
    def parts(self, x: Array) -> dict[Any, Array]:
        """Return W, b and v by name, or in F-space W's coefficients on each ψ, by its column."""

    @abstractmethod
    def point(self, x: Array, places: int) -> Json:
        """Return a proof's `point` for a rational x."""

    @abstractmethod
    def dual(self, u: list[Array], places: int, factor: fmpq) -> Json:
        """Return a proof's `dual` for the multipliers times a factor, which is just under 1."""

    @abstractmethod
    def solution(self, x: Array, u: list[Array]) -> Any:
        """Return the nearest solution in floats, of the same class as `rough`."""
