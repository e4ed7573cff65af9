"""Newton's direction: solve (H + μI)E = -∇φ, by factorising if H is small and iterating if not."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask.lagrangian import Point
from reference.dual.multitask.losses import inner
from reference.dual.multitask.model import Model
from reference.problems.checks import Floats

# H is factorised whole up to this side.
MAX_DIRECT = 600
# Its diagonal blocks, one for each task, precondition if inverting them takes no more operations.
MAX_BLOCK_WORK = 10**9
# Conjugate gradients stop at this relative residual, or after this many iterations.
ACCURACY, MAX_ITERATIONS = 0.1, 500
# This share of the diagonal is added to it, to outweigh rounding.
JITTER = 1e-14


def is_small(model: Model) -> bool:
    """Return whether H is cheap to factorise."""
    return model.shape[0] * model.shape[1] <= MAX_DIRECT


def has_small_blocks(model: Model) -> bool:
    """Return whether the tasks' own Hessians are cheap to factorise."""
    d = model.shape[1]
    return sum(len(t.blocks) * (t.width * d) ** 3 for t in model.terms) <= MAX_BLOCK_WORK


def newton_direction(point: Point, mu: float, clock: Clock) -> Floats:
    """Return the solution E, or if H is not positive definite another direction of descent."""
    if is_small(point.model):
        factor = _cholesky(_hessian(point), mu)
        return -linalg.cho_solve((factor, True), point.gradient.ravel()).reshape(point.W.shape)
    inverse = _block_inverse if has_small_blocks(point.model) else _penalty_inverse
    return _conjugate_gradients(point, mu, inverse(point, mu), clock)


def loss_blocks(point: Point) -> list[Floats]:
    """Return the Hessian of each task's loss, Σ_i h_i ⊗ x_i x_iᵀ."""
    blocks: list[Floats] = []
    for term, loss, Z in zip(point.model.terms, point.losses, point.Z, strict=True):
        K, d = term.width, point.W.shape[1]
        H = np.empty((len(term.blocks), K, d, K, d))
        for j, unit in enumerate(np.eye(K)):
            h = loss.curvature(np.broadcast_to(unit, Z.shape))
            for t, block in enumerate(term.blocks):
                for k in range(j + 1):
                    H[t, j, :, k] = H[t, k, :, j] = block.gram(h[block.samples, k])
        blocks.extend(H.reshape(-1, K * d, K * d))
    return blocks


def _conjugate_gradients(
    point: Point, mu: float, precondition: Callable[[Floats], Floats], clock: Clock
) -> Floats:
    """Unlike SciPy's, this stops at negative curvature, so that its result always descends."""
    E, residual = np.zeros(point.W.shape), -point.gradient
    search = precondition(residual).copy()
    size = first = inner(residual, search)
    for _ in range(MAX_ITERATIONS):
        image = point.curvature(search)
        _add(image, mu, search)
        curvature = inner(search, image)
        if not curvature > 0:
            return E + search * (size / -curvature if curvature < 0 else 1)
        _add(E, size / curvature, search)
        _add(residual, -size / curvature, image)
        scaled = precondition(residual)
        size, previous = inner(residual, scaled), size
        if size <= ACCURACY**2 * first or clock.expired:
            break
        search *= size / previous
        search += scaled
    return E


def _add(Y: Floats, a: float, X: Floats) -> None:
    """Add aX to the C-contiguous Y, with no temporary array."""
    linalg.blas.daxpy(X.ravel(), Y.ravel(), a=a)


def _hessian(point: Point) -> Floats:
    size, model = point.W.size, point.model
    H = np.zeros((size, *point.W.shape))
    directions = np.eye(size).reshape(H.shape)
    model.penalised(H)[:] = point.envelope.curvature(model.penalised(directions))
    return H.reshape(size, size) + linalg.block_diag(*loss_blocks(point))


def _cholesky(H: Floats, mu: float) -> Floats:
    """Factorise H + μI, with μ raised as far as is needed to make that positive definite."""
    diagonal = abs(H.diagonal())
    while True:
        try:
            return linalg.cholesky(H + np.diag(mu + JITTER * diagonal), lower=True)
        except linalg.LinAlgError:
            mu = max(4 * mu, JITTER * diagonal.max(), np.finfo(float).tiny)


def _block_inverse(point: Point, mu: float) -> Callable[[Floats], Floats]:
    """Precondition by each task's own Hessian, which suits few features however they are scaled."""
    rows = np.pad(point.envelope.row_curvatures(), [(0, 0), *[(0, int(point.model.intercept))] * 2])
    roots = []
    for block, H in zip(point.model.blocks(), loss_blocks(point), strict=True):
        factor = _cholesky(H + linalg.block_diag(*rows[block.outputs]), mu)
        roots.append((block.outputs, linalg.lapack.dtrtri(factor, lower=True)[0]))

    def precondition(E: Floats) -> Floats:
        parts = [root @ E[outputs].ravel() @ root for outputs, root in roots]
        return np.concatenate(parts).reshape(E.shape)

    return precondition


def _penalty_inverse(point: Point, mu: float) -> Callable[[Floats], Floats]:
    """Precondition by the penalty's Hessian and the diagonal of the loss's, which suits text."""
    diagonal = np.full(point.W.shape, mu)
    for term, loss, Z in zip(point.model.terms, point.losses, point.Z, strict=True):
        units = np.eye(term.width)
        h = np.column_stack([loss.curvature(np.broadcast_to(u, Z.shape)) @ u for u in units])
        for block in term.blocks:
            diagonal[block.outputs] += (block.squares @ abs(h[block.samples])).T
    apply = point.envelope.preconditioner(point.model.penalised(diagonal))
    if not point.model.intercept:
        return apply
    return lambda E: np.column_stack([apply(E[:, :-1]), E[:, -1] / diagonal[:, -1]])
