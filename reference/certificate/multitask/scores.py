"""The linear map from weights to the scores of each row in its own task, and its adjoint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.rounding import BLOCK, UNIT, Enclosure, joined, magnitudes, product
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.stack import Stack
from reference.solutions.expansion import dense

FEW_ENTRIES = 2**13  # Up to this many entries, a dense map is done before a sparse one is set up.


@dataclass(frozen=True)
class Scores:
    """A maps V to the scores (n, K). V has K columns, and row j·T + t for feature j of task t.

    The features are those of X, and then the `extras`, a column each. Where tasks share the rows
    of X, one product scores its table in every task, and the scores that are wanted are picked.
    """

    X: Any
    task: Ints
    T: int
    extras: Sequence[Floats] = ()

    def __matmul__(self, V: Floats) -> Floats:
        """Return AV in plain floats."""
        B, terms = self._weights(V)
        return sum(terms, self._picked(self._matrix @ B))

    def adjoint(self, G: Floats) -> Floats:
        """Return AᵀG in plain floats."""
        M = (self._transpose @ self._placed(G)).reshape(-1, G.shape[1])
        return np.vstack([M, self._of_extras @ G]) if self.extras else M

    def enclosed(self, V: Floats, accurate: bool) -> Enclosure:
        """Enclose AV. The weights of the extras must round nothing: they or the extras are ±1."""
        A, (B, terms) = self._matrix, self._weights(V)
        if A.size > BLOCK and not sp.issparse(A) and 0 < 2 * (used := B.any(axis=1)).sum() < len(B):
            A, B = A[:, used], B[used]
        z = product(A, B, accurate, plus=list(map(self._placed, terms)))
        return Enclosure(*map(self._picked, z))

    def enclosed_adjoint(self, G: Floats, accurate: bool, low: Enclosure | None) -> Enclosure:
        """Enclose Aᵀ(G + low)."""
        placed = low and Enclosure(*map(self._placed, low))
        shape = -1, G.shape[1]
        M, error = product(self._transpose, self._placed(G), accurate, placed).reshape(shape)
        if self.extras:
            more = product(self._of_extras, G, True, low) if accurate else self._sums(G, low)
            M = np.vstack([M, more.value])  # In turn, so that only one is held twice.
            error = np.vstack([error, more.error])
        return Enclosure(M, error)

    def sizes(self, power: int = 1) -> "Scores":
        """Return the map whose entries are the sizes of these, to this power."""
        found = replace(self, extras=[abs(column) ** power for column in self.extras])
        A = magnitudes(self._transpose)
        vars(found)["_transpose"] = A if power == 1 else A**power
        return found

    @cached_property
    def _transpose(self) -> Matrix:
        return self.X.table.T if isinstance(self.X, Stack) else spread(self.X, self.task, self.T)

    @cached_property
    def _matrix(self) -> Matrix:
        return self._transpose.T

    @cached_property
    def _of_extras(self) -> Matrix:
        return spread(np.hstack(self.extras), self.task, self.T)

    @cached_property
    def _cells(self) -> Ints:
        return self.X.rows * self.T + self.task

    def _sums(self, G: Floats, low: Enclosure | None) -> Enclosure:
        """Enclose the extras' rows of Aᵀ(G + low) as a plain `product` does, but with no matrix."""
        G, doubt = (G, 0) if low is None else (G + low.value, low.error)
        sizes = abs(G) * ((np.bincount(self.task).max(initial=0) + 2) * UNIT) + doubt
        by_task = partial(task_sums, task=self.task, T=self.T)
        sums = [Enclosure(by_task(x * G), by_task(abs(x) * sizes)) for x in self.extras]
        return joined(sums, axis=0)

    def _weights(self, V: Floats) -> tuple[Floats, list[Floats]]:
        """Return what multiplies the matrix, and each extra's term of the scores."""
        d, V = self.X.shape[1], V.reshape(-1, self.T, V.shape[1])
        terms = [column * own[self.task] for column, own in zip(self.extras, V[d:], strict=True)]
        return V[:d].reshape(self._matrix.shape[1], -1), terms

    def _picked(self, Z: Floats) -> Floats:
        return Z.reshape(len(Z) * self.T, -1)[self._cells] if isinstance(self.X, Stack) else Z

    def _placed(self, G: Floats) -> Floats:
        if not isinstance(self.X, Stack):
            return G
        grid = np.zeros((self._matrix.shape[0] * self.T, G.shape[1]))
        grid[self._cells] = G
        return grid.reshape(self._matrix.shape[0], -1)


def task_sums(values: Floats, task: Ints, T: int = 0) -> Floats:
    """Add up the rows of each task, for at least T tasks."""
    return np.column_stack([np.bincount(task, column, T) for column in values.T])


def spread(X: Matrix, task: Ints, T: int) -> Matrix:
    """Return Xᵀ, with feature j of a sample of task t in row j·T + t."""
    n, d = X.shape
    if T == 1:
        return X.T
    if n * d * T <= FEW_ENTRIES:
        A = np.zeros((d, T, n))
        A[:, task, np.arange(n)] = dense(X).T
        return A.reshape(d * T, n)
    if sp.issparse(X):
        columns = np.repeat(task, np.diff(X.indptr))
        columns += X.indices * np.intp(T)
        return sp.csc_array((X.data, columns, X.indptr), shape=(d * T, n))
    index = sp.get_index_dtype(maxval=d * max(n, T))
    columns = task.astype(index)[:, None] + np.arange(d, dtype=index) * T
    starts = np.arange(n + 1, dtype=index) * d
    return sp.csc_array((X.ravel(), columns.ravel(), starts), shape=(d * T, n))
