"""Eq. (5) restricted to a working set of (sample, rival) pairs: max Σα - ½ αᵀQα, 0 <= α <= C."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.dual.labeling import kernel, loops
from reference.dual.labeling.kernel import SampleKernel
from reference.dual.labeling.loops import Sets
from reference.problems.checks import Bools, Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pair p is the sample rows[p], in ascending order, with the rival rivals[p].

    `truths` and `rivals` are as `kernel.members` returns them, M is `kernel.size_weights`, and
    norms[p] = ‖φ(L_i) - φ(ω)‖. A *table* has a row for each label and a column for each size in
    `sizes`: the sizes that occur here.
    """

    K: SampleKernel
    M: Floats
    truths: Matrix
    rows: Ints
    rivals: Matrix
    norms: Floats

    @classmethod
    def empty(cls, X: Matrix, Y: Bools, similarity: str) -> "Pairs":
        """Return the working set of these samples that has no pairs yet."""
        M, truths = kernel.size_weights(Y.shape[1], similarity), kernel.members(Y)
        return cls(SampleKernel.of(X), M, truths, np.zeros(0, np.intp), truths[:0], np.zeros(0))

    def take(self, index: Ints) -> "Pairs":
        """Return the pairs at `index`, which must be in ascending order, each once."""
        if len(index) == len(self.rows):
            return self
        parts = self.rows[index], self.rivals[index], self.norms[index]
        return Pairs(self.K, self.M, self.truths, *parts)

    def joined(self, rows: Ints, rivals: Bools, truths: Bools) -> tuple["Pairs", Ints]:
        """Return these pairs with more, and the order in which the two lists were merged."""
        added = kernel.members(rivals)
        weights = self.M[kernel.sizes_of(added), kernel.sizes_of(self.truths)[rows]]
        F = (rivals & truths).sum(axis=1) * weights
        norms = np.concatenate([self.norms, np.sqrt(kernel.squared_distance(F))])
        rows = np.concatenate([self.rows, rows])
        sets = sp.vstack([self.rivals, added], format="csr")
        order = np.argsort(rows, kind="stable")
        return Pairs(self.K, self.M, self.truths, rows[order], sets[order], norms[order]), order

    @cached_property
    def starts(self) -> Ints:
        """Sample i has the pairs from starts[i] up to starts[i + 1]."""
        return np.searchsorted(self.rows, np.arange(self.truths.shape[0] + 1))

    @cached_property
    def sizes(self) -> Ints:
        sizes = np.concatenate([kernel.sizes_of(self.truths), kernel.sizes_of(self.rivals)])
        return np.flatnonzero(np.bincount(sizes))

    @cached_property
    def mix(self) -> Floats:
        """The weights M among `sizes`."""
        return self.M[np.ix_(self.sizes, self.sizes)]

    @cached_property
    def compiled(self) -> tuple[Any, Sets, Sets, Floats]:
        """The arguments by which compiled loops know these pairs."""
        starts = self.starts.astype(np.uint32)
        return starts, self._sets(self.truths), self._sets(self.rivals), self.norms

    def _sets(self, sets: Matrix) -> Sets:
        column = np.searchsorted(self.sizes, kernel.sizes_of(sets))
        return (
            sets.indptr.astype(np.uint32),
            sets.indices.astype(np.uint16),
            column.astype(np.uint16),
        )

    def coefficients(self, alpha: Floats) -> Floats:
        """Return each sample's table of Σ_ω α (L_i - ω) / norm, counting sets by label and size."""
        G = np.zeros((*self.truths.shape, len(self.sizes)))
        loops.scatter(*self.compiled, np.ascontiguousarray(alpha), G)
        return G

    def sums(self, alpha: Floats) -> Floats:
        """Return the tables Σ_j (x_i·x_j) G_j. Mixing their sizes by M gives tables of scores."""
        if not len(alpha):
            return np.zeros((*self.truths.shape, len(self.sizes)))
        G = self.coefficients(alpha)
        return self.K.times(G.reshape(len(G), -1)).reshape(G.shape)

    def margins(self, sums: Floats) -> Floats:
        """Return the left side of each constraint of eq. (4), given `sums`."""
        scores = (sums.reshape(-1, len(self.sizes)) @ self.mix).reshape(sums.shape)
        margins = np.empty(len(self.norms))
        loops.gather(*self.compiled, scores, margins)
        return margins

    def times(self, alpha: Floats) -> Floats:
        """Return Qα, which is the margins at α."""
        return self.margins(self.sums(alpha))

    def matrix(self) -> Floats:
        """Return Q in full, as eq. (5) writes it."""
        K = self.K.block(np.flatnonzero(np.diff(self.starts)))
        table = np.empty((self.truths.shape[1], len(self.sizes)))
        Q = np.empty((len(self.rows),) * 2)
        loops.pair_products(*self.compiled, self.mix, K, table, Q)
        return Q


def box_gap(alpha: Floats, gradient: Floats, C: Floats) -> float:
    """Return eq. (4) minus eq. (5) on a working set, where gradient = 1 - margin, term by term."""
    return float((C * (gradient > 0) - alpha) @ gradient)
