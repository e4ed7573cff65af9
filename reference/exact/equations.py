"""Sparse linear equations with rational coefficients, in exact arithmetic."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat, nmod_mat
from scipy.sparse.csgraph import connected_components

from reference.exact.arithmetic import Array
from reference.exact.surds import Surd
from reference.exact.terms import Term

PRIME = 2**61 - 1  # Ranks are found modulo this.


class Sparse(NamedTuple):
    """A matrix, by its entries. Those in one place add up."""

    rows: Array
    columns: Array
    values: Array

    @classmethod
    def joined(cls, parts: list[Any]) -> "Sparse":
        return cls(*map(flat, zip(*parts, strict=True)))

    @classmethod
    def of(cls, terms: list[Term]) -> "Sparse":
        """Return the matrix that takes x to all the terms' z, flattened and end to end."""
        parts, start = [], 0
        for A in (term.A for term in terms):
            (i, j), (n, K) = np.nonzero(A.X), A.shape
            parts.append((start + i[:, None] * K + np.arange(K), A.index[j], A.X[i, j].repeat(K)))
            start += n * K
        return cls.joined(parts)

    @property
    def T(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values)

    def where(self, kept: Array) -> "Sparse":
        return Sparse(self.rows[kept], self.columns[kept], self.values[kept])

    def times(self, x: Array, height: int) -> Array:
        """Over one denominator, no sum has to be reduced by a long one."""
        unit = fmpq(math.lcm(*{int(q.q) for a in x for q in Surd.of(a).parts.values()}))
        total, whole = np.full(height, fmpq(0)), x * unit
        for i, j, value in zip(*self, strict=True):
            total[i] += whole[j] * value
        return total * (1 / unit)

    def solved(self, b: Array, n: int) -> Array:
        """Return n numbers x that this matrix takes to b, if there are any. b may hold surds.

        The earliest independent columns are used, and x is 0 in the others.
        """
        ends, size = (self.rows, len(b) + self.columns), len(b) + n
        _, part = connected_components(sp.coo_array((np.ones(len(self.rows)), ends), (size, size)))
        x, system = np.full(n, fmpq(0)), part[self.rows]
        for own in (self.where(system == label) for label in np.unique(system)):
            rows, i = np.unique(own.rows, return_inverse=True)
            columns, j = np.unique(own.columns, return_inverse=True)
            A = np.full((len(rows), len(columns)), fmpq(0))
            np.add.at(A, (i, j), own.values)
            if used := _independent(A):
                met = _independent(A[:, used].T)
                x[columns[used]] = _solved(A[np.ix_(met, used)], b[rows[met]])
        return x


def flat(parts: Iterable[Any]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts])


def split(values: Array, terms: list[Term]) -> list[Array]:
    """Undo `flat`, for values in the shapes of the terms' z."""
    parts = np.split(values, np.cumsum([math.prod(term.A.shape) for term in terms])[:-1])
    return [part.reshape(term.A.shape) for term, part in zip(terms, parts, strict=True)]


def _solved(A: Array, b: Array) -> list[Any]:
    """Solve a square system, with a right-hand side for the multiples of each square root."""
    sides = [Surd.of(value).parts for value in b]
    radicands = sorted({1}.union(*sides))
    B = fmpq_mat([[side.get(k, 0) for k in radicands] for side in sides])
    X = fmpq_mat(A.tolist()).solve(B).tolist()
    return [Surd(dict(zip(radicands, row, strict=True))) if row[1:] else row[0] for row in X]


def _independent(A: Array) -> list[int]:
    """Return the earliest columns that span the others."""
    reduced, rank = nmod_mat(fmpq_mat(A.tolist()).numer_denom()[0], PRIME).rref()
    pivots: list[int] = []
    for j in range(A.shape[1]):
        if len(pivots) < rank and reduced[len(pivots), j]:
            pivots.append(j)
    return pivots
