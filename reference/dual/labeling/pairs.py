"""Some of the constraints of eq. (4), each a pair of a sample and a rival, as a sparse matrix.

A *table* has a cell for each size of set and each label. A set's score is the sum of its own cells:
those of its size and its `kernel.members`. So one small table for each sample scores all 2^L sets,
and a margin is a sparse vector times that table.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from reference.dual.labeling import kernel
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions.expansion import dense


def mixed(R: Floats, tables: Floats) -> Floats:
    """Return R times each of some tables, which are flat, with the cells of each size together."""
    return (R @ tables.reshape(len(tables), R.shape[1], -1)).reshape(len(tables), -1)


class Space:
    """Samples with the kernel `left @ right.T` and the label sets Y.

    Their tables have the ascending `sizes`, 0 among them. M is `kernel.size_weights` among those.
    """

    def __init__(self, left: Matrix, right: Matrix, Y: Bools, similarity: str, sizes: Ints) -> None:
        self.left, self.right, self.Y, self.sizes = left, right, Y, sizes
        self.root = kernel.root(sizes, similarity)
        self.M = self.root @ self.root.T
        self.truths, self.truth_places = self.cells(Y)

    def cells(self, sets: Bools) -> tuple[Matrix, Ints]:
        """Return a sparse flat table for each set, with 1 in its cells, and its size's place."""
        (k, L), sizes = sets.shape, kernel.sizes_of(sets)
        places, counts = self.sizes.searchsorted(np.arange(L + 1))[sizes], np.maximum(sizes, 1)
        cells = np.flatnonzero(kernel.members(sets)) + (L * (places - np.arange(k))).repeat(counts)
        entries = np.ones(len(cells)), cells, np.append(0, counts.cumsum())
        return sp.csr_array(entries, (k, L * len(self.sizes))), places

    def tables(self, W: Floats) -> Floats:
        """Return the samples' flat tables of scores.

        W has a row for each column of `left`. Its columns are orthonormal axes of F-space, one
        for each column of `root` and each label.
        """
        return self.left @ mixed(self.root, W)

    def weights(self, G: Floats) -> Floats:
        """Return Σ α u xᵀ as such a W, from the samples' tables of Σ α u."""
        return mixed(self.root.T, self.right.T @ G.reshape(len(self.Y), -1))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pair p is the sample rows[p], in ascending order, with the rival rivals[p]."""

    space: Space
    rows: Ints
    rivals: Bools

    @cached_property
    def starts(self) -> Ints:
        """Sample i has the pairs from starts[i] up to starts[i + 1]."""
        return self.rows.searchsorted(np.arange(len(self.space.Y) + 1))

    @cached_property
    def U(self) -> Matrix:
        """Row p is the flat table of the unit vector u = (φ(L_i) - φ(ω)) / ‖φ(L_i) - φ(ω)‖."""
        space, rows = self.space, self.rows
        cells, places = space.cells(self.rivals)
        shared = kernel.sizes_of(space.Y.take(rows, axis=0) & self.rivals)
        F = shared * space.M[space.truth_places[rows], places]
        U = space.truths[rows] - cells
        U.data /= np.sqrt(kernel.squared_distance(F)).repeat(np.diff(U.indptr))
        return U

    @cached_property
    def A(self) -> Matrix:
        """U with each row moved to its sample's place: A @ tables.ravel() is the margins."""
        U, m = self.U, len(self.space.Y)
        cells = U.indices + (U.shape[1] * self.rows).repeat(np.diff(U.indptr))
        return sp.csr_array((U.data, cells, U.indptr), (U.shape[0], m * U.shape[1]))

    def sums(self, alpha: Floats) -> Floats:
        """Return the tables Σ_j (x_i·x_j) Σ_ω α_j^ω u_j^ω. M times those are tables of scores."""
        space, (m, L) = self.space, self.space.Y.shape
        G = (self.A.T @ alpha).reshape(m, -1)
        for k in range(0, G.shape[1], 64):  # A few columns at a time keep Xᵀ G small.
            G[:, k : k + 64] = space.left @ (space.right.T @ G[:, k : k + 64])
        return G.reshape(m, -1, L)

    def margins(self, sums: Floats) -> Floats:
        """Return the left side of each constraint of eq. (4), given `sums`. That is Qα."""
        return self.A @ (self.space.M @ sums).ravel()

    def axes(self, index: Ints) -> Floats:
        """Return u for the pairs at `index`, on the axes of W's columns."""
        return mixed(self.space.root.T, self.U[index].toarray())

    def matrix(self, index: Ints) -> Floats:
        """Return Q of eq. (5) among the pairs at `index`."""
        samples, place = np.unique(self.rows[index], return_inverse=True)
        K, u = dense(self.space.left[samples] @ self.space.right[samples].T), self.axes(index)
        Q = u @ u.T
        Q *= K.take(place, axis=1).take(place, axis=0)
        return Q


def box_gap(alpha: Floats, hinges: Floats, C: Floats) -> float:
    """Return eq. (4) minus eq. (5) on some pairs, where hinge = 1 - margin, term by term."""
    return float((C * (hinges > 0) - alpha) @ hinges)
