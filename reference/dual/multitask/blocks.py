"""Invert a Hessian that has a d x d block for each row of W, and joins rows by v or a graph."""

import sys
from functools import partial

import numpy as np
from scipy import linalg

from reference.dual.multitask.hessians import Linear
from reference.dual.multitask.model import Model
from reference.dual.multitask.terms import Graph
from reference.problems.checks import Floats

MAX_WORK = 10**9  # Operations, in a factorisation.
COPIES = 4  # The blocks may take the memory of so many copies of X, W and the scores.
JITTER = 1e-14  # This share of the diagonal is added to it, to outweigh rounding.


def are_cheap(model: Model, count: int) -> bool:
    """Return whether so many blocks are cheap to factorise."""
    return count * model.shape[1] ** 3 <= MAX_WORK


def have_room(model: Model, count: int, least: int) -> bool:
    """Return whether so many blocks take memory in proportion to the data, or `least` entries."""
    rows, d = model.shape
    held = sum(table.X.size for table in model.tables) + model.tables[-1].span.stop + rows * d
    return count == 1 or count * d**2 <= max(least, COPIES * held)


def can_diagonalise(model: Model) -> bool:
    """Return whether the graph's eigenvectors are cheap."""
    return model.n_own**3 <= MAX_WORK


def has_narrow_band(graph: Graph, d: int) -> bool:
    """Return whether a band is cheap. It is on long thin graphs, where the diagonal does worst."""
    order, p, q, _ = graph.band
    return len(order) * (1 + int(max(p - q, default=0))) ** 2 * d**3 <= MAX_WORK


def cholesky(H: Floats) -> Floats:
    """Return the upper factor of H, with its diagonal raised until that is positive definite."""
    raised = JITTER * abs(H.diagonal()) + sys.float_info.min
    while True:
        R = np.array(H, order="F")
        R.ravel("F")[:: len(R) + 1] += raised
        R, has_failed = linalg.lapack.dpotrf(R, overwrite_a=True)
        if not has_failed:
            return R
        raised *= 4
        if not np.isfinite(raised).all():
            raise np.linalg.LinAlgError


def invert(blocks: Floats) -> Floats:
    """Overwrite each block with its inverse, and return them."""
    for H in blocks:
        root = linalg.lapack.dtrtri(cholesky(H), overwrite_c=True)[0]
        np.matmul(root, root.T, out=H)
    return blocks


def each(H: Floats, E: Floats) -> Floats:
    """Return H @ E. If one H serves a stack of vectors, a single product is much the faster."""
    return (E[:, :, 0] @ H[0].T)[:, :, None] if len(H) == E.shape[2] == 1 else H @ E


def inverse(
    model: Model, H: Floats, P: Floats, graph: Graph | None, invert: Linear = invert
) -> Linear:
    """Return the inverse, where row r has H_r by its whole weights and P_r by its own.

    One H or one P may stand for all. Once the tasks' rows are eliminated, what is left for v is
    2·shared + Σ_r H_r (H_r + P_r)⁻¹ P_r, in which nothing cancels. The graph has no part in that,
    since it costs nothing to move all tasks alike.
    """
    total, d = H + P, model.shape[1]
    if graph is None:
        by_row: Linear = partial(each, invert(total))
    elif len(total) == 1 and can_diagonalise(model):
        by_row = _diagonalised(model, graph, total[0])
    else:
        H = np.broadcast_to(H, (model.n_own, d, d))
        by_row = _banded(model, graph, np.broadcast_to(total, H.shape))
    if not model.shared:
        return lambda E: by_row(E[:, :, None])[:, :, 0]

    follows = by_row(H) * model.is_feature  # How far each row gives way to v.
    left = follows.mT @ (P + JITTER * H * np.eye(d))
    by_task = -1, min(model.width, len(H)), d, d
    follows, left = follows.reshape(by_task), left.reshape(by_task).mean(axis=0)
    left *= model.is_feature * (model.n_own / model.width)
    for_v = np.linalg.inv((left + left.mT) / 2 + 2 * model.shared * np.eye(d))

    def solve(E: Floats) -> Floats:
        own = E[: model.n_own].reshape(-1, model.width, d, 1)
        v = for_v @ (model.common(E)[:, :, None] - (follows.mT @ own).sum(axis=0))
        own = by_row(own.reshape(-1, d, 1)).reshape(own.shape) - follows @ v
        return np.concatenate([own.reshape(-1, d), v[:, :, 0]])

    return solve


def _diagonalised(model: Model, graph: Graph, H: Floats) -> Linear:
    """Invert the graph's Hessian plus one H for each row of W, by the eigenvectors of both."""
    R = cholesky(H)
    a, U = np.linalg.eigh(graph.laplacian.toarray())
    b, Q = linalg.eigh(np.diag(1.0 * model.is_feature), R.T @ R)
    scale = 1 / (1 + np.outer(np.where(a > JITTER * a[-1], a, 0), b.clip(0)))

    def apply(E: Floats) -> Floats:
        if len(E) == 1:  # It is the same for all rows, which the graph leaves free.
            return Q @ (Q.T @ E)
        return (U @ (scale * (U.T @ E.transpose(2, 0, 1) @ Q)) @ Q.T).transpose(1, 2, 0)

    return apply


def _banded(model: Model, graph: Graph, H: Floats) -> Linear:
    """Invert the graph's Hessian plus a block H_r for each row of W, as a band matrix."""
    (rows, d, _), (order, p, q, entries) = H.shape, graph.band
    band = np.zeros((rows, d, max(p - q, default=0) * d + d))
    i, j = np.tril_indices(d)
    band[:, j, i - j] = H[:, i, j][order]
    band[q, : model.n_features, (p - q) * d] += entries[:, None]
    band[:, :, 0] *= 1 + 10 * JITTER
    factor = linalg.cholesky_banded(band.reshape(rows * d, -1).T, True, True, False), True

    def apply(E: Floats) -> Floats:
        solved = linalg.cho_solve_banded(factor, E[order].reshape(rows * d, -1), True, False)
        return solved.reshape(E.shape)[np.argsort(order)]

    return apply
