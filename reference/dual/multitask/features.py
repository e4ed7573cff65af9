"""Fewer features with the same inner products.

A penalty on singular values is unchanged by a rotation of the features, and an optimal W lies in
the row space of X. So X can be replaced by XB, for orthonormal columns B that span that space.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from reference.dual import floats
from reference.problems.checks import Floats, Ints, Matrix

# The QR factorisation of an n x d matrix takes about n²d operations. This many take under a second.
MAX_QR_WORK = 10**9
# Above this share of non-zeros, dense products are the faster.
DENSE_SHARE = 0.2
# A matrix with no more entries than this is cheap to hold densely.
FEW_ENTRIES = 10**5
# Large columns may be nearly parallel, as timestamps are. In XB, their difference is a column.
LARGE = 1e4


@dataclass(frozen=True)
class Features:
    """The factors of B. Each way to find one also returns XB."""

    factors: tuple[Matrix, ...]

    @classmethod
    def of(cls, X: Matrix) -> tuple[Matrix, "Features"]:
        factors = []
        if sparse.issparse(X):
            factors.append(_merge_private_features(X))
            X = X @ factors[-1]
            if is_best_dense([X]):
                X = X.toarray()
        n, d = X.shape
        if not sparse.issparse(X) and n * d * min(n, d) <= MAX_QR_WORK:
            is_large = max(X.max(initial=0), -X.min(initial=0)) > LARGE
            if n < d or is_large:
                factors.append(_row_space(X))
                X = floats.product(X, factors[-1]) if is_large else X @ factors[-1]
        return X, cls(tuple(factors))

    @classmethod
    def in_use(cls, X: Matrix, kept: Ints) -> tuple[Matrix, "Features"]:
        """Only drop the empty columns of a sparse X that are not `kept`, as any penalty allows."""
        if not (sparse.issparse(X) and X.nnz):
            return X, cls(())
        used = np.flatnonzero(np.bincount(np.r_[X.indices, kept]))  # `union1d` is far slower.
        return X[:, used], cls((sparse.eye_array(X.shape[1], format="csc")[:, used],))

    def reduce(self, W: Floats) -> Floats:
        """Return (BᵀW)ᵀ for a W with a row for each original feature."""
        for factor in self.factors:
            W = factor.T @ W
        return np.ascontiguousarray(W.T)

    def restore(self, W: Floats) -> Floats:
        """Return BWᵀ, with a row for each original feature."""
        W = W.T
        for factor in reversed(self.factors):
            W = factor @ W
        return W


def is_best_dense(tables: list[Matrix]) -> bool:
    """Return whether these sparse matrices are small, or full enough, to be held densely."""
    entries = sum(X.shape[0] * X.shape[1] for X in tables)
    return entries <= max(FEW_ENTRIES, sum(X.nnz for X in tables) / DENSE_SHARE)


def _row_space(X: Floats) -> Floats:
    """Return a B that spans the rows of X.

    With the largest features first, and pivoting, each feature is rounded only in its own units
    (Cox and Higham, "Stability of Householder QR factorization for weighted least squares
    problems", 1998).
    """
    order = np.argsort(-abs(X).max(axis=0))
    return linalg.qr(X.T[order], mode="economic", pivoting=True)[0][np.argsort(order)]


def _merge_private_features(X: Matrix) -> Matrix:
    """Return a B that drops unused features, and makes one of all that a single row alone has.

    Most features of text are of these kinds. The rest go commonest first, which suits the cache.
    """
    entries = X.tocoo()
    stored = entries.data != 0
    rows, columns, values = entries.row[stored], entries.col[stored], entries.data[stored]
    counts = np.bincount(columns, minlength=X.shape[1])
    common = np.flatnonzero(counts > 1)
    common = common[np.argsort(-counts[common], kind="stable")]
    private = counts[columns] == 1
    owners, first, owner = np.unique(rows[private], return_index=True, return_inverse=True)
    lengths = np.hypot.reduceat(abs(values[private]), first)
    data = np.concatenate([np.ones(len(common)), values[private] / lengths[owner]])
    old = np.concatenate([common, columns[private]]).astype(columns.dtype)
    new = np.concatenate([np.arange(len(common)), len(common) + owner]).astype(columns.dtype)
    width = max(len(common) + len(owners), 1)
    return sparse.csr_array((data, (old, new)), shape=(X.shape[1], width))
