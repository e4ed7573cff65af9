"""The W that MML's multipliers or coefficients stand for: its norm, and its image of each sample.

φ(A) is the sum over the labels l of A of vectors ψ(|A|, l), which are orthogonal for different l.
Here ∅ counts as the set of one more label, L. So W is given by a *table* and by rows v_i:

    W = Σ_i Σ_j Σ_l table[i, j, l] ψ(sizes[j], l) v_iᵀ.

It is formed a few rows at a time, in orthonormal coordinates, and never stored. Its norm is then a
sum of squares, and the scores belong to that same W. The double sum of eq. (5) as printed would
lose twice as many digits when its terms cancel, as they do on large features.
"""

import math
import time
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling import formulas, multipliers, rounding
from reference.certificate.rounding import Enclosure
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions.multipliers import Multipliers

BLOCK = 128  # Rows of W formed at once: few enough for the work to stay in the processor's cache.
BLOCK_ENTRIES = 2**22  # Fewer are formed if they would have more entries than this.
LOOSE = 1e-12  # If rounding adds this share to ‖W‖², a small problem's is bounded with more care.


class Images(NamedTuple):
    """‖W‖², and Wx_i for each sample, for the W that was formed.

    ⟨Wx_i, ψ(s, l)⟩ is (R @ labels[i])[s, l], for `labels` of shape (m, k, L + 1).

    The exact W has a ‖W‖² of at most `norm_squared_bound`. In it, one score less another differs
    by at most drift[i]. With the rounding of that difference here, it differs by errors[i].
    """

    norm_squared: float
    norm_squared_bound: float
    labels: Floats
    R: Floats
    drift: Floats
    errors: Floats

    def scores(self, rows: Ints, sets: Bools) -> Floats:
        """Return the score that each of `rows` gives to its own one of `sets`."""
        sizes, member, cell = _cells(rows, sets)
        return np.bincount(member, (self.R[sizes] @ self.labels).take(cell)).astype(float)


def images(
    alpha: Multipliers,
    problem: LabelingProblem,
    deadline: float = math.inf,
    more: Enclosure | None = None,
) -> Images:
    """Apply W = Σ α_i^ω (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖ to each sample.

    The multipliers must be in order of their rows, as `effective` leaves them. W also gains
    `more`: a table over every size, with the length of each row's error. Past the deadline,
    `TimeoutError` is raised.
    """
    (m, L), kind = problem.Y.shape, _precision(problem)
    beta = alpha.values / multipliers.distances(alpha, problem, kind)
    moved, first = np.unique(alpha.rows, return_index=True)
    on_truth = np.add.reduceat(beta, first)  # Sums pairwise, so long rows keep their digits.

    # Each row of the table sums weight · φ(set) over its truth and its rivals.
    rows, weights = np.concatenate([moved, alpha.rows]), np.concatenate([on_truth, -beta])
    sets = np.concatenate([problem.Y[moved], alpha.rivals])
    sizes, member, cell = _cells(rows, sets, every_size=more is not None)
    table: Any = np.zeros((m, len(sizes), L + 1), kind)
    np.add.at(table.ravel(), cell, weights[member])

    share = rounding.relative_error(m + np.bincount(alpha.rows).max(initial=0) + L, kind)
    errors = share * np.bincount(rows, abs(weights).astype(np.float64), m)
    if more:
        table += more.value
        errors = errors + share * _lengths(more.value) + more.error
    return _applied(problem, Enclosure(table, errors), sizes, problem.X, deadline)


def own_images(coefficients: Floats, problem: LabelingProblem) -> Images:
    """Apply the W of a `SaturatedLabelingSolution`.

    Its coefficients cancel, and every slack pays for that, so W is formed in long doubles.
    """
    (m, d), L = problem.X.shape, problem.Y.shape[1]
    table: Any = np.zeros((len(coefficients), L, L + 1), np.longdouble)
    table[:, 0, L], table[:, :, :L] = coefficients[:, 0], coefficients[:, 1:].reshape(-1, L, L)
    V, terms = (problem.X, m + L) if d > m else (sp.eye_array(d, format="csr"), 3 * L)
    errors = rounding.relative_error(terms, np.longdouble) * _lengths(table.astype(np.float64))
    return _applied(problem, Enclosure(table, errors), np.arange(1, L + 1), V, math.inf)


