"""A scoring rule of the form Σ_i Σ_B c_iB (x·x_i) F(A, B), grouped by the size of B."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems import checks
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import decoding

BATCH_ENTRIES = 2**22  # Documents are scored in batches whose work arrays hold this many floats.
MAX_WEIGHTS = 2**24  # Floats that may be kept to spare every product of a document and a sample.


def dense(matrix: Matrix) -> Floats:
    """Return a matrix as an ndarray."""
    return matrix.toarray() if sp.issparse(matrix) else matrix


def group_by_size(sets: Bools) -> tuple[Ints, Matrix]:
    """Return the non-zero sizes among `sets` (k, L), and the sparse matrix that groups by them.

    Row B has a 1 in column 0 if B is empty, and else in column 1 + jL + l for each l in B,
    where |B| = sizes[j].
    """
    counts, L = sets.sum(axis=1), sets.shape[1]
    sizes = np.unique(counts[counts > 0])
    rows, labels = np.nonzero(sets)
    empty = np.flatnonzero(counts == 0)
    columns = 1 + np.searchsorted(sizes, counts)[rows] * L + labels
    index = np.concatenate([rows, empty]), np.concatenate([columns, np.zeros_like(empty)])
    return sizes, sp.csr_array((np.ones(len(index[0])), index), (len(sets), 1 + len(sizes) * L))


@dataclass(frozen=True, eq=False)
class Expansion:
    """The samples X (m, d), and their coefficients summed in the columns of `group_by_size`."""

    X: Matrix
    coefficients: Floats
    sizes: Ints
    n_labels: int
    similarity: str

    def scores(self, X: Any, label_sets: Any) -> Floats:
        """Return the score of each of `label_sets` (k, L) for each row of X, as (n, k)."""
        sets = checks.indicators(label_sets, "label_sets", self.n_labels)
        sizes, grouped = group_by_size(sets)
        parts = [np.empty((0, len(sets)))]
        for Z, empty in self.tables(X):
            parts.append(np.column_stack([empty, Z[:, sizes - 1].reshape(len(Z), -1)]) @ grouped.T)
        return np.concatenate(parts)

    def predict(self, X: Any) -> Ints:
        """Return the best label set for each row of X, as (n, L) of 0/1."""
        parts = [decoding.best_sets(Z, empty) for Z, empty in self.tables(X)]
        return np.concatenate([np.empty((0, self.n_labels), dtype=np.intp), *parts])

    def label_margins(self, X: Any) -> Floats:
        """Return `decoding.label_margins` for each row of X, as (n, L)."""
        parts = [decoding.label_margins(Z, empty) for Z, empty in self.tables(X)]
        return np.concatenate([np.empty((0, self.n_labels)), *parts])

    def label_weights(self) -> Floats:
        """Return, as (L, d), the weights by which each set of one label is scored."""
        by_size = self.coefficients[:, 1:].reshape(self.X.shape[0], len(self.sizes), self.n_labels)
        overlap = decoding.overlap_weight(np.ones(1), self.sizes.astype(float), self.similarity)
        return (self.X.T @ (overlap @ by_size)).T

    def tables(self, X: Any) -> Iterator[tuple[Floats, Floats]]:
        """Yield `decoding.score_tables` and the score of ∅, for one batch of rows at a time."""
        X = checks.features(X, n_features=self.X.shape[1])
        L = self.n_labels
        m, width = self.coefficients.shape
        # Either product may come first: X with the samples, or the samples with the coefficients.
        # The second is taken where it fits, so a row's scores do not depend on the other rows.
        is_regrouped = len(self._features) * width <= max(MAX_WEIGHTS, m * width)
        step = max(1, BATCH_ENTRIES // max(L * L + 1, 0 if is_regrouped else m))
        for start in range(0, X.shape[0], step):
            rows = X[start : start + step]
            if is_regrouped:
                sums = _columns(rows, self._features) @ self._weights
            else:
                sums = dense(rows @ self.X.T) @ self.coefficients
            by_size = sums[:, 1:].reshape(len(sums), len(self.sizes), L)
            Z = decoding.score_tables(by_size, self.sizes.astype(float), self.similarity)
            yield Z, sums[:, 0]

    @cached_property
    def _features(self) -> Ints:
        """The columns in which a sample is not 0."""
        return np.unique(self.X.indices) if sp.issparse(self.X) else np.arange(self.X.shape[1])

    @cached_property
    def _weights(self) -> Floats:
        """The coefficients of each of `_features`."""
        return _columns(self.X, self._features).T @ self.coefficients


def _columns(X: Matrix, columns: Ints) -> Matrix:
    """Return X[:, columns] for ascending columns, in memory that does not grow with X's width."""
    if len(columns) == X.shape[1]:
        return X
    if not sp.issparse(X):
        return X[:, columns]
    X = X.tocoo()
    kept = np.isin(X.col, columns)
    index = X.row[kept], np.searchsorted(columns, X.col[kept])
    return sp.csr_array((X.data[kept], index), (X.shape[0], len(columns)))
