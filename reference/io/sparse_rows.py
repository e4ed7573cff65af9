"""Collect a sparse matrix row by row, within the limits."""

import math
from array import array
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from reference.io import limits


class SparseRows:
    """A CSR matrix under construction."""

    def __init__(self) -> None:
        self._values, self._columns, self._starts = array("d"), array("i"), array("i", [0])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def append(self, columns: Sequence[int], values: list[float]) -> None:
        """Add a row."""
        limits.require(len(self) + 1, "rows")
        limits.require(len(self._values) + len(values), "values")
        self._values.fromlist(values)
        self._columns.fromlist(list(columns))
        self._starts.append(len(self._values))

    def matrix(self, width: int = 0) -> sp.csr_array:
        """Return the rows, at least `width` wide, with sorted indices and no stored zeros."""
        parts = np.asarray(self._values), np.asarray(self._columns), np.asarray(self._starts)
        X = sp.csr_array(parts, shape=(len(self), max(width, parts[1].max(initial=-1) + 1)))
        X.sum_duplicates()
        X.eliminate_zeros()
        return X


def finite_numbers(words: Sequence[str]) -> list[float] | None:
    """Return the words as numbers, or None if one is not a finite number."""
    try:
        values = list(map(float, words))
    except ValueError:
        return None
    return values if all(map(math.isfinite, values)) else None