def _applied(
    problem: LabelingProblem, table: Enclosure, sizes: Ints, V: Matrix, deadline: float
) -> Images:
    """W is formed in the table's own precision. The error of each row must cover that too."""
    (m, L), kind, X = problem.Y.shape, _precision(problem), problem.X
    R = formulas.size_factor(sizes.astype(table.value.dtype), L, problem.similarity)
    A = (R[sizes].T @ table.value).reshape(V.shape[0], -1)
    if V is X and sp.issparse(X):
        V = X = _by_used_column(X)
    # A column of A gives one row of W, and then that coordinate of the images, if need be in place.
    Z = A if V is X and A.dtype == np.float64 else np.zeros((m, A.shape[1]))
    squares = np.zeros(X.shape[1])
    live, step = np.flatnonzero(A.any(axis=0)), np.clip(BLOCK_ENTRIES // (1 + X.shape[1]), 1, BLOCK)
    for start in range(0, len(live), step):
        if start and time.monotonic() > deadline:
            raise TimeoutError
        columns = live[start : start + step]
        Wt = V.T.dot(A.take(columns, axis=1))  # For long doubles, `dot` is quicker than `@`.
        squares += np.einsum("fk,fk->f", Wt, Wt)
        Z[:, columns] = X.dot(Wt.astype(kind, copy=False))

    norms = np.sqrt(squares)
    column_errors = abs(V).T @ table.error
    if A.dtype != kind:  # W was rounded once more.
        column_errors += rounding.relative_error(1, kind) * norms
    bound = float(np.square(norms + column_errors).sum())
    if A.dtype == np.longdouble and bound > (1 + LOOSE) * squares.sum():
        bound = min(bound, rounding.norm_squared_bound(V, A, table.error))
    drift = math.sqrt(2) * (abs(X) @ column_errors)  # Two sets are at most √2 apart.
    errors = drift + rounding.lead_errors(X, norms, Z, 1 + R.shape[1] * L, kind)
    labels = Z.reshape(m, -1, L + 1)
    return Images(float(squares.sum()), bound, labels, R.astype(np.float64), drift, errors)


def marked(sets: Bools) -> Bools:
    """Return the sets with one more label, which only ∅ has."""
    return np.column_stack([sets, ~sets.any(axis=1)])


def _cells(rows: Ints, sets: Bools, every_size: bool = False) -> tuple[Ints, Ints, Ints]:
    """Return the sizes of a table, and for each label of each set, that set and its flat cell."""
    L = sets.shape[1]
    member, label = np.divmod(np.flatnonzero(marked(sets)), L + 1)
    own = np.bincount(member)
    sizes = np.arange(1, L + 1) if every_size else np.flatnonzero(np.bincount(np.append(own, 1)))
    starts = (rows * len(sizes) + np.searchsorted(sizes, own)) * (L + 1)
    return sizes, member, starts[member] + label


def _lengths(table: Floats) -> Floats:
    """Return, for each row, the summed lengths of its parts of each size s. ‖ψ(s, l)‖² is 1 / s."""
    return np.hypot.reduce(table, axis=2) @ np.arange(1, table.shape[1] + 1) ** -0.5


def _precision(problem: LabelingProblem) -> type:
    """Return the type for a product with X. On x86, a long double has 11 more bits than a float."""
    terms = problem.X.size * (1 + problem.Y.shape[1] ** 2)
    return np.longdouble if terms <= rounding.EXTENDED else np.float64


def _by_used_column(X: Matrix) -> Matrix:
    """Return CSR X as CSC, with no more columns than it has entries."""
    if X.shape[1] > X.nnz:
        used, indices = np.unique(X.indices, return_inverse=True)
        X = sp.csr_array((X.data, indices, X.indptr), (X.shape[0], len(used)))
    return X.tocsc()
