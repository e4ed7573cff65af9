"""The subgradients of a norm at W.

Each is `direction` plus any matrix of dual norm at most 1 in the space where the norm has a kink.
`kinked` projects a stack of matrices on that space, and `excess` gives what a matrix there has
beyond a level of the dual norm.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from reference.problems.checks import Floats

# Parts of W below this share of the largest count as 0. That only drops some conditions.
SMALL = 1e-3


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
    """The sum of the 2-norms along an axis, or of the absolute values if the axis is ()."""

    def __init__(self, W: Floats, axis: int | tuple[()]) -> None:
        self.axis = axis
        norms = self._norms(W)
        self.zero, self.value = norms <= SMALL * norms.max(), float(norms.sum())
        self.direction = W / np.where(self.zero, np.inf, norms)

    def kinked(self, A: Floats) -> Floats:
        return A * self.zero

    def excess(self, A: Floats, level: float) -> Floats:
        norms = self._norms(A)
        return A * (norms - level).clip(0) / np.where(norms, norms, 1)

    def _norms(self, A: Floats) -> Floats:
        return np.sqrt(np.square(A).sum(axis=self.axis, keepdims=True))


class Confined:
    """The trace norm, for a W that may not move in the space that `kinked` projects on."""

    def __init__(self, norm: TraceNorm, kinked: Callable[[Floats], Floats]) -> None:
        self.value, self.direction, self._kinked = norm.value, norm.direction, kinked

    def kinked(self, A: Floats) -> Floats:
        return self._kinked(A)

    def excess(self, A: Floats, level: float) -> Floats:
        return np.zeros(A.shape)
