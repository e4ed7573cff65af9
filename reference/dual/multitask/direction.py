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
# Its diagonal blocks, one for each row of W, precondition if they take no more operations.
MAX_BLOCK_WORK = 10**9
# Conjugate gradients stop at this relative residual, or after this many iterations.
ACCURACY, MAX_ITERATIONS = 0.1, 500
# This share of the diagonal is added to it, to outweigh rounding.
JITTER = 1e-14


def is_small(model: Model) -> bool:
    """Return whether H is cheap to factorise."""
    return model.shape[0] * model.shape[1] <= MAX_DIRECT


def has_small_blocks(model: Model) -> bool:
    """Return whether the Hessians of the single rows of W are cheap to factorise."""
    return model.shape[0] * model.shape[1] ** 3 <= MAX_BLOCK_WORK


def newton_direction(point: Point, mu: float, clock: Clock) -> Floats:
    """Return the solution E, or if H is not positive definite another direction of descent."""
    if is_small(point.model):
        factor = _cholesky(_hessian(point, clock), mu)
        return -linalg.cho_solve((factor, True), point.gradient.ravel()).reshape(point.W.shape)
    if has_small_blocks(point.model):
        return _conjugate_gradients(point, mu, _block_inverse(point, mu, clock), clock)
    return _conjugate_gradients(point, mu, _penalty_inverse(point, mu), clock)


def row_blocks(point: Point, clock: Clock) -> Floats:
    """Return the Hessian of the loss by each row of W alone, with any negative curvature turned."""
    blocks = []
    for term, Z in zip(point.model.terms, point.Z, strict=True):
        h = abs(term.loss.diagonal(Z))
        blocks += [block.grams(h[block.samples], clock) for block in term.blocks]
    return np.concatenate(blocks)


def _task_blocks(point: Point, clock: Clock) -> list[Floats]:
    """Return the Hessian of each task's loss, Σ_i h_i ⊗ x_i x_iᵀ."""
    blocks: list[Floats] = []
    for term, loss, Z in zip(point.model.terms, point.losses, point.Z, strict=True):
        K, d = term.width, point.W.shape[1]
        H = np.empty((len(term.blocks), K, d, K, d))
        for j, unit in enumerate(np.eye(K)):
            h = loss.curvature(np.broadcast_to(unit, Z.shape))
            for t, block in enumerate(term.blocks):
                grams = block.grams(h[block.samples, : j + 1], clock)
                H[t, : j + 1, :, j], H[t, j, :, : j + 1] = grams, grams.swapaxes(0, 1)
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


def _hessian(point: Point, clock: Clock) -> Floats:
    size, model = point.W.size, point.model
    H = np.zeros((size, *point.W.shape))
    directions = np.eye(size).reshape(H.shape)
    model.penalised(H)[:] = point.envelope.curvature(model.penalised(directions))
    return H.reshape(size, size) + linalg.block_diag(*_task_blocks(point, clock))


def _cholesky(H: Floats, mu: float) -> Floats:
    """Factorise H + μI, or a stack of them, with μ raised until that is positive definite."""
    diagonal, eye = abs(H.diagonal(axis1=-2, axis2=-1)), np.eye(H.shape[-1])
    while True:
        try:
            return np.linalg.cholesky(H + eye * (mu + JITTER * diagonal[..., None])).astype(float)
        except np.linalg.LinAlgError:
            mu = max(4 * mu, JITTER * diagonal.max(), np.finfo(float).tiny)


def _block_inverse(point: Point, mu: float, clock: Clock) -> Callable[[Floats], Floats]:
    """Precondition by each row's own Hessian, which suits few features however they are scaled."""
    rows = np.pad(point.envelope.row_curvatures(), [(0, 0), *[(0, int(point.model.intercept))] * 2])
    factors = _cholesky(row_blocks(point, clock) + rows, mu)
    roots = np.array([linalg.lapack.dtrtri(factor, lower=True)[0] for factor in factors])
    return lambda E: (roots.mT @ (roots @ E[:, :, None]))[:, :, 0]


def _penalty_inverse(point: Point, mu: float) -> Callable[[Floats], Floats]:
    """Precondition by the penalty's Hessian and the diagonal of the loss's, which suits text."""
    diagonal = np.full(point.W.shape, mu)
    for term, Z in zip(point.model.terms, point.Z, strict=True):
        h = term.loss.diagonal(Z)
        for block in term.blocks:
            diagonal[block.outputs] += (block.squares @ abs(h[block.samples])).T
    apply = point.envelope.preconditioner(point.model.penalised(diagonal))
    if not point.model.intercept:
        return apply
    return lambda E: np.column_stack([apply(E[:, :-1]), E[:, -1] / diagonal[:, -1]])
