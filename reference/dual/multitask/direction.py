"""Newton's direction: solve (H + μI)E = -∇φ, by preconditioned conjugate gradients if they can."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask.lagrangian import Point
from reference.dual.multitask.losses import inner
from reference.dual.multitask.magnitudes import identity
from reference.dual.multitask.model import Model
from reference.dual.multitask.terms import Graph
from reference.problems.checks import Floats

# H's diagonal blocks, one for each row of W, precondition if they take no more operations.
MAX_BLOCK_WORK = 10**9
# They may take so many entries, or so many copies of X, W and the scores.
FEW_ENTRIES, COPIES = 10**5, 4
# Conjugate gradients stop at this relative residual, or after this many iterations.
ACCURACY, MAX_ITERATIONS = 0.1, 500
# This share of the diagonal is added to it, to outweigh rounding.
JITTER = 1e-14
Linear = Callable[[Floats], Floats]


def has_small_blocks(model: Model, count: int) -> bool:
    """Return whether the Hessians of so many single rows of W are cheap to factorise."""
    return count * model.shape[1] ** 3 <= MAX_BLOCK_WORK


def has_room(model: Model, count: int, least: int = FEW_ENTRIES) -> bool:
    """Return whether so many blocks take memory in proportion to the data, or `least` entries."""
    (rows, d), held = model.shape, 0
    for group in model.groups:
        held += sum(X.size for X in group.tables) + group.blocks[-1].samples.stop * group.width
    return count == 1 or count * d**2 <= max(least, COPIES * (held + rows * d))


class Directions:
    """Finds the solution E, or if H is not positive definite another direction of descent.

    Where a block for each row would outgrow the data, the rows pool theirs, until that once takes
    about as long as to form them all.
    """

    pools = True

    def __call__(self, point: Point, mu: float, clock: Clock) -> Floats:
        model, (rows, d) = point.model, point.W.shape
        solve = partial(_conjugate_gradients, point, mu, clock)
        if not has_small_blocks(model, rows):
            return solve(_penalty_inverse(point, mu))[0]
        if self.pools and not has_room(model, rows):
            E, self.pools = solve(_pooled_inverse(point, mu, clock), d)
            if self.pools or clock.expired:
                return E
        return solve(_block_inverse(point, mu, clock))[0]


def _conjugate_gradients(
    point: Point, mu: float, clock: Clock, precondition: Linear, limit: int = MAX_ITERATIONS
) -> tuple[Floats, bool]:
    """Return E, and whether they ended within the limit.

    Unlike SciPy's, this stops at negative curvature, so that its result always descends.
    """
    E, residual = np.zeros(point.W.shape), -point.gradient
    search = precondition(residual).copy()
    size = first = inner(residual, search)
    for iteration in range(limit):
        if iteration == E.size:  # But for rounding, they would have ended by now.
            return _factorised(point, mu, clock), True
        image = point.curvature(search)
        _add(image, mu, search)
        curvature = inner(search, image)
        if not curvature > 0:
            return E + search * (size / -curvature if curvature < 0 else 1), True
        _add(E, size / curvature, search)
        _add(residual, -size / curvature, image)
        scaled = precondition(residual)
        size, previous = inner(residual, scaled), size
        if size <= ACCURACY**2 * first or clock.expired:
            return E, True
        search *= size / previous
        search += scaled
    return E, False


def _factorised(point: Point, mu: float, clock: Clock) -> Floats:
    """Solve the system outright, with a product by H for each entry of W."""
    H = []
    for E in identity(point.W):
        clock.tick()
        H.append(point.curvature(E).ravel())
    solved = linalg.cho_solve((_cholesky(np.array(H), mu), True), point.gradient.ravel())
    return -solved.reshape(point.W.shape)


def _add(Y: Floats, a: float, X: Floats) -> None:
    """Add aX to the C-contiguous Y, with no temporary array."""
    linalg.blas.daxpy(X.ravel(), Y.ravel(), a=a)


def _cholesky(H: Floats, mu: float) -> Floats:
    """Factorise H + μI, with μ raised until that is positive definite."""
    diagonal = abs(H.diagonal())
    while True:
        L, has_failed = linalg.lapack.dpotrf(H + np.diag(mu + JITTER * diagonal), lower=True)
        if not has_failed:
            return L
        if not np.isfinite(mu := max(4 * mu, JITTER * diagonal.max(), np.finfo(float).tiny)):
            raise np.linalg.LinAlgError


def _inverses(roots: Floats) -> Linear:
    """Overwrite these blocks, and return the map that applies each inverse to its own matrix."""
    for H in roots:
        H[:] = linalg.lapack.dtrtri(_cholesky(H, 0), lower=True)[0]
    return lambda E: each(roots.mT, each(roots, E))


def each(H: Floats, E: Floats) -> Floats:
    """Return H @ E. If one H serves a stack of vectors, a single product is much the faster."""
    return (E[:, :, 0] @ H[0].T)[:, :, None] if len(H) == E.shape[2] == 1 else H @ E


def row_solver(model: Model, inverses: Linear, H: Floats, P: Floats) -> Linear:
    """Invert a Hessian in which the tasks' rows meet only through v, by eliminating them.

    Row r has H_r from the loss and P_r from the penalty, and `inverses` applies the (H_r + P_r)⁻¹.
    What is left for v is 2·shared + Σ_r H_r (H_r + P_r)⁻¹ P_r, in which nothing cancels. A graph
    may join the rows within `inverses`, since it costs nothing to move all tasks alike. One H and
    one P may stand for all.
    """
    if not model.n_shared:
        return lambda E: inverses(E[:, :, None])[:, :, 0]
    d = model.shape[1]
    by_task = -1, min(model.n_shared, len(H)), d, d
    follows = (inverses(H) * model.is_feature).reshape(by_task)  # How far a row gives way to v.
    left = (follows.mT @ (P + JITTER * H * np.eye(d)).reshape(by_task)).sum(axis=0)
    left *= model.is_feature * (model.n_own / model.n_shared / len(follows))
    inverse_for_v = _inverses((left + left.mT) / 2 + 2 * model.shared * np.eye(d))

    def solve(E: Floats) -> Floats:
        own = E[: model.n_own].reshape(-1, model.n_shared, d, 1)
        v = inverse_for_v(model.common(E)[:, :, None] - (follows.mT @ own).sum(axis=0))
        own = inverses(own.reshape(-1, d, 1)).reshape(own.shape) - follows @ v
        return np.concatenate([own.reshape(-1, d), v[:, :, 0]])

    return solve


def _block_inverse(point: Point, mu: float, clock: Clock) -> Linear:
    """Precondition by each row's own Hessian, which suits few features however they are scaled."""
    model = point.model
    H = np.concatenate(
        [
            block.grams(h[block.samples], clock)
            for group, h in zip(model.groups, _curvatures(point), strict=True)
            for block in group.blocks
        ]
    )
    band = model.graph if model.graph and model.graph.is_narrow else None
    return _with_terms(point, mu, H, lambda A: A, band)


