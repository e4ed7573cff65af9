"""The weights of a penalty, and the subgradients of its norm at W.

Each subgradient is `direction` plus any matrix of dual norm at most 1 in the space where the norm
has a kink. `kinked` projects a stack of matrices on that space, and `excess` gives what a matrix
there has beyond a level of the dual norm.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from reference.problems.checks import Floats

# Parts of W below this share of the largest count as 0. That only drops some conditions.
SMALL = 1e-3


class Penalty(NamedTuple):
    """The weights of a `MultiTaskProblem`, with 0 for a term that it lacks."""

    trace_squared: float = 0.0
    trace: float = 0.0
    l21: float = 0.0
    l1: float = 0.0
    ridge: float = 0.0
    shared: float = 0.0

    @property
    def norms(self) -> "Penalty":
        """The terms that have a kink."""
        return self._replace(ridge=0.0, shared=0.0)

    @property
    def is_spectral(self) -> bool:
        return bool(self.trace_squared or self.trace)

    @property
    def is_sparse(self) -> bool:
        return bool(self.l21 or self.l1)


def lengths(A: Floats, axis: int | tuple[()] | None) -> Floats:
    """Return the 2-norms along an axis, which is kept."""
    return np.sqrt(np.square(A).sum(axis=axis, keepdims=True))


class Norm(Protocol):
    value: float
    direction: Floats

    def kinked(self, A: Floats) -> Floats: ...

    def excess(self, A: Floats, level: float) -> Floats: ...


class TraceNorm:
    """The sum of the singular values."""

    def __init__(self, W: Floats, small: float = SMALL) -> None:
        U, sigma, Vt = np.linalg.svd(W, full_matrices=False)
        kept = sigma > small * sigma[0]
        self.U, self.sigma, self.Vt = U[:, kept], sigma[kept], Vt[kept]
        self.value, self.direction = float(sigma.sum()), self.U @ self.Vt

    def kinked(self, A: Floats) -> Floats:
        return self.off_rows(self.off_columns(A))

    def excess(self, A: Floats, level: float) -> Floats:
        U, sigma, Vt = np.linalg.svd(A, full_matrices=False)
        return U * (sigma - level).clip(0) @ Vt

    def off_columns(self, A: Floats) -> Floats:
        """Remove what lies in the span of W's columns."""
        return A - self.U @ (self.U.T @ A)

    def off_rows(self, A: Floats) -> Floats:
        """Remove what lies in the span of W's rows."""
        return A - (A @ self.Vt.T) @ self.Vt


class GroupNorm:
    """The sum of the 2-norms along an axis, or of the absolute values if the axis is ().

    With `units` for the features' lengths, a small weight on a large feature is not taken for 0.
    """

    def __init__(self, W: Floats, axis: int | tuple[()], units: Any = 1.0) -> None:
        self.axis = axis
        norms, effects = lengths(W, axis), lengths(W * units, axis)
        self.zero = (norms <= SMALL * norms.max()) & (effects <= SMALL * effects.max())
        self.value, self.direction = float(norms.sum()), W / np.where(self.zero, np.inf, norms)

    def kinked(self, A: Floats) -> Floats:
        return A * self.zero

    def excess(self, A: Floats, level: float) -> Floats:
        norms = lengths(A, self.axis)
        return A * (norms - level).clip(0) / np.where(norms, norms, 1)


class SparseNorm:
    """The mean of the ℓ2,1 and ℓ1 norms, in which the second has this share."""

    def __init__(self, W: Floats, share: float, units: Any) -> None:
        self.share, self.rows, self.entries = share, GroupNorm(W, 1, units), GroupNorm(W, (), units)
        self.value = (1 - share) * self.rows.value + share * self.entries.value
        self.direction = (1 - share) * self.rows.direction + share * self.entries.direction
        self.zero = self.rows.zero | (self.entries.zero & (share > 0))
        self.direction[self.rows.zero[:, 0]] = 0

    def kinked(self, A: Floats) -> Floats:
        return A * self.zero

    def excess(self, A: Floats, level: float) -> Floats:
        A = self.entries.excess(A, self.share * level)
        return np.where(self.rows.zero, self.rows.excess(A, (1 - self.share) * level), A)


class Confined:
    """The trace norm, for a W that may not move in the space that `kinked` projects on."""

    def __init__(self, norm: TraceNorm, kinked: Callable[[Floats], Floats]) -> None:
        self.value, self.direction, self._kinked = norm.value, norm.direction, kinked

    def kinked(self, A: Floats) -> Floats:
        return self._kinked(A)

    def excess(self, A: Floats, level: float) -> Floats:
        return np.zeros(A.shape)
