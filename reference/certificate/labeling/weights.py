"""The W that MML's multipliers stand for: its norm, and its image of each sample.

W is formed a few rows at a time, in orthonormal coordinates, and never stored. Its norm is then a
sum of squares, and the scores belong to that same W. The double sum of eq. (5) as printed would
lose twice as many digits when its terms cancel, as they do on large features.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling import formulas
from reference.certificate.labeling.multipliers import counts
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Matrix
from reference.solutions.multipliers import Multipliers

BLOCK = 128  # Rows of W formed at once: few enough for the work to stay in the processor's cache.
SMALL = 2**16  # Up to this many non-zeros, SciPy's product is done before Numba has loaded.


@dataclass(frozen=True, eq=False)
class Images:
    """‖W‖², and Wx_i for each sample.

    ⟨Wx_i, φ(A)⟩ is empty[i] if A = ∅, and else Σ_{l∈A} (R @ labels[i])[|A|, l].
    The shapes are (m,) for `empty`, (m, k, L) for `labels` and (L + 1, k) for R.
    """

    norm_squared: float
    empty: Floats
    labels: Floats
    R: Floats


def images(alpha: Multipliers, problem: LabelingProblem) -> Images:
    """Apply W = Σ α_i^ω (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖ to each sample.

    The multipliers must be in order of their rows, as `effective` leaves them.
    """
    m, L = problem.Y.shape
    R, A = _coefficients(alpha, problem)
    X = _by_used_column(problem.X) if sp.issparse(problem.X) else problem.X
    norm_squared = 0.0
    live = np.flatnonzero(A.any(axis=0))
    for start in range(0, len(live), BLOCK):
        columns = live[start : start + BLOCK]
        # In place: each column of A gives one row of W, and then that coordinate of the images.
        A[:, columns], squares = _through(X, A.take(columns, axis=1))
        norm_squared += squares
    return Images(norm_squared, A[:, 0], A[:, 1:].reshape(m, R.shape[1], L), R)


def _coefficients(alpha: Multipliers, problem: LabelingProblem) -> tuple[Floats, Floats]:
    """Return R and A with W = AᵀX. Column 0 of A is the coordinate of ∅."""
    Y, (m, L) = problem.Y, problem.Y.shape
    shared, s, t = counts(alpha, Y)
    c = alpha.values / np.sqrt(formulas.distance_squared(shared, s, t, problem.similarity))
    moved, first = np.unique(alpha.rows, return_index=True)
    on_truth = np.add.reduceat(c, first)  # Sums pairwise, so long rows keep their digits.

    # Row i of A is Σ weight · φ(set) over its truth and its rivals.
    rows, weights = np.concatenate([moved, alpha.rows]), np.concatenate([on_truth, -c])
    sets = np.concatenate([Y[moved], alpha.rivals])
    sizes = np.concatenate([Y[moved].sum(axis=1), s])
    used = np.flatnonzero(np.bincount(sizes)[1:]) + 1

    member, label = np.divmod(np.flatnonzero(sets), L)
    cell = (rows * len(used) + np.searchsorted(used, sizes))[member] * L + label
    by_size = np.bincount(cell, weights[member], minlength=m * len(used) * L)
    R = formulas.size_factor(used, L, problem.similarity)
    A = np.empty((m, 1 + R.shape[1] * L))
    A[:, 0] = np.bincount(rows, weights * (sizes == 0), minlength=m)
    np.matmul(R[used].T, by_size.reshape(m, len(used), L), out=A[:, 1:].reshape(m, R.shape[1], L))
    return R, A


def _by_used_column(X: Matrix) -> Matrix:
    """Return CSR X as CSC, with no more columns than it has entries."""
    if X.shape[1] > X.nnz:
        used, indices = np.unique(X.indices, return_inverse=True)
        X = sp.csr_array((X.data, indices, X.indptr), (X.shape[0], len(used)))
    return X.tocsc()


def _through(X: Matrix, A: Floats) -> tuple[Floats, float]:
    """Return XWᵀ and ‖W‖² for W = AᵀX."""
    if sp.issparse(X) and X.nnz > SMALL:
        from reference.certificate.labeling import sparse_product  # This loads Numba.

        product, squares = np.zeros_like(A), np.zeros(A.shape[1])
        indptr, rows = X.indptr.astype(np.intp), X.indices.astype(np.intp)
        sparse_product.through(indptr, rows, X.data, A, product, squares)
        return product, float(squares.sum())
    Wt = X.T @ A
    return X @ Wt, float(np.square(Wt).sum())