def _pooled_inverse(point: Point, mu: float, clock: Clock) -> Linear:
    """Precondition by the mean of the rows' Hessians, scaled to the diagonal of each."""
    model, pairs = point.model, zip(point.model.groups, _curvatures(point), strict=True)
    H = np.sum([group.gram(h.sum(axis=1), clock) for group, h in pairs], axis=0) / model.n_own
    inverse = _with_terms(point, mu, H, lambda A: A.mean(axis=0, keepdims=True))
    scale = _diagonal(point, mu)
    model.penalised(scale)[:] += point.terms[0].row_diagonals()
    own, model.common(scale)[:] = scale[: model.n_own], 1
    own[:] = np.sqrt(own.mean(axis=0) / own)
    return lambda E: scale * inverse(scale * E)


def _curvatures(point: Point) -> list[Floats]:
    """Return the loss's second derivative by each score, with any negative one turned."""
    return [abs(t.loss.diagonal(Z)) for t, Z in zip(point.model.groups, point.Z, strict=True)]


def _with_terms(
    point: Point, mu: float, H: Floats, pooled: Linear, band: Graph | None = None
) -> Linear:
    """Invert the loss's blocks H plus those of the terms, as `pooled` combines their rows."""
    model, P = point.model, np.zeros(H.shape)
    for term, envelope in zip(model.terms, point.terms, strict=True):
        if term is not band:
            n = model.is_feature.sum()
            (H if term.with_shared else P)[:, :n, :n] += envelope.row_blocks(pooled)
    np.einsum("rjj->rj", P)[:] += mu
    return row_solver(model, band.inverses(H + P) if band else _inverses(H + P), H, P)


def _diagonal(point: Point, mu: float) -> Floats:
    """Return the diagonal of H + μI, but for the penalty's part."""
    model = point.model
    diagonal = np.zeros((model.n_own, model.shape[1]))
    for group, h in zip(model.groups, _curvatures(point), strict=True):
        group.squared.adjoint(h, diagonal)
    diagonal = model.gathered(diagonal) + mu
    model.common(diagonal)[:] += 2 * model.shared
    return model.add_adjoints(diagonal, model.others, [term.diagonal for term in point.terms[1:]])


def _penalty_inverse(point: Point, mu: float) -> Linear:
    """Precondition by the penalty's Hessian and the diagonal of the loss's, which suits text."""
    model, diagonal = point.model, _diagonal(point, mu)
    of_penalised = point.terms[0].preconditioner(model.penalised(diagonal))
    if not (model.intercept or model.n_shared):
        return of_penalised

    def apply(E: Floats) -> Floats:
        result = E / diagonal
        model.penalised(result)[:] = of_penalised(model.penalised(E))
        return result

    return apply
