"""What the methods ask of a term of R, and the terms that are no norms: ridge, graph and bounds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from reference.dual.multitask.hessians import ByFeature, Hessian
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats, Ints, Matrix


class Envelope(NamedTuple):
    """min_V term(V) + ρ‖V - Y‖²/2 at one Y, with its derivatives and that V."""

    value: float
    gradient: Floats
    hessian: Hessian
    minimiser: Callable[[], Floats]


class Term(ABC):
    """A convex function of the tasks' own weights or, if `with_shared`, of those plus v.

    Each has a multiplier, and at the optimum those sum to -Aᵀ(G). If it is a sum `by_feature`, its
    stiffness ρ may differ by feature. A quadratic is its own envelope, under an infinite ρ.
    """

    name: str  # Of its multiplier, in a solution's `parts`.
    with_shared: ClassVar[bool] = False
    is_quadratic: ClassVar[bool] = False

    @property
    def by_feature(self) -> bool:
        return True

    @abstractmethod
    def at(self, W: Floats) -> float:
        """Return the value at a W that is within the bounds."""

    @abstractmethod
    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        """Return the Moreau envelope at Y."""

    @abstractmethod
    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        """Return `offset` less the conjugate at a multiplier, which is near a subgradient at W."""

    def stiffness(self, level: float) -> float:
        """Return a typical gradient per unit of ‖W‖, where the term's value is at most `level`."""
        return 0.0

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        """Return the envelope's minimiser, which is the proximal step."""
        return Y

    def settled(self, W: Floats, V: Floats) -> Floats:
        """Return W with the zeros, the rank or the bounds of a minimiser V that is near it."""
        return W

    def at_zero(self, M: Floats) -> Floats:
        """Return a subgradient at 0, which cancels what it can of M."""
        return np.zeros(M.shape)

    def restricted(self, columns: Ints) -> "Term":
        """Return a term that is `by_feature` as a function of W[:, columns]."""
        return self


@dataclass(frozen=True)
class Ridge(Term):
    """γ‖W‖². Where there is no penalty, γ is 0."""

    gamma: float
    name = "ridge"
    is_quadratic = True

    def at(self, W: Floats) -> float:
        return self.gamma * np.vdot(W, W)

    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        hessian = ByFeature(np.broadcast_to(2.0 * self.gamma, Y.shape))
        return Envelope(self.at(Y), 2 * self.gamma * Y, hessian, lambda: Y)

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        return offset - np.vdot(multiplier, multiplier) / (4 * self.gamma)

    def stiffness(self, level: float) -> float:
        return 2 * self.gamma

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        return Y / (1 + 2 * self.gamma / rho)


@dataclass(frozen=True, eq=False)
class Graph(Term, Hessian):
    """‖DW‖²/2, where D has a row for each edge and class. Its Hessian is the Laplacian DᵀD."""

    D: Matrix
    name: str
    is_quadratic = True

    @classmethod
    def of(cls, problem: MultiTaskProblem, name: str, width: int) -> Self:
        """Return the penalty of this name, on `width` rows of W for each task."""
        (first, second, weights), T = problem.links, problem.n_tasks
        ends = np.column_stack([first, second])[:, None] * width + np.arange(width)[:, None]
        values = np.outer(np.sqrt(2 * problem.penalties[name] * weights).repeat(width), [1, -1])
        starts = np.arange(0, values.size + 1, 2)
        D = sparse.csr_array((values.ravel(), ends.ravel(), starts), (len(values), T * width))
        return cls(D, name)

    @cached_property
    def laplacian(self) -> Matrix:
        return sparse.csr_array(self.D.T @ self.D)

    @cached_property
    def band(self) -> tuple[Ints, Ints, Ints, Floats]:
        """An order that narrows the Laplacian, and its lower rows, columns and entries in that."""
        order = reverse_cuthill_mckee(self.laplacian, symmetric_mode=True)
        lower = sparse.tril(self.laplacian[order][:, order], format="coo")
        return order, lower.row, lower.col, lower.data

    def at(self, W: Floats) -> float:
        return ((self.D @ W) ** 2).sum() / 2

    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        """The gradient comes from differences, which stay accurate when tasks nearly agree."""
        return Envelope(self.at(Y), self.D.T @ (self.D @ Y), self, lambda: Y)

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        """A multiplier that misses the gradient by r costs ⟨r, (DᵀD)⁺r⟩/2 more.

        That counts once W is moved onto a bound. DᵀD is at most twice its diagonal.
        """
        miss, diagonal = multiplier - self.D.T @ (self.D @ W), self.diagonal()
        extra = np.vdot(miss, miss / np.where(diagonal > 0, 4 * diagonal, np.inf))
        return offset - np.vdot(multiplier, W) + self.at(W) - extra

    def stiffness(self, level: float) -> float:
        return self.diagonal().mean()

    def times(self, E: Floats) -> Floats:
        return self.laplacian @ E if E.ndim == 2 else self.laplacian.toarray() @ E

    def diagonal(self) -> Floats:
        return self.laplacian.diagonal()[:, None]


@dataclass(frozen=True, eq=False)
class Box(Term):
    """0 within the bounds, and infinite outside them."""

    lower: Floats
    upper: Floats
    name = "bounds"
    with_shared = True

    def at(self, W: Floats) -> float:
        return 0.0

    def envelope(self, Y: Floats, rho: Any) -> Envelope:
        V = self.shrunk(Y, rho)
        gradient = rho * (Y - V)
        return Envelope(
            np.vdot(gradient, Y - V) / 2, gradient, ByFeature(rho * (Y != V)), lambda: V
        )

    def bound(self, offset: float, multiplier: Floats, W: Floats) -> float:
        side = np.where(multiplier > 0, self.upper, self.lower)
        return offset - np.vdot(multiplier, np.where(np.isfinite(side), side, W))

    def shrunk(self, Y: Floats, rho: Any) -> Floats:
        return np.minimum(np.maximum(Y, self.lower), self.upper)

    def settled(self, W: Floats, V: Floats) -> Floats:
        return np.where((self.lower == V) | (self.upper == V), V, self.shrunk(W, 1))

    def at_zero(self, M: Floats) -> Floats:
        return -M * np.where(M > 0, self.lower == 0, self.upper == 0)

    def restricted(self, columns: Ints) -> "Box":
        return Box(self.lower[:, columns], self.upper[:, columns])
