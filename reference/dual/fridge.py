"""Ridge regression in F-space in closed form, from F values alone.

The optimum is W = Φᵀ(XXᵀ + λI)⁻¹X = ΦᵀX(XᵀX + λI)⁻¹, where row i of Φ is φ(L_i). So a set A scores
Σ_i β_i(x) F(L_i, A), with the weights β(x) of ordinary ridge regression. As F(L_i, A) is linear in
a row of 0/1 that marks the size and the labels of L_i, it is enough to regress those marks.
A row of weight c is that row and its marks, each times √c.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from reference.dual import cholesky
from reference.dual.clock import Clock
from reference.dual.labeling import kernel
from reference.errors import TooLargeError
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import FSpaceRidgeSolution
from reference.solutions.expansion import dense, group_by_size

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
    clock, c, ridge = Clock(time_limit), problem.row_weights, problem.ridge
    X, features = _used_features(problem.X)
    n, d = X.shape
    by_qr = (n + d) * d * d <= MAX_QR_WORK and c @ (X * X).sum(axis=1) > MAX_CONDITION * ridge
    wide = d >= n and not by_qr  # Coefficients on samples would have to cancel in large features.
    sizes, marks = _marks(problem.Y, n if wide else d)
    coefficients = np.zeros((n if wide else d, marks.shape[1]))

    P = _copies(X, c) if wide else sp.diags_array(np.sqrt(c))
    if wide or problem.sample_weight is not None:
        X, marks = P.T @ X, P.T @ marks
    regress = _least_squares(dense(X), ridge) if by_qr else _normal_equations(X, ridge, wide)
    used = np.unique(marks.nonzero()[1])
    for part in _batches(len(used), len(coefficients)):
        solved = regress(marks[:, used[part]])
        coefficients[:, used[part]] = P @ solved if wide else solved
        if clock.expired:
            break
    return FSpaceRidgeSolution(problem, coefficients, sizes, None if wide else features)


def leave_one_out(problem: FSpaceRidgeProblem, ridges: Floats) -> Floats:
    """Return, for each of `ridges`, the mean of ‖φ(L_i) - W x_i‖² with W trained without i.

    The mean is under the row weights. As a weight of k is k copies, one copy is left out: a weight
    falls by 1, or to 0 if it is less than 1.

    One eigendecomposition serves every ridge. `problem.ridge` plays no part. The error is infinite
    for a ridge so small beside X that rounding would decide it.
    """
    X, c, L = _used_features(problem.X)[0], problem.row_weights, problem.Y.shape[1]
    wide, (sizes, marks) = X.shape[1] >= X.shape[0], _marks(problem.Y, min(X.shape))
    # F(L_i, L_j) = (marks M marksᵀ)[i, j]. Only the marks that occur matter.
    among_sizes = kernel.dice_weight(sizes[:, None], sizes)
    M = sp.block_diag([sp.eye_array(1), sp.kron(among_sizes, sp.eye_array(L), "csr")], "csr")
    used, roots = np.unique(marks.indices), sp.diags_array(np.sqrt(c))
    M, targets = M[used][:, used], roots @ marks[:, used]
    X = X if problem.sample_weight is None else roots @ X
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
            errors[j] += left_out_error((R @ M * R).sum(axis=1), remainder).sum()
    return errors / c.sum()


def _marks(Y: Bools, n_rows: int) -> tuple[Ints, Matrix]:
    """Return `group_by_size(Y)`, unless `n_rows` rows of coefficients for it would be too many."""
    sizes, marks = group_by_size(Y)
    if n_rows * marks.shape[1] > MAX_COEFFICIENTS:
        raise TooLargeError(
            f"problem needs {n_rows * marks.shape[1]:,} coefficients, for {Y.shape[1]} labels in "
            f"sets of {len(sizes)} sizes, above the limit of {MAX_COEFFICIENTS:,}; keep the "
            "commonest labels, or use fewer samples or features"
        )
    return sizes, marks


def _used_features(X: Matrix) -> tuple[Matrix, Ints]:
    """Return X without its all-zero columns, and the columns kept."""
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
    return X, features.astype(np.intp)


def _least_squares(X: Floats, ridge: float) -> Callable[[Matrix], Floats]:
    """Return G ↦ (XᵀX + λI)⁻¹ Xᵀ G, by a QR factorisation of X stacked on √λ I.

    That rounds each feature only in its own units.
    """
    n, d = X.shape
    Q, R = np.linalg.qr(np.vstack([X, np.sqrt(ridge) * np.eye(d)]))
    return lambda G: scipy.linalg.solve_triangular(R, (G.T @ Q[:n]).T)


def _normal_equations(X: Matrix, ridge: float, wide: bool) -> Callable[[Matrix], Floats]:
    """Return `closed_form` as a function of the targets, by a Cholesky factorisation.

    If the Gram matrix is singular and the ridge is lost in its rounding, its diagonal is raised.
    The certificate shows what that costs.
    """
    R = cholesky.factor(dense(gram(X, wide)), ridge)
    return lambda G: closed_form(X, G, lambda B: cholesky.solve(R, dense(B)), wide)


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


def _batches(count: int, length: int) -> list[slice]:
    step = max(1, BATCH_ENTRIES // max(length, 1))
    return [slice(start, start + step) for start in range(0, count, step)]
