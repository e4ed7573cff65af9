"""What the methods ask of a term of R, and the two that are no norms: bounds and a graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from reference.dual.multitask.magnitudes import identity
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix

# A graph's Newton system is factorised as a band if that takes no more operations.
MAX_BAND_WORK = 10**9
BAND_JITTER = 1e-13  # This share of its diagonal is added, to outweigh rounding.
# In ADMM, ρ aims at this many times ‖Λ‖ / ‖V‖, and is left alone while within this factor of that.
BALANCE = 2.5
# The ρ of a bound moves by the factor STEP, and stays within the factor RANGE of its first value.
STEP, RANGE = 100, 1e6


class Smooth(NamedTuple):
    """A smooth version of a term at one W, with its derivatives."""

    value: float
    gradient: Floats
    curvature: Callable[[Floats], Floats]
    diagonal: Floats
    root: Callable[[], Floats]  # As `Barrier.root`.

    @classmethod
    def by_entry(cls, value: float, gradient: Floats, h: Floats) -> Self:
        """Return one whose Hessian is diag(h)."""
        return cls(
            value, gradient, lambda E: h * E, h, lambda: (h**0.5 * identity(h))[h.ravel() > 0]
        )

    def row_blocks(self, pooled: Callable[[Floats], Floats]) -> Floats:
        return pooled(self.diagonal)[:, :, None] * np.eye(self.diagonal.shape[1])


class Term(ABC):
    """A convex function of the tasks' own weights or, if `with_shared`, of those plus v."""

    name: str  # Of its multiplier, in a solution's `parts`.
    with_shared: ClassVar[bool] = False
    by_feature: ClassVar[bool] = False  # It is a sum over the features.
    relaxation: ClassVar[float] = 1.8  # Of its steps in ADMM.

    @abstractmethod
    def at(self, W: Floats) -> float:
        """Return the value at a W that is within the bounds."""

    @abstractmethod
    def first_rho(self, length: float, curvature: Floats) -> Any:
        """Return a stiffness, from a typical ‖W‖ and the loss's typical curvature by feature."""

    @abstractmethod
    def envelope(self, Y: Floats, rho: Any) -> Any:
        """Return min_V term(V) + ρ‖V - Y‖²/2, as a `Smooth` or an `Envelope`."""

    @abstractmethod
    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        """Return `offset` less the conjugate at a multiplier, which is near a subgradient at W."""

    def barrier(self, W: Floats, mu: float) -> Any:
        """Return the term with its kinks rounded off. This default suits one that has none."""
        return self.envelope(W, np.inf)

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        """Return the V that attains the envelope. This default suits an infinite ρ."""
        return Y

    @property
    def is_quadratic(self) -> bool:
        return False

    def gradient(self, W: Floats) -> Floats:
        """Return the gradient of a term that `is_quadratic`."""
        raise NotImplementedError(f"{self.name} has no gradient")

    def adapted(self, rho: Any, first: Any, multiplier: Floats, V: Floats, batch: int) -> Any:
        """Return ρ for ADMM's next batch of passes."""
        length = np.linalg.norm(V)
        aim = BALANCE * np.linalg.norm(multiplier) / length if length else BALANCE**2 * rho
        is_off = aim > 0 and not aim / BALANCE < rho < aim * BALANCE
        return aim if is_off and batch % 2 == 0 else rho

    def restricted(self, columns: Ints, scale: Floats) -> "Term":
        """Return a term that is `by_feature` as a function of W[:, columns] / scale."""
        raise NotImplementedError(f"{self.name} is no sum over features")

    def at_zero(self, M: Floats) -> Floats:
        """Return a subgradient at 0, which cancels what it can of M."""
        return np.zeros(M.shape)


@dataclass(frozen=True, eq=False)
class Box(Term):
    """0 within the bounds, and infinite outside them."""

    lower: Floats
    upper: Floats
    name = "bounds"
    with_shared = by_feature = True
    relaxation = 1

    def at(self, W: Floats) -> float:
        return 0.0

    def first_rho(self, length: float, curvature: Floats) -> Any:
        return curvature

    def envelope(self, Y: Floats, rho: Any) -> Smooth:
        outside = Y - self.shrunk(Y, rho)
        h = rho * (outside != 0)
        return Smooth.by_entry(np.vdot(h * outside, outside) / 2, h * outside, h)

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        return offset - np.vdot(multiplier, self.snapped(W, multiplier))

    def barrier(self, W: Floats, mu: float) -> Smooth:
        """Return -μ Σ ln(slack). In place of W it takes the `slacks`, which keep more digits."""
        logarithms = np.log(W[np.isfinite(W)]).sum() if (W > 0).all() else -np.inf
        below, above = 1 / np.where(W > 0, W, np.inf)
        return Smooth.by_entry(-mu * logarithms, mu * (above - below), mu * (below**2 + above**2))

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        return np.minimum(np.maximum(Y, self.lower), self.upper)

    def adapted(self, rho: Any, first: Any, multiplier: Floats, V: Floats, batch: int) -> Any:
        """Stiffen the entries on a bound and loosen the rest, towards an active-set method."""
        return np.clip(rho * np.where(multiplier, STEP, 1 / STEP), first / RANGE, first * RANGE)

    def restricted(self, columns: Ints, scale: Floats) -> "Box":
        return Box(self.lower[:, columns] / scale, self.upper[:, columns] / scale)

    def at_zero(self, M: Floats) -> Floats:
        return -M * np.where(M > 0, self.lower == 0, self.upper == 0)

    def slacks(self, W: Floats) -> Floats:
        """Return the distances from the lower bounds and from the upper ones, as a stack."""
        return np.array([W - self.lower, self.upper - W])

    def snapped(self, W: Floats, multiplier: Floats | float) -> Floats:
        """Return W within the bounds, and on each that the multiplier presses against."""
        side = np.where(multiplier > 0, self.upper, self.lower)
        return np.where((multiplier != 0) & np.isfinite(side), side, self.shrunk(W, 1))


