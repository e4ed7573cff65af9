"""The two kernels of MML eq. (5): x_i·x_j between samples, and F between label sets.

F(A, B) is |A∩B| times a weight that depends on |A| and |B| alone. The empty set joins that
pattern as a set of size 0 that holds one extra label, numbered L.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions.expansion import dense

Rows = tuple[Ints, Any, Any]


def dice_weight(s: Any, t: Any) -> Any:
    """Return F(A, B) / |A∩B| for sets of sizes s, t >= 1, from eq. (1)."""
    return 2 / (s + t)


def cosine_weight(s: Any, t: Any) -> Any:
    """Return the same for the cosine similarity."""
    return 1 / (s * t) ** 0.5


def dice_root(L: int) -> Floats:
    """Return the Cholesky factor of `dice_weight` over the sizes 1 to L.

    Eliminating size k multiplies row and column s by (s - k) / (s + k), so nothing cancels.
    """
    s, scale, R = np.arange(1.0, L + 1), np.ones(L), np.zeros((L, L))
    for k in range(1, L + 1):
        R[:, k - 1] = scale * dice_weight(s, k) / dice_weight(k, k) ** 0.5
        scale *= (s - k) / (s + k)
    return R


def cosine_root(L: int) -> Floats:
    """Return the same for `cosine_weight`, which has rank 1."""
    return cosine_weight(np.arange(1.0, L + 1), 1)[:, None]


SIMILARITIES = {"dice": dice_weight, "cosine": cosine_weight}
ROOTS = {"dice": dice_root, "cosine": cosine_root}
ONLY_NEIGHBORS = {"all": False, "neighbors": True}


def squared_distance(F: Any) -> Any:
    """Return ‖φ(A) - φ(B)‖², given F = F(A, B)."""
    return 2 * (1 - F)


def pair_kernel(F_truths: Any, F_truth_rival: Any, F_rival_truth: Any, F_rivals: Any) -> Any:
    """Return ⟨φ(L_i) - φ(ω), φ(L_j) - φ(ω')⟩, the numerator of eq. (5)."""
    return F_truths - F_truth_rival - F_rival_truth + F_rivals


def size_weights(n_labels: int, similarity: str) -> Floats:
    """Return M of shape (L + 1, L + 1), where F(A, B) = M[|A|, |B|] × their shared labels."""
    weight = SIMILARITIES[similarity]
    sizes = np.arange(1.0, n_labels + 1)
    M = np.zeros((n_labels + 1, n_labels + 1))
    M[0, 0] = 1
    M[1:, 1:] = weight(sizes[:, None], sizes)
    return M


def coordinates(sets: Bools, similarity: str) -> Floats:
    """Return a vector for each of `sets` (k, L), such that their inner products are F."""
    sizes = sets.sum(axis=1)
    by_size = ROOTS[similarity](sets.shape[1])[sizes - 1]
    labels = (sets[:, :, None] * by_size[:, None, :]).reshape(len(sets), -1)
    return np.column_stack([sizes == 0, labels])


def marks(numbers: Ints, L: int) -> Bools:
    """Return the L lowest bits of each number."""
    return (numbers[:, None] >> np.arange(L)) % 2 == 1


def numbers(sets: Bools) -> Ints:
    """Return the number of each label set, which has a bit for each label."""
    return sets @ 2 ** np.arange(sets.shape[1])


def members(sets: Bools) -> Matrix:
    """Return label sets (k, L) as sparse rows (k, L + 1), with the extra label in each ∅."""
    marks = np.column_stack([sets, ~sets.any(axis=1)])
    cells = np.flatnonzero(marks)
    rows = cells // marks.shape[1]
    starts = np.append(0, np.bincount(rows).cumsum())
    parts = np.ones(len(cells), dtype=bool), cells - rows * marks.shape[1], starts
    return sp.csr_array(parts, marks.shape)


def sizes_of(sets: Matrix) -> Ints:
    """Return |A| for each row of `members`."""
    empty = sets.indices[sets.indptr[:-1]] == sets.shape[1] - 1
    return np.diff(sets.indptr) - empty


@dataclass(frozen=True, eq=False)
class SampleKernel:
    """The matrix K = X Xᵀ. `matrix` is X if `is_factor`, and else K: whichever is cheaper.

    For compiled loops, `rows` holds the kernel of rows scaled to length 1 as `left @ right.T`, in
    single precision. The two are (X, X) or (K, I).
    """

    matrix: Matrix
    is_factor: bool
    diagonal: Floats
    rows: tuple[Rows, Rows]

    @classmethod
    def of(cls, X: Matrix) -> "SampleKernel":
        """Hold the kernel of X, in memory of the order of X's own non-zeros."""
        m, stored = X.shape[0], X.nnz if sp.issparse(X) else np.count_nonzero(X)
        if sp.issparse(X) or 4 * stored <= X.size:
            X = sp.csr_array(X)
            used, columns = np.unique(X.indices, return_inverse=True)
            X = sp.csr_array((X.data, columns, X.indptr), (m, len(used)))
            X = X.toarray() if 4 * stored > m * len(used) else X.tocsc()
        diagonal = np.maximum((X * X).sum(axis=1), 1e-200)
        lengths = np.sqrt(diagonal)
        if m * m > (8 if sp.issparse(X) else 2) * stored:
            unit = _rows(sp.diags_array(1 / lengths) @ X)
            return cls(X, True, diagonal, (unit, unit))
        K = dense(X @ X.T)
        return cls(
            K, False, diagonal, (_rows(K / lengths / lengths[:, None]), _rows(sp.eye_array(m)))
        )

    @cached_property
    def common(self) -> Floats:
        """Each row's cosine with the direction that they share most, by the power method."""
        lengths = np.sqrt(self.diagonal)[:, None]
        c = np.eye(len(lengths), 1, -int(lengths.argmax()))
        for _ in range(4):
            product = self.times(c / lengths) / lengths
            c = product / np.sqrt(max(float(np.vdot(c, product)), 1e-200))
        return c.ravel()

    def times(self, G: Floats) -> Floats:
        """Return K G. Taking a few columns at a time keeps Xᵀ G small."""
        X = self.matrix
        if not self.is_factor:
            return X @ G
        return np.hstack([X @ (X.T @ G[:, k : k + 64]) for k in range(0, G.shape[1], 64)])

    def block(self, samples: Ints) -> Floats:
        """Return K among `samples`."""
        rows = self.matrix[samples]
        return dense(rows @ rows.T) if self.is_factor else rows.take(samples, axis=1)


def _rows(matrix: Matrix) -> Rows:
    """Return CSR arrays (indptr, indices, data). Those of a dense matrix list every entry."""
    if sp.issparse(matrix):
        matrix = matrix.tocsr()
        starts, columns, data = matrix.indptr, matrix.indices, matrix.data
    else:
        m, d = matrix.shape
        starts, columns, data = d * np.arange(m + 1), np.tile(np.arange(d), m), matrix.ravel()
    return starts.astype(np.intp), columns.astype(np.uint32), data.astype(np.float32)
