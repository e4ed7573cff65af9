"""A kernel as a feature map, so that the problems and the routes stay linear.

Let the training rows' kernel matrix be K = V Λ Vᵀ. Then x ↦ k(x, X) V Λ^(-1/2) gives those rows
features whose inner products are K. Under a penalty that no rotation of the features changes, the
optimal weights lie in the span of the training rows, so the map loses nothing.
"""

import numbers
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel

from reference.errors import InputError, TooLargeError
from reference.problems import checks
from reference.problems.checks import Floats, Matrix
from reference.solutions.expansion import BATCH_ENTRIES, dense

MAX_ROWS = 5000  # The kernel matrix and the features then take 200 MB each.
# The asymmetry or negative eigenvalue, beside the largest, that is put down to rounding. A matrix
# that was computed in single precision needs this much.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class KernelMap:
    """The map x ↦ k(x, X) @ projection.

    Attributes
    ----------
    X : array or sparse matrix of shape (n, d), or None
        The training rows. None if the kernel is precomputed.
    projection : array of shape (n, r)
        V Λ^(-1/2), over the r eigenvalues that stand clear of rounding, the largest first.
    """

    kernel: str
    gamma: float
    degree: int
    coef0: float
    X: Matrix | None = field(repr=False)
    projection: Floats = field(repr=False)

    @property
    def n_inputs(self) -> int:
        """The number of columns that `transform` takes."""
        return len(self.projection) if self.X is None else self.X.shape[1]

    def matrix(self, X: Matrix) -> Floats:
        """Return k(x, x_i) for each row x of X and each training row x_i."""
        with np.errstate(over="ignore", invalid="ignore"):
            K = KERNELS[self.kernel](self, X)
        if not np.isfinite(K).all():
            raise InputError(f"the {self.kernel} kernel overflows on X; scale the features")
        return K

    def transform(self, X: Matrix) -> Floats:
        """Return the features of the rows of X, as (len(X), r)."""
        step = max(1, BATCH_ENTRIES // len(self.projection))
        starts = range(0, X.shape[0], step)
        return np.vstack([self.matrix(X[i : i + step]) @ self.projection for i in starts])


def _rbf(k: KernelMap, X: Matrix) -> Floats:
    """Return exp(-γ‖x - x_i‖²)."""
    rows: Matrix = k.X
    if sp.issparse(rows):
        return rbf_kernel(X, rows, gamma=k.gamma)
    mean = rows.mean(axis=0)  # The distances come from inner products, which a large mean swamps.
    return rbf_kernel(dense(X) - mean, rows - mean, gamma=k.gamma)


def _polynomial(k: KernelMap, X: Matrix) -> Floats:
    """Return (γ⟨x, x_i⟩ + coef0)^degree."""
    rows: Matrix = k.X
    return (k.gamma * dense(X @ rows.T) + k.coef0) ** k.degree


KERNELS = {
    "rbf": _rbf,
    "poly": _polynomial,
    "polynomial": _polynomial,
    "precomputed": lambda k, X: dense(X),
}


def fit_map(X: Matrix, kernel: str, gamma: Any, degree: Any, coef0: Any) -> KernelMap:
    """Factor the kernel matrix of the training rows X, or X itself if it is precomputed."""
    n, d = X.shape
    if n > MAX_ROWS:
        raise TooLargeError(
            f"X has {n:,} rows, above the limit of {MAX_ROWS:,} for a kernel; use fewer, or "
            "kernel='linear' after sklearn.kernel_approximation.Nystroem"
        )
    if kernel == "precomputed" and n != d:
        raise InputError(
            f"X has shape {X.shape}, but kernel='precomputed' needs the square matrix of the "
            "kernel between the training rows"
        )
    if isinstance(degree, bool) or not isinstance(degree, numbers.Integral) or degree < 1:
        raise InputError(f"degree is {degree!r}; give a whole number of 1 or more")
    unfactored = KernelMap(
        kernel,
        1 / d if gamma is None else checks.number(gamma, "gamma"),
        int(degree),
        checks.number(coef0, "coef0", zero=True),
        None if kernel == "precomputed" else checks.features(X),
        np.empty((n, 0)),
    )
    return replace(unfactored, projection=_projection(unfactored.matrix(X)))


def _projection(K: Floats) -> Floats:
    if np.abs(K - K.T).max() > ROUNDING * np.abs(K).max():
        raise InputError(
            "the kernel matrix is not symmetric, so it is not positive semi-definite; give "
            "k(x_i, x_j), with the training rows in one order on both sides"
        )
    spectrum, V = scipy.linalg.eigh((K + K.T) / 2, overwrite_a=True, driver="evd")
    least, largest = spectrum[0], spectrum[-1]
    if least < -ROUNDING * largest:
        raise InputError(
            f"the kernel matrix is not positive semi-definite: its eigenvalues run from "
            f"{least:.3g} to {largest:.3g}; give inner products, not distances or other scores"
        )
    # Rounding that made one eigenvalue negative can have made others positive by as much.
    kept = np.flatnonzero(spectrum > max(len(K) * np.finfo(float).eps * largest, -least))[::-1]
    return V[:, kept] / np.sqrt(spectrum[kept]) if len(kept) else np.zeros((len(K), 1))
