"""The penalties, and their sum R.

Each but the graph is a function of one kind of `Magnitudes` σ of W, so it needs only a vector.
"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reference.dual.multitask.magnitudes import Entries, Lengths, Magnitudes, SingularValues
from reference.dual.multitask.terms import Graph
from reference.problems.checks import Floats


@dataclass(frozen=True)
class Part:
    """f(σ) = α (Σσ)² + β Σσ + γ Σσ²: a penalty, or all those that one decomposition of W serves.

    β or γ may differ by feature, but is then positive for all of them or for none.
    """

    magnitudes: type[Magnitudes]
    alpha: Any = 0
    beta: Any = 0
    gamma: Any = 0

    def __add__(self, other: "Part") -> "Part":
        alpha, beta = self.alpha + other.alpha, self.beta + other.beta
        return Part(self.magnitudes, alpha, beta, self.gamma + other.gamma)

    @cached_property
    def has_kinks(self) -> bool:
        return bool(self.alpha or np.count_nonzero(self.beta))

    def value(self, sigma: Floats) -> float:
        """Return f(σ)."""
        separable = ((self.beta + self.gamma * sigma) * sigma).sum()
        return separable + self.alpha * sigma.sum() ** 2 if self.alpha else separable

    def derivative(self, sigma: Floats) -> Floats:
        """Return ∇f(σ)."""
        return 2 * self.gamma * sigma + (self.beta + 2 * self.alpha * sigma.sum())

    def shrink(self, m: Floats, rho: Any) -> Floats:
        """Take the proximal step: return the v >= 0 that maximises ⟨m, v⟩ - f(v) - ρ‖v‖²/2."""
        m, rho = np.maximum(m - self.beta, 0), rho + 2 * self.gamma
        if not self.alpha:
            return m / rho
        # Now ρv = (m - 2αΣv)₊. Each guess k at the number of non-zero entries gives a value for Σv,
        # and the greatest of these is the true one.
        k = np.arange(1, m.size + 1)
        total = (np.cumsum(np.sort(m, axis=None)[::-1]) / (rho + 2 * self.alpha * k)).max()
        left = np.maximum(m - 2 * self.alpha * total, 0)
        # The subtraction cancels if α is far above ρ, but `total` stays accurate.
        return left * (total / left.sum()) if left.any() else left

    def conjugate(self, m: Floats) -> float:
        """Return f*(m), the greatest ⟨m, v⟩ - f(v)."""
        if (excess := (m - self.beta).max()) <= 0:
            return 0
        if not np.count_nonzero(self.gamma):
            return excess**2 / (4 * self.alpha) if self.alpha else np.inf
        v = self.shrink(m, 0)
        return (m * v).sum() - self.value(v)

    def at(self, W: Floats) -> float:
        """Return f(σ(W))."""
        return self.value(self.magnitudes.of(W))

    def shrunk(self, Y: Floats, rho: float) -> Floats:
        """Return the V that minimises f(σ(V)) + ρ‖V - Y‖²/2."""
        return self.magnitudes.mapped(Y, lambda sigma: self.shrink(rho * sigma, rho))


class L1(Part):
    def __init__(self, weight: Any) -> None:
        super().__init__(Entries, beta=weight)


class L21(Part):
    def __init__(self, weight: Any) -> None:
        super().__init__(Lengths, beta=weight)


class L21Squared(Part):
    def __init__(self, weight: Any) -> None:
        super().__init__(Lengths, alpha=weight)


class Trace(Part):
    def __init__(self, weight: Any) -> None:
        super().__init__(SingularValues, beta=weight)


class TraceSquared(Part):
    def __init__(self, weight: Any) -> None:
        super().__init__(SingularValues, alpha=weight)


class Ridge(Part):
    """Every kind of magnitudes gives the same value, so this can be added to any part."""

    def __init__(self, weight: Any) -> None:
        super().__init__(Entries, gamma=weight)


# In this order their proximal steps compose, unless a trace norm follows a sparse norm.
PENALTIES: dict[str, Any] = {
    "l1": L1,
    "l21": L21,
    "l21_squared": L21Squared,
    "trace": Trace,
    "trace_squared": TraceSquared,
    "ridge": Ridge,
    "graph": Graph,  # This is no `Part`, but a term of its own.
}


@dataclass(frozen=True)
class Regulariser:
    """R, the sum of `parts` whose proximal steps, in turn, give its own. γ is in the last."""

    parts: Sequence[Part]

    @classmethod
    def of(cls, weights: Mapping[str, Any]) -> "Regulariser":
        """Return the sum of the penalties of these names, whose proximal steps must compose."""
        parts: list[Part] = []
        for name in sorted(filter(weights.get, weights), key=list(PENALTIES).index):
            term = PENALTIES[name](weights[name])
            joins = parts and (term.magnitudes is parts[-1].magnitudes or not term.has_kinks)
            parts.append(parts.pop() + term if joins else term)
        return cls(parts or [Ridge(0)])

    @cached_property
    def is_zero(self) -> bool:
        return not any(part.has_kinks or np.count_nonzero(part.gamma) for part in self.parts)

    @cached_property
    def rotates_features(self) -> bool:
        """Whether R is unchanged by a rotation of the features."""
        return all(part.magnitudes is SingularValues for part in self.parts if part.has_kinks)

    @property
    def rotates_outputs(self) -> bool:
        """Whether R is unchanged by a rotation of the tasks and classes."""
        return all(part.magnitudes is not Entries for part in self.parts if part.has_kinks)

    @property
    def selects_features(self) -> bool:
        """Whether R is a sum over the features, which sets some of their weights to 0."""
        return not (self.rotates_features or any(part.alpha for part in self.parts))

    @cached_property
    def radius(self) -> Any:
        """The radius of a ball that ∂R(0) holds."""
        return sum(part.beta for part in self.parts)

    def at(self, W: Floats) -> float:
        """Return R(W)."""
        return sum(part.at(W) for part in self.parts)

    def shrunk(self, Y: Floats, rho: float) -> Floats:
        """Return the V that minimises R(V) + ρ‖V - Y‖²/2."""
        for part in self.parts:
            Y = part.shrunk(Y, rho)
        return Y

    def conjugate(self, M: Floats) -> float:
        """Return R*(M)."""
        return self.parts[-1].conjugate(self._shares(M)[-1])

    def bound(self, offset: float, M: Floats) -> float:
        """Return a lower bound from a G with -L*(G) = `offset`, and M = Aᵀ(G)."""
        return self.dual_value(offset, self._shares(M)[-1])

    def dual_value(self, offset: float, m: Floats) -> float:
        """Return `bound`, from the magnitudes that the last part is left with.

        G may also be scaled down until R* is 0. As -L* is concave, and 0 at 0, that scales
        `offset` down by no more.
        """
        last, radius = self.parts[-1], self.radius
        excess = np.maximum(m - last.beta, 0)
        inside = (radius / (radius + excess)).min() if np.count_nonzero(radius) else 0
        return max(offset - last.conjugate(m), inside * offset)

    def excess(self, M: Floats) -> Floats:
        """Return how far each column of M is outside ∂R(0). If it is inside, this is negative."""
        excess: Any = 0
        for part, m in zip(self.parts, self._shares(M), strict=True):
            excess = np.minimum(excess, 0) + m.max(axis=0) - part.beta
        return excess

    def stiffness(self, length: float) -> float:
        """Return R's gradient per unit of ‖W‖, for a typical feature and a W of this length."""
        each = (part.beta / length + 2 * (part.gamma + part.alpha) for part in self.parts)
        return float(statistics.median(np.ravel(sum(each)).tolist()))

    def rescaled(self, scale: Floats) -> "Regulariser":
        """Return an R that `selects_features` as a function of W / scale, a scale for each."""
        parts = [
            Part(p.magnitudes, beta=p.beta * scale, gamma=p.gamma * scale**2) for p in self.parts
        ]
        return Regulariser(parts)

    def _shares(self, M: Floats) -> list[Floats]:
        """Return each part's magnitudes of what the parts before it leave of M."""
        left = [M]
        for part in self.parts[:-1]:
            left.append(part.shrunk(left[-1], 1))
        return [part.magnitudes.roughly(A) for part, A in zip(self.parts, left, strict=True)]