@dataclass(frozen=True, eq=False)
class Graph(Term):
    """Σ_j weight_j ‖D W[:, j]‖², where D has a row for each edge and class.

    It is smooth, and so is its own envelope, under an infinite ρ.
    """

    D: Matrix
    weight: Floats
    name: str
    by_feature = is_quadratic = True

    @classmethod
    def of(cls, problem: MultiTaskProblem, name: str, width: int, d: int) -> Self:
        """Return the penalty of this name, on `width` rows of W for each task and d features."""
        (first, second, weights), T = problem.links, problem.n_tasks
        ends = np.column_stack([first, second])[:, None] * width + np.arange(width)[:, None]
        values = np.outer(np.sqrt(weights).repeat(width), [1, -1])
        starts = np.arange(0, values.size + 1, 2)
        D = sparse.csr_array((values.ravel(), ends.ravel(), starts), (len(values), T * width))
        return cls(D, np.full(d, problem.penalties[name]), name)

    def at(self, W: Floats) -> float:
        return ((self.D @ W) ** 2).sum(axis=0) @ self.weight

    def first_rho(self, length: float, curvature: Floats) -> Any:
        return np.inf

    def envelope(self, Y: Floats, rho: Any) -> Smooth:
        diagonal = np.outer(self.laplacian.diagonal(), 2 * self.weight)
        return Smooth(self.at(Y), self.gradient(Y), self.gradient, diagonal, self._root)

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        return offset - np.vdot(multiplier, W) + self.at(W)

    def restricted(self, columns: Ints, scale: Floats) -> "Graph":
        return replace(self, weight=self.weight[columns] * scale**2)

    def gradient(self, W: Floats) -> Floats:
        """Return the gradient, from differences, which stay accurate when tasks nearly agree."""
        return 2 * self.weight * (self._Dt @ (self.D @ W))

    @cached_property
    def laplacian(self) -> Matrix:
        return sparse.csr_array(self._Dt @ self.D)

    @property
    def is_narrow(self) -> bool:
        """Whether `inverses` is cheap. It is on long thin graphs, where the diagonal does worst."""
        width = 1 + int(np.max(np.subtract(*self._band.coords), initial=0))
        return self.D.shape[1] * width**2 * len(self.weight) ** 3 <= MAX_BAND_WORK

    def inverses(self, H: Floats) -> Callable[[Floats], Floats]:
        """Invert the Hessian plus a block H_r for each row of W, whose intercept comes last."""
        (rows, d, _), order, (p, q) = H.shape, self._order, self._band.coords
        band = np.zeros((rows, d, max(p - q, default=0) * d + d))
        i, j = np.tril_indices(d)
        band[:, j, i - j] = H[:, i, j][order]
        band[q, : len(self.weight), (p - q) * d] += np.outer(self._band.data, 2 * self.weight)
        band[:, :, 0] *= 1 + BAND_JITTER
        factor = linalg.cholesky_banded(band.reshape(rows * d, -1).T, True, True, False), True

        def apply(E: Floats) -> Floats:
            solved = linalg.cho_solve_banded(factor, E[order].reshape(rows * d, -1), True, False)
            return solved.reshape(E.shape)[np.argsort(order)]

        return apply

    def _root(self) -> Floats:
        R, S = np.linalg.qr(self.D.toarray(), "r"), np.diag(np.sqrt(2 * self.weight))
        return np.kron(R, S).reshape(-1, self.D.shape[1], len(S))

    @cached_property
    def _Dt(self) -> Matrix:
        return sparse.csr_array(self.D.T)

    @cached_property
    def _order(self) -> Ints:
        return reverse_cuthill_mckee(self.laplacian, symmetric_mode=True)

    @cached_property
    def _band(self) -> Any:
        return sparse.tril(self.laplacian[self._order][:, self._order], format="coo")
