"""Changes of variable under which a solver's absolute tolerances mean something on raw tables."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from reference.primal.linear import Linear
from reference.primal.solving.conic import Conic
from reference.problems.checks import Bools, Floats, Matrix

COLLINEAR = 0.1  # A column is replaced if less than this share of it lies outside the larger ones,
DEPENDENT = 1e-13  # and is taken to lie within them if so little is left that it may be rounding.


def basis(linear: Linear) -> tuple[Matrix, Matrix]:
    """Return T and B. If TV lists each w_c in turn, followed by its b_c, the scores are BV.

    B has no nearly collinear columns, as a timestamp and an intercept are. A solver would not see
    the direction in which they cancel, and would stop far from the optimum with small residuals.
    """
    n, intercept = linear.X.shape[0], linear.b is not None
    X = sp.hstack([linear.X, sp.csr_array(np.ones((n, int(intercept))))], "csr")
    order = np.argsort(linear.columns, kind="stable")
    ends = np.cumsum(np.bincount(linear.columns, minlength=linear.width))
    groups = np.split(np.vstack([linear.rows, linear.counted])[:, order], ends[:-1], axis=1)
    distinct = {group.tobytes(): group for group in groups}
    found = {key: _separated(X[rows], c > 0, intercept) for key, (rows, c) in distinct.items()}
    T, B = zip(*(found[group.tobytes()] for group in groups), strict=True)
    T, B = sp.block_diag(T, "csr"), sp.block_diag(B, "csr")[order.argsort()]
    # A step of 1 in V moves the terms of a score by about 1, even where they cancel.
    terms = sp.block_diag([abs(X[rows]) for rows, _ in groups], "csr") @ abs(T)
    seen = _largest(B[linear.counted].tocoo(), 0)
    reach = np.where(seen, seen, _largest(terms.tocoo(), 0))
    steps = sp.diags_array(1 / np.where(reach, reach, 1))
    return T @ steps, B @ steps


def _separated(X: Matrix, counted: Bools, intercept: bool) -> tuple[Matrix, Matrix]:
    """Return T and XT, in which a collinear column has lost its part along the larger ones.

    Pivoting keeps T's entries about 1 or less, so a penalty on W stays well conditioned. Only the
    intercept, which has no penalty, is put first whatever its size.
    """
    T, used = sp.eye_array(X.shape[1], format="csr"), np.unique(X[counted].indices)
    if len(used) < 2:
        return T, X
    A = X[counted][:, used].toarray()
    boost = np.ones(len(used))
    boost[-1] = 2 * abs(A).max() if intercept else 1
    R, pivots = scipy.linalg.qr(A * boost, mode="r", pivoting=True)
    R, left = R / boost[pivots], np.zeros(len(used))
    left[: len(R)] = abs(R.diagonal())
    left /= np.hypot.reduce(abs(R), axis=0)
    # Most columns of a wide, sparse table depend on the others, and would fill T to no purpose.
    is_spared = (np.arange(len(used)) >= len(R)) & ((A != 0).mean(axis=0)[pivots] < 1 / 10)
    live, ill = np.flatnonzero(left > DEPENDENT), np.flatnonzero((left < COLLINEAR) & ~is_spared)
    if not len(ill):
        return T, X
    parts = sp.coo_array(
        scipy.linalg.solve_triangular(R[live][:, live], np.triu(R, 1)[live][:, ill])
    )
    place = used[pivots]
    T -= sp.csr_array((parts.data, (place[live[parts.row]], place[ill[parts.col]])), T.shape)
    B = sp.coo_array(X @ T)
    is_noise = abs(X[counted] @ T).sum(axis=0) <= DEPENDENT * (abs(X[counted]) @ abs(T)).sum(axis=0)
    B.data[is_noise[B.col] & counted[B.row]] = 0
    return T, B


def equilibrated(
    conic: Conic, unit: float, weights: Bools, scores: Bools, least: Floats
) -> tuple[Conic, Floats, Matrix]:
    """Scale a program so that a step of 1 in a variable moves the objective by about `unit`.

    That sizes the variables of the objective. They size their rows, which size the other variables
    in them, and so on. The `weights`, which are in many rows, wait for all that can reach them.
    `scores` marks the rows that define the scores. No variable's size is under `least`.
    The new program's x and y are the original's once multiplied by the d and E that come with it.
    """
    R, heads = conic.cones.symmetries()
    A, b = sp.csr_array(abs(R @ conic.A)), abs(R @ conic.b)
    effect = abs(conic.c) / unit + np.sqrt(conic.P.diagonal() / unit)
    d, sizes = _reciprocal(effect) * ~weights, np.zeros(len(b))
    entries = A.tocoo()

    def row_sizes() -> Floats:
        return np.maximum(_largest(entries, 1, d), b)

    def reached(among: Bools | bool = True) -> Floats:
        rows = among * np.sqrt(_reciprocal(sizes))[heads].prod(axis=0)
        return _reciprocal(np.maximum(effect, _largest(entries, 0, rows)))

    def spread(by_constant: Bools, free: Bools | bool) -> None:
        while True:
            sizes[:] = np.where(sizes > 0, sizes, row_sizes() * (by_constant | (A @ d > 0)))
            found = reached() * (d == 0) * free
            if not found.any():
                return
            d[:] += found

    spread(A.sum(axis=1) == 0, ~weights)
    spread(A @ weights == 0, ~weights)  # Beyond the objective, constants size the rows.
    by_all, by_scores = reached()[weights], reached(scores)[weights]
    # A heavy penalty may fall on differences alone, and leave the weights as large as data allow.
    d[weights] = np.maximum(by_all, np.sqrt(by_all) * np.sqrt(by_scores) / 100)
    if by_scores.any():
        d[weights & (d == 0)] = np.median(by_scores[by_scores > 0])
    spread(A @ weights == 0, True)
    spread(b > 0, True)

    # A score that its other rows hardly see is still no larger than its weights can make it.
    most = A[scores].T @ (A[scores] @ (d * weights)) * ~weights
    d = np.where(most > 0, np.minimum(d, most), d)
    d = np.maximum(np.where(d, d, 1), least)
    sizes = row_sizes()
    rows = sp.diags_array(1 / np.sqrt(np.where(sizes, sizes, 1))[heads].prod(axis=0))
    D = sp.diags_array(d)
    A, b = sp.csc_array(R @ (rows @ (R @ conic.A) @ D)), R @ (rows @ (R @ conic.b))
    scaled = Conic(sp.csc_array(D @ conic.P @ D / unit), d * conic.c / unit, A, b, conic.cones)
    return scaled, d, unit * R @ rows @ R


def _largest(A: sp.coo_array, axis: int, scales: Floats | None = None) -> Floats:
    """Return the largest absolute value along an axis, once scaled along that axis."""
    values = A.data if scales is None else A.data * scales[A.coords[axis]]
    largest = np.zeros(A.shape[1 - axis])
    np.maximum.at(largest, A.coords[1 - axis], abs(values))
    return largest


def _reciprocal(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)
