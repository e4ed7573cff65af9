"""The features, as the pieces of the linear map A from weights to scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from reference.dual.clock import Clock
from reference.problems.checks import Floats, Ints, Matrix

# Long products are taken this many samples at a time, so that the clock is read between them.
CHUNK = 4096
LARGE = 10**5  # In a table of more entries, it pays to pass over the features with no weight.


@dataclass(frozen=True)
class Table:
    """The X of one task, which has these `outputs` among the rows of W and `span` of all scores.

    Each row of X has `width` scores.
    """

    X: Matrix
    width: int
    outputs: slice
    span: slice

    @cached_property
    def Xt(self) -> Matrix:
        return self.X.T

    @property
    def n_outputs(self) -> int:
        return self.outputs.stop - self.outputs.start

    def scores(self, W: Floats) -> Floats:
        """Return its scores, from the whole of W."""
        return self.X @ W[self.outputs].T

    def columns(self, G: Floats) -> Floats:
        """Return its part of a number for each score, as (rows of X, outputs)."""
        return G[self.span].reshape(-1, self.width)

    def adjoint(self, G: Floats) -> Floats:
        """Return its rows of Aᵀ(G)."""
        return (self.Xt @ self.columns(G)).T

    def grams(self, h: Floats, clock: Clock) -> Floats:
        """Return Xᵀ diag(h_k) X for each column k of h, as (k, d, d)."""
        d, k = self.X.shape[1], h.shape[1]
        if sparse.issparse(self.X):
            clock.tick()
            return np.array([(self.Xt @ (self.X * c[:, None])).toarray() for c in h.T])
        grams, step = np.zeros((k * d, d)), max(d, CHUNK // k)
        for first in range(0, len(h), step):
            clock.tick()
            X = self.X[first : first + step]
            grams += (h[first : first + step, :, None] * X[:, None]).reshape(len(X), -1).T @ X
        return grams.reshape(k, d, d)


@dataclass(frozen=True)
class SharedTable(Table):
    """The X of all the tasks, which one product serves. Its scores go task by task.

    `cells` has the place of each sample among all pairs of a task and a row, or is None if the
    samples are those pairs.
    """

    cells: Ints | None

    def scores(self, W: Floats) -> Floats:
        X, used = self.X, W.any(axis=0)
        if X.size > LARGE and not sparse.issparse(X) and 10 * used.sum() < used.size:
            W, X = W[:, used], X[:, used]
        Z = (W @ X.T).reshape(-1, self.width, X.shape[0]).mT.reshape(-1, self.width)
        return Z if self.cells is None else Z.take(self.cells, axis=0)

    def columns(self, G: Floats) -> Floats:
        n, G = self.X.shape[0], G.reshape(-1, self.width)
        if self.cells is not None:
            observed, G = G, np.zeros((n * self.n_outputs // self.width, self.width))
            G[self.cells] = observed
        return G.reshape(-1, n, self.width).mT.reshape(-1, n).T

    def adjoint(self, G: Floats) -> Floats:
        return self.columns(G).T @ self.X


def cut(X: Matrix, sizes: list[int], widths: list[int]) -> list[Table]:
    """Cut X into tasks, which have these numbers of rows, and of scores for each."""
    tables, row, output, score = [], 0, 0, 0
    for n, k in zip(sizes, widths, strict=True):
        outputs, span = slice(output, output + k), slice(score, score + n * k)
        tables.append(Table(X[row : row + n], k, outputs, span))
        row, output, score = row + n, outputs.stop, span.stop
    return tables


def shared(X: Matrix, rows: Ints, sizes: Ints, width: int) -> list[Table]:
    """Return one table, of which the tasks in turn have so many of `rows`."""
    T, n = len(sizes), X.shape[0]
    cells = np.arange(T).repeat(sizes) * n + rows
    is_full = np.array_equal(cells, np.arange(T * n))
    outputs, span = slice(0, T * width), slice(0, len(rows) * width)
    return [SharedTable(X, width, outputs, span, None if is_full else cells)]


def column_squares(X: Matrix) -> Floats:
    """Return the squared length of each column."""
    return (X * X).sum(axis=0) if sparse.issparse(X) else np.einsum("ij,ij->j", X, X)
