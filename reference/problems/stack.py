"""Rows of X that several tasks share, as the columns of a matrix y do, held once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems import checks
from reference.problems.checks import Floats, Ints, Matrix

# A route scores every row of the table in every task. That may take this many times the products.
MAX_WASTE = 8
SMALL = 10_000  # Entries. A matrix of so few is not searched for shared rows.


@dataclass(frozen=True, eq=False)
class Stack:
    """The matrix table[rows], which is not formed. In a problem, no task has a row twice."""

    table: Matrix
    rows: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    @property
    def size(self) -> int:
        """About how many entries the matrix would store."""
        return self.table.size * len(self.rows) // self.table.shape[0]

    @cached_property
    def whole(self) -> Matrix:
        """The matrix, formed and kept. A pickle leaves it out."""
        return checks.features(self[:])

    def __getitem__(self, rows: Any) -> Matrix:
        """Return these rows of the matrix. If they are the table, that is not copied."""
        rows, m = self.rows[rows], self.table.shape[0]
        return self.table if len(rows) == m and (rows == np.arange(m)).all() else self.table[rows]

    def __reduce__(self) -> tuple:
        return Stack, (self.table, self.rows)


class Stacked:
    """A field that may hold a `Stack`, and reads as its matrix."""

    def __get__(self, problem: Any, owner: Any = None) -> Any:
        if problem is None:
            return self
        return problem.features.whole if isinstance(problem.features, Stack) else problem.features

    def __set__(self, problem: Any, X: Any) -> None:
        vars(problem)["X"] = X


def stacked(X: Any, rows: Ints | slice = slice(None)) -> Stack:
    """Return X[rows], of a matrix or a stack, with no copy."""
    if isinstance(X, Stack):
        return Stack(X.table, X.rows[rows])
    return Stack(X, np.arange(X.shape[0])[rows])


def mapped(X: Any, change: Callable[[Matrix], Matrix]) -> Any:
    """Return `change(X)`, which must treat each row alone. A stack has only its table changed."""
    return Stack(change(X.table), X.rows) if isinstance(X, Stack) else change(X)


def table_of(X: Any, weights: Floats | None = None) -> tuple[Matrix, Any]:
    """Return a matrix with its rows' weights, or a stack's table with the total of each row's."""
    if isinstance(X, Stack):
        return X.table, np.bincount(X.rows, weights, X.table.shape[0])
    return X, weights


def compact(X: Stack) -> Stack:
    """Return the stack without the rows of its table that it does not use."""
    used = table_of(X)[1] > 0
    return X if used.all() else Stack(checks.features(X.table[used]), (used.cumsum() - 1)[X.rows])


def held(X: Any, task: Ints, T: int, small: int = SMALL) -> Any:
    """Return X as a compact stack if its tasks share enough rows, or else as a matrix."""
    if not isinstance(X, Stack):
        return _searched(X, task, T) if T > 1 and X.size > small else X
    X = compact(X)
    if not _pays(X.table.shape[0], len(task), T):
        return X.table if (formed := X[:]) is X.table else checks.features(formed)
    if np.bincount(X.rows * T + task).max() > 1:  # A task has a row twice.
        return _searched(X.whole, task, T)
    return Stack(X.table, checks.frozen(X.rows))


def _pays(distinct: int, n: int, T: int) -> bool:
    return 0 < 3 * distinct <= 2 * n and distinct * T <= MAX_WASTE * n


def _searched(X: Matrix, task: Ints, T: int) -> Any:
    """Find the rows that tasks share. The k-th copy of a row in each task is one row."""
    n, mix = len(task), np.cos(np.arange(X.shape[1]))
    keys = X @ mix if sp.issparse(X) else np.einsum("ij,j->i", X, mix)
    if not _pays(len(np.unique(keys)), n, T):
        return X
    order = np.lexsort((task, keys))
    is_new = np.r_[True, (np.diff(keys[order]) != 0) | (np.diff(task[order]) != 0)]
    copy = np.empty(n)
    copy[order] = np.arange(n) - np.flatnonzero(is_new)[is_new.cumsum() - 1]
    _, first, index = np.unique(keys + 1j * copy, return_index=True, return_inverse=True)
    first, parts = first[index], np.array_split(np.arange(n), 1 + X.size // 10**6)
    if any((X[first[part]] != X[part]).sum() for part in parts):  # Keys may meet by chance.
        return X
    return held(Stack(X, first), task, T) if _pays(index.max() + 1, n, T) else X
