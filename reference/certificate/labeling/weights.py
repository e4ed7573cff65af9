"""The W that MML's multipliers stand for: its norm, and its image of each sample.

W is formed a few rows at a time, in orthonormal coordinates, and never stored. Its norm is then a
sum of squares, and the scores belong to that same W. The double sum of eq. (5) as printed would
lose twice as many digits when its terms cancel, as they do on large features.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling import compiling, formulas, rounding
from reference.certificate.labeling.multipliers import counts
from reference.certificate.rounding import Enclosure, row_norms
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Matrix
from reference.solutions.multipliers import Multipliers

BLOCK = 128  # Rows of W formed at once: few enough for the work to stay in the processor's cache.
BLOCK_ENTRIES = 2**22  # Fewer are formed if they would have more entries than this.
LOOSE = 1e-12  # If rounding adds this share to ‖W‖², a small problem's is bounded with more care.


@dataclass(frozen=True, eq=False)
class Images:
    """‖W‖², and Wx_i for each sample, for the W that was formed.

    ⟨Wx_i, φ(A)⟩ is empty[i] if A = ∅, and else Σ_{l∈A} (R @ labels[i])[|A|, l].
    The shapes are (m,) for `empty`, (m, k, L) for `labels` and (L + 1, k) for R.

    The exact W of the multipliers has a ‖W‖² of at most `norm_squared_bound`. In it, one score less
    another differs by at most drift[i]. Working that difference out here adds at most noise[i].
    """

    norm_squared: float
    empty: Floats
    labels: Floats
    R: Floats
    norm_squared_bound: float
    drift: Floats
    noise: Floats


def images(
    alpha: Multipliers,
    problem: LabelingProblem,
    deadline: float = math.inf,
    more: Enclosure | None = None,
    kind: type | None = None,
) -> Images:
    """Apply W = Σ α_i^ω (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖ to each sample.

    The multipliers must be in order of their rows, as `effective` leaves them. `TimeoutError` is
    raised if `compiling.now` passes the deadline.

    W also gains the samples' coefficients in `more`, in the columns of `SaturatedLabelingSolution`,
    with the length of each row's error. The products are taken in the type `kind`, if it is given.
    """
    m, L = problem.Y.shape
    kind = kind or rounding.precision(problem.X.size * (1 + L * L))
    R, A, magnitudes = _coefficients(alpha, problem, kind, more)
    X = _by_used_column(problem.X) if sp.issparse(problem.X) else problem.X
    squares, coefficients = np.zeros(X.shape[1]), A.copy() if kind is np.longdouble else None
    live = np.flatnonzero(A.any(axis=0))
    step = np.clip(BLOCK_ENTRIES // (1 + X.shape[1]), 1, BLOCK)
    for start in range(0, len(live), step):
        if start and compiling.now() > deadline:
            raise TimeoutError
        columns = live[start : start + step]
        # In place: each column of A gives one row of W, and then that coordinate of the images.
        A[:, columns] = _through(X, A.take(columns, axis=1), squares)
    A, norms = A.astype(np.float64, copy=False), np.sqrt(squares)

    terms = m + np.bincount(alpha.rows).max(initial=0) + L
    row_errors = rounding.relative_error(terms, kind) * magnitudes + (more.error if more else 0)
    column_errors = abs(X).T @ row_errors
    bound = float(np.square(norms + column_errors).sum())
    if coefficients is not None and bound > (1 + LOOSE) * squares.sum():
        bound = min(bound, rounding.norm_squared_bound(X, coefficients, row_errors))
    return Images(
        norm_squared=float(squares.sum()),
        empty=A[:, 0],
        labels=A[:, 1:].reshape(m, R.shape[1], L),
        R=R,
        norm_squared_bound=bound,
        drift=math.sqrt(2) * (abs(X) @ column_errors),  # Two sets are at most √2 apart.
        noise=rounding.lead_errors(X, norms, A, kind),
    )


def own_images(coefficients: Floats, problem: LabelingProblem) -> Images:
    """Apply the W of a `SaturatedLabelingSolution`.

    Its coefficients cancel, and every slack pays for that, so W is formed in long doubles.
    """
    X, (m, L) = problem.X, problem.Y.shape
    if X.shape[1] > m:
        none = Multipliers(np.zeros(0, np.intp), problem.Y[:0], np.zeros(0))
        return images(none, problem, more=Enclosure(coefficients, np.zeros(m)), kind=np.longdouble)
    R = formulas.size_factor(np.arange(1, L + 1, dtype=np.longdouble), L, problem.similarity)
    labels = R[1:].T @ coefficients[:, 1:].reshape(-1, L, L)
    kind = rounding.precision(X.size * (1 + L * L))
    Wt: Any = np.hstack([coefficients[:, :1], labels.reshape(len(labels), -1)]).astype(kind)
    norms, A = row_norms(Wt).astype(np.float64), (X @ Wt).astype(np.float64, copy=False)
    errors = rounding.relative_error(3 * L, np.longdouble) * _lengths(coefficients, L)
    errors += rounding.relative_error(1, kind) * norms
    return Images(
        norm_squared=float(np.square(norms).sum()),
        empty=A[:, 0],
        labels=A[:, 1:].reshape(m, R.shape[1], L),
        R=R.astype(np.float64),
        norm_squared_bound=float(np.square(norms + errors).sum()),
        drift=math.sqrt(2) * (abs(X) @ errors),
        noise=rounding.lead_errors(X, norms, A, kind),
    )


def _lengths(coefficients: Floats, L: int) -> Floats:
    """Return, for each row, the summed lengths of its parts of each size s. ‖R[s]‖² is 1 / s."""
    parts = np.hypot.reduce(abs(coefficients[:, 1:]).reshape(-1, L, L), axis=2)
    return abs(coefficients[:, 0]) + parts @ np.arange(1, L + 1) ** -0.5


def _coefficients(
    alpha: Multipliers, problem: LabelingProblem, kind: type, more: Enclosure | None
) -> tuple[Floats, Floats, Floats]:
    """Return R, A with W = AᵀX, and for each row of A the summed lengths of its terms.

    Column 0 of A is the coordinate of ∅.
    """
    Y, (m, L) = problem.Y, problem.Y.shape
    shared, s, t = counts(alpha, Y)
    distances = np.sqrt(formulas.distance_squared(shared, s.astype(kind), t, problem.similarity))
    c = alpha.values / distances
    moved, first = np.unique(alpha.rows, return_index=True)
    on_truth = np.add.reduceat(c, first)  # Sums pairwise, so long rows keep their digits.

    # Row i of A is Σ weight · φ(set) over its truth and its rivals.
    rows, weights = np.concatenate([moved, alpha.rows]), np.concatenate([on_truth, -c])
    sets = np.concatenate([Y[moved], alpha.rivals])
    sizes = np.concatenate([Y[moved].sum(axis=1), s])
    used = np.arange(1, L + 1) if more else np.flatnonzero(np.bincount(sizes)[1:]) + 1

    member, label = np.divmod(np.flatnonzero(sets), L)
    cell = (rows * len(used) + np.searchsorted(used, sizes))[member] * L + label
    by_size: Any = np.zeros(m * len(used) * L, kind)
    np.add.at(by_size, cell, weights[member])
    R = formulas.size_factor(used.astype(kind), L, problem.similarity)
    A: Any = np.zeros((m, 1 + R.shape[1] * L), kind)
    np.add.at(A[:, 0], rows[sizes == 0], weights[sizes == 0])
    magnitudes: Any = np.bincount(rows, abs(weights).astype(np.float64), minlength=m)
    if more:
        A[:, 0] += more.value[:, 0]
        by_size += more.value[:, 1:].ravel()
        magnitudes = magnitudes + _lengths(more.value, L)
    np.matmul(R[used].T, by_size.reshape(m, len(used), L), out=A[:, 1:].reshape(m, R.shape[1], L))
    return R.astype(np.float64), A, magnitudes


def _by_used_column(X: Matrix) -> Matrix:
    """Return CSR X as CSC, with no more columns than it has entries."""
    if X.shape[1] > X.nnz:
        used, indices = np.unique(X.indices, return_inverse=True)
        X = sp.csr_array((X.data, indices, X.indptr), (X.shape[0], len(used)))
    return X.tocsc()


def _through(X: Matrix, A: Floats, squares: Floats) -> Floats:
    """Return XWᵀ for W = AᵀX, and add the squared norm of each column of W to `squares`."""
    Wt = X.T.dot(A)  # For long doubles, `dot` is quicker than `@`.
    squares += np.einsum("fk,fk->f", Wt, Wt)
    return X.dot(Wt)
