"""The norms, and R as a list of terms.

A norm is a function of one kind of `Magnitudes` σ of W, so its formulas need only a vector.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reference.dual.multitask.hessians import Derivatives
from reference.dual.multitask.magnitudes import Entries, Lengths, Magnitudes, SingularValues
from reference.dual.multitask.terms import Box, Envelope, Graph, Ridge, Term
from reference.problems import MultiTaskProblem, terms
from reference.problems.checks import Floats


@dataclass(frozen=True)
class Norm(Term):
    """f(σ) = α (Σσ)² + β Σσ + γ Σσ²: all the penalties that one decomposition of W serves."""

    magnitudes: type[Magnitudes]
    alpha: Any = 0
    beta: Any = 0
    gamma: Any = 0
    name: str = ""

    @property
    def by_feature(self) -> bool:
        return self.magnitudes is not SingularValues and not self.alpha

    def value(self, sigma: Floats) -> float:
        """Return f(σ)."""
        return self.alpha * sigma.sum() ** 2 + ((self.beta + self.gamma * sigma) * sigma).sum()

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
        excess = m.max() - self.beta
        if excess <= 0:
            return 0
        if not self.gamma:
            return excess**2 / (4 * self.alpha) if self.alpha else np.inf
        v = self.shrink(m, 0)
        return (m * v).sum() - self.value(v)

    def dual_value(self, offset: float, m: Floats) -> float:
        """Return a lower bound from a G with -L*(G) = `offset`, if Aᵀ(G) has the magnitudes m.

        G may also be scaled down until f* is 0. As -L* is concave, and 0 at 0, that scales
        `offset` down by no more.
        """
        value = offset - self.conjugate(m)
        if m.max() > self.beta > 0:
            return max(value, self.beta / m.max() * offset)
        return value

    def at(self, W: Floats) -> float:
        return self.value(self.magnitudes.of(W))

    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        """If Y has the magnitudes s and V has v, the gradient has g = ρ(s - v)."""
        parts = self.magnitudes(Y)
        v = self.shrink(rho * parts.sigma, rho)
        # Where v > 0, ρ(s - v) would cancel; it equals the derivative of f there.
        derivative = 2 * self.alpha * v.sum() + self.beta + 2 * self.gamma * v
        g = np.minimum(derivative, rho * parts.sigma)
        # Where v moves with s, f's curvature is in series with ρ. Elsewhere there is ρ alone.
        moves, total = v > 0, rho + 2 * self.gamma
        h = np.where(moves, 2 * self.gamma * (rho / total), rho)
        gain = 2 * self.alpha * rho * (rho / total) / (total + 2 * self.alpha * moves.sum())
        hessian = parts.hessian(Derivatives(g, h, np.sqrt(gain) * moves, rho))
        value = self.value(v) + np.vdot(g, g / rho) / 2
        return Envelope(value, parts.compose(g), hessian, lambda: parts.compose(v))

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        return self.dual_value(offset, self.magnitudes.of(multiplier))

    def stiffness(self, level: float) -> float:
        return self.beta / level * self.beta + 2 * (self.alpha + self.gamma)

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        return self.magnitudes.mapped(Y, lambda sigma: self.shrink(rho * sigma, rho))

    def settled(self, W: Floats, V: Floats) -> Floats:
        return V if self.magnitudes is SingularValues else np.where(V, W, 0)

    def at_zero(self, M: Floats) -> Floats:
        return self.magnitudes.mapped(-M, lambda m: np.minimum(m, self.beta))


# R's terms come in this order, in which each keeps the zeros of those before it.
PENALTIES: dict[str, Any] = {
    "trace": lambda weight: Norm(SingularValues, beta=weight),
    "trace_squared": lambda weight: Norm(SingularValues, alpha=weight),
    "l21": lambda weight: Norm(Lengths, beta=weight),
    "l21_squared": lambda weight: Norm(Lengths, alpha=weight),
    "l1": lambda weight: Norm(Entries, beta=weight),
    "ridge": Ridge,
    "graph": Graph,
}


def norms(weights: Mapping[str, Any]) -> list[Term]:
    """Return a term for each kind of magnitudes that these penalties read, or else a `Ridge`.

    Every kind gives the ridge the same value, so it joins the first.
    """
    found: dict[type[Magnitudes], Norm] = {}
    gamma: float = 0
    for name in filter(weights.get, PENALTIES):
        term = PENALTIES[name](weights[name])
        if isinstance(term, Ridge):
            gamma = term.gamma
            continue
        kin = found.get(term.magnitudes, Norm(term.magnitudes, name=name))
        found[kin.magnitudes] = replace(
            kin, alpha=kin.alpha + term.alpha, beta=kin.beta + term.beta
        )
    if not found:
        return [Ridge(gamma)]
    first, *others = found.values()
    return [replace(first, gamma=gamma), *others]


def norms_of(problem: MultiTaskProblem) -> list[Term]:
    """Return the `norms` of all a problem's penalties but the graph."""
    weights = problem.penalties.items()
    return norms({name: w for name, w in weights if not terms.PENALTIES[name].of_edges})


def structure(problem: MultiTaskProblem, width: int, reduce: Callable[[Any], Floats]) -> list[Term]:
    """Return the graph and the bounds. `reduce` lays a matrix out as the solver has W."""
    found: list[Term] = []
    for name in problem.penalties:
        if terms.PENALTIES[name].of_edges and len(problem.links.weights):
            found.append(PENALTIES[name].of(problem, name, width))
    return [*found, Box(*map(reduce, problem.box))] if problem.bounds else found


def only_reads(penalties: Sequence[Term], *kinds: type[Magnitudes]) -> bool:
    """Return whether each norm among these terms reads one of these kinds of magnitudes."""
    return all(term.magnitudes in kinds for term in penalties if isinstance(term, Norm))
