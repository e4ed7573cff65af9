"""Ridge regression in F-space in closed form, from F values alone.

The optimum is W = Φᵀ(XXᵀ + λI)⁻¹X = ΦᵀX(XᵀX + λI)⁻¹, where row i of Φ is φ(L_i). So a set A scores
Σ_i β_i(x) F(L_i, A), with the weights β(x) of ordinary ridge regression. As F(L_i, A) is linear in
a row of 0/1 that marks the size and the labels of L_i, it is enough to regress those marks.
A row of weight c is that row and its marks, each times √c.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from reference.dual.clock import Clock
from reference.dual.labeling import kernel
from reference.errors import TooLargeError
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import FSpaceRidgeSolution
from reference.solutions.expansion import dense

MAX_SIDE = 15_000  # Of the Gram matrix, which then takes 1.8 GB.
MAX_COEFFICIENTS = 200_000_000  # 1.6 GB.
BATCH_ENTRIES = 2**21
# A Gram matrix is avoided if ‖X‖_F² / λ, which bounds its condition number, is above the first of
# these, and a QR factorisation takes no more operations than the second.
MAX_CONDITION, MAX_QR_WORK = 1e8, 2 * 10**9
EPSILON = float(np.finfo(float).eps)


def closed_form(X: Any, targets: Any, inverse: Callable[[Any], Any], wide: bool) -> Any:
    """Return (XXᵀ + λI)⁻¹ targets if `wide`, and otherwise (XᵀX + λI)⁻¹ Xᵀ targets.

    `inverse` applies (`gram(X, wide)` + λI)⁻¹. The second result is Xᵀ times the first.
    """
    return inverse(targets if wide else X.T @ targets)


def gram(X: Any, wide: bool) -> Any:
    """Return XXᵀ if `wide`, and otherwise XᵀX."""
    return X @ X.T if wide else X.T @ X


def left_out_error(squared_residual: Any, one_minus_leverage: Any) -> Any:
    """Return ‖φ(L_i) - W x_i‖² for the W trained without sample i, from the W trained with it.

    The leverage of sample i is entry (i, i) of X(XᵀX + λI)⁻¹Xᵀ.
    """
    return squared_residual / one_minus_leverage**2


def solve(
    problem: FSpaceRidgeProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: Any = None,
) -> FSpaceRidgeSolution:
    """Return the closed form. It is one factorisation, applied to a batch of columns at a time.

    The time limit is checked after each batch, and leaves the later coefficients at 0.
    """
    clock = Clock(time_limit)
    X, features, wide = _used_features(problem.X)
    spread = _roots(problem.row_weights)
    scaled = X if problem.sample_weight is None else spread @ X
    if _needs_least_squares(scaled, problem.ridge):
        marks = Marks.of(problem.Y, len(features))
        coefficients = np.zeros((len(features), marks.width))
        G = spread @ marks.G
        coefficients[:, marks.columns] = _least_squares(dense(scaled), G, problem.ridge)
        return FSpaceRidgeSolution(problem, coefficients, marks.sizes, features)
    marks = Marks.of(problem.Y, min(X.shape))
    coefficients = np.zeros((min(X.shape), marks.width))
    if len(features):
        if wide:
            spread = _copies(X, problem.row_weights)
        X, G = spread.T @ X if wide else scaled, spread.T @ marks.G
        inverse = _inverse(dense(gram(X, wide)), problem.ridge)
        for part in _batches(G.shape[1], len(coefficients)):
            solved = closed_form(X, G[:, part], inverse, wide)
            coefficients[:, marks.columns[part]] = spread @ solved if wide else solved
            if clock.expired:
                break
    return FSpaceRidgeSolution(problem, coefficients, marks.sizes, None if wide else features)


def leave_one_out(problem: FSpaceRidgeProblem, ridges: Floats) -> Floats:
    """Return, for each of `ridges`, the mean of ‖φ(L_i) - W x_i‖² with W trained without i.

    The mean is under the row weights. As a weight of k is k copies, one copy is left out: a weight
    falls by 1, or to 0 if it is less than 1.

    One eigendecomposition serves every ridge. `problem.ridge` plays no part. The error is infinite
    for a ridge so small beside X that rounding would decide it.
    """
    X, _, wide = _used_features(problem.X)
    marks, c = Marks.of(problem.Y, min(X.shape)), problem.row_weights
    X, targets = X if problem.sample_weight is None else _roots(c) @ X, _roots(c) @ marks.G
    share = 1 / np.maximum(c, 1)  # Of a row's weight, and so of its leverage, that is left out.
    spectrum, V = scipy.linalg.eigh(dense(gram(X, wide)), overwrite_a=True, driver="evd")
    spectrum = spectrum.clip(min=0)
    projected = closed_form(X, targets, lambda B: (B.T @ V).T, wide)
    usable = np.flatnonzero(ridges > 1e3 * EPSILON * spectrum.max(initial=0))
    errors = np.full(len(ridges), np.inf)
    errors[usable] = 0
    for rows in _batches(X.shape[0], max(projected.shape)):
        U, G = V[rows] if wide else X[rows] @ V, targets[rows].toarray()
        for j in usable:
            if wide:  # I - H = U diag(λ / (spectrum + λ)) Uᵀ, which needs no subtraction.
                scaled = U * (ridges[j] / (spectrum + ridges[j]))
                R, remainder = scaled @ projected, (scaled * U).sum(axis=1)
            else:
                scaled = U / (spectrum + ridges[j])
                R, remainder = G - scaled @ projected, 1 - (scaled * U).sum(axis=1)
            remainder = 1 - share[rows] + share[rows] * remainder
            errors[j] += left_out_error((R @ marks.M * R).sum(axis=1), remainder).sum()
    return errors / c.sum()


@dataclass(frozen=True, eq=False)
class Marks:
    """Sparse G (n, q) and M (q, q) with F(L_i, L_j) = (G M Gᵀ)[i, j].

    G has a column for each pair of a set size and a label that occurs, and one for ∅ if that does.
    These are the `columns`, out of `width`, of a solution's coefficients over `sizes`.
    """

    G: Matrix
    M: Matrix
    columns: Ints
    width: int
    sizes: Ints

    @classmethod
    def of(cls, Y: Bools, n_rows: int) -> "Marks":
        """Mark the label sets Y, unless `n_rows` rows of coefficients would be too many."""
        (n, L), counts = Y.shape, Y.sum(axis=1)
        sizes = np.unique(counts[counts > 0])
        width = 1 + len(sizes) * L
        if n_rows * width > MAX_COEFFICIENTS:
            raise TooLargeError(
                f"problem needs {n_rows * width:,} coefficients, for {L} labels in sets of "
                f"{len(sizes)} sizes, above the limit of {MAX_COEFFICIENTS:,}; keep the commonest "
                "labels, or use fewer samples or features"
            )
        rows, labels = kernel.members(Y).nonzero()
        place = np.where(labels == L, 0, 1 + np.searchsorted(sizes, counts)[rows] * L + labels)
        columns, first, index = np.unique(place, return_index=True, return_inverse=True)
        G = sp.csr_array((np.ones(len(rows)), (rows, index)), (n, len(columns)))
        label = sp.eye_array(L + 1, format="csr")[labels[first]]
        a, b = (label @ label.T).nonzero()
        size = counts[rows[first]]
        weights = kernel.size_weights(L, "dice")[size[a], size[b]]
        return cls(G, sp.csr_array((weights, (a, b))), columns, width, sizes)


def _used_features(X: Matrix) -> tuple[Matrix, Ints, bool]:
    """Return X without its all-zero columns, the columns kept, and whether it is wide."""
    features = np.unique(X.indices) if sp.issparse(X) else np.flatnonzero(X.any(axis=0))
    n, d = X.shape[0], len(features)
    if min(n, d) > MAX_SIDE:
        raise TooLargeError(
            f"problem has {n:,} samples and {d:,} features in use, both above the limit of "
            f"{MAX_SIDE:,}; bring either of them down to it"
        )
    if d < X.shape[1]:
        X = X[:, features]
    if sp.issparse(X) and 4 * X.nnz > n * d:
        X = X.toarray()
    return X, features.astype(np.intp), d >= n


def _needs_least_squares(X: Matrix, ridge: float) -> bool:
    """Return whether rounding in a Gram matrix could matter, and there is time to avoid one."""
    (n, d), entries = X.shape, X.data if sp.issparse(X) else X
    return (n + d) * d * d <= MAX_QR_WORK and np.vdot(entries, entries) > MAX_CONDITION * ridge


def _least_squares(X: Floats, targets: Matrix, ridge: float) -> Floats:
    """Return (XᵀX + λI)⁻¹ Xᵀ targets, by a QR factorisation of X stacked on √λ I.

    That rounds each feature only in its own units. The result has a row for each feature even if
    X is wide, since coefficients on samples would have to cancel in the large features.
    """
    n, d = X.shape
    Q, R = np.linalg.qr(np.vstack([X, np.sqrt(ridge) * np.eye(d)]))
    return scipy.linalg.solve_triangular(R, (targets.T @ Q[:n]).T)


def _roots(c: Floats) -> Matrix:
    return sp.diags_array(np.sqrt(c), format="csr")


def _copies(X: Matrix, c: Floats) -> Matrix:
    """Return P, with a column for each distinct row of X that holds c_i / √Σc at its copies.

    The samples PᵀX with the targets PᵀG, unweighted, give the same W. Left apart, copies with
    different labels would get huge coefficients of opposite signs, whose rounding W would keep.
    """
    X = sp.csr_array(X).sorted_indices()
    seen: dict[bytes, int] = {}
    keys = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    group = np.array([seen.setdefault(key, len(seen)) for key in keys])
    rows = np.flatnonzero(c)
    group = np.unique(group[rows], return_inverse=True)[1]
    entries = c[rows] / np.sqrt(np.bincount(group, c[rows]))[group]
    return sp.csr_array((entries, (rows, group)), (len(c), group.max() + 1))


def _inverse(S: Floats, ridge: float) -> Callable[[Matrix], Floats]:
    """Return the map B ↦ (S + ridge·I)⁻¹B.

    If S is singular and the ridge is lost in its rounding, the diagonal is raised by the least that
    lets it be factored. The certificate shows what that costs.
    """
    diagonal, lift = S.diagonal() + ridge, EPSILON
    np.fill_diagonal(S, diagonal)
    while True:
        try:
            factor = scipy.linalg.cho_factor(S, check_finite=False)
            return lambda B: scipy.linalg.cho_solve(factor, dense(B), check_finite=False)
        except scipy.linalg.LinAlgError:
            lift *= 10
            np.fill_diagonal(S, diagonal * (1 + lift))


def _batches(count: int, length: int) -> list[slice]:
    step = max(1, BATCH_ENTRIES // length)
    return [slice(start, start + step) for start in range(0, count, step)]
