"""Newton's direction: solve (H + μI)E = -∇φ, by preconditioned conjugate gradients if they can."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask.lagrangian import Point
from reference.dual.multitask.losses import inner
from reference.dual.multitask.magnitudes import identity
from reference.dual.multitask.model import Model
from reference.problems.checks import Floats

# H's diagonal blocks, one for each row of W, precondition if they take no more operations.
MAX_BLOCK_WORK = 10**9
# Conjugate gradients stop at this relative residual, or after this many iterations.
ACCURACY, MAX_ITERATIONS = 0.1, 500
# This share of the diagonal is added to it, to outweigh rounding.
JITTER = 1e-14


def has_small_blocks(model: Model, count: int) -> bool:
    """Return whether the Hessians of so many single rows of W are cheap to factorise."""
    return count * model.shape[1] ** 3 <= MAX_BLOCK_WORK


def newton_direction(point: Point, mu: float, clock: Clock) -> Floats:
    """Return the solution E, or if H is not positive definite another direction of descent."""
    if has_small_blocks(point.model, len(point.W)):
        return _conjugate_gradients(point, mu, _block_inverse(point, mu, clock), clock)
    return _conjugate_gradients(point, mu, _penalty_inverse(point, mu), clock)


def _row_blocks(point: Point, clock: Clock) -> Floats:
    """Return the Hessian of the loss by each row of W alone, with any negative curvature turned."""
    blocks = []
    for group, Z in zip(point.model.groups, point.Z, strict=True):
        h = abs(group.loss.diagonal(Z))
        blocks += [block.grams(h[block.samples], clock) for block in group.blocks]
    return np.concatenate(blocks)


def _conjugate_gradients(
    point: Point, mu: float, precondition: Callable[[Floats], Floats], clock: Clock
) -> Floats:
    """Unlike SciPy's, this stops at negative curvature, so that its result always descends."""
    E, residual = np.zeros(point.W.shape), -point.gradient
    search = precondition(residual).copy()
    size = first = inner(residual, search)
    for iteration in range(MAX_ITERATIONS):
        if iteration == E.size:  # But for rounding, they would have ended by now.
            return _factorised(point, mu, clock)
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
    """Factorise H + μI, or a stack of them, with μ raised until that is positive definite."""
    diagonal, eye = abs(H.diagonal(axis1=-2, axis2=-1)), np.eye(H.shape[-1])
    while True:
        try:
            return np.linalg.cholesky(H + eye * (mu + JITTER * diagonal[..., None])).astype(float)
        except np.linalg.LinAlgError:
            mu = max(4 * mu, JITTER * diagonal.max(), np.finfo(float).tiny)


def _inverses(H: Floats, mu: float) -> Callable[[Floats], Floats]:
    """Return the map that applies each of the (H + μI)⁻¹ to its own matrix of a stack."""
    roots = np.array([linalg.lapack.dtrtri(factor, lower=True)[0] for factor in _cholesky(H, mu)])
    return lambda E: roots.mT @ (roots @ E)


def row_solver(
    model: Model, inverses: Callable[[Floats], Floats], H: Floats, P: Floats
) -> Callable[[Floats], Floats]:
    """Invert a Hessian in which the tasks' rows meet only through v, by eliminating them.

    Row r has H_r from the loss and P_r from the penalty, and `inverses` applies the (H_r + P_r)⁻¹.
    What is left for v is 2·shared + Σ_r H_r (H_r + P_r)⁻¹ P_r, in which nothing cancels. A graph
    may join the rows within `inverses`, since it costs nothing to move all tasks alike.
    """
    if not model.n_shared:
        return lambda E: inverses(E[:, :, None])[:, :, 0]
    d = model.shape[1]
    by_task = -1, model.n_shared, d, d
    H = np.broadcast_to(H, (model.n_own, d, d))
    follows = (inverses(H) * model.is_feature).reshape(by_task)  # How far a row gives way to v.
    left = (follows.mT @ (P + JITTER * H * np.eye(d)).reshape(by_task)).sum(axis=0)
    left *= model.is_feature
    inverse_for_v = _inverses((left + left.mT) / 2 + 2 * model.shared * np.eye(d), 0)

    def solve(E: Floats) -> Floats:
        own = E[: model.n_own, :, None]
        passed_on = (follows.mT @ own.reshape(*by_task[:3], 1)).sum(axis=0)
        v = inverse_for_v(model.common(E)[:, :, None] - passed_on)
        return np.concatenate([inverses(own) - (follows @ v).reshape(own.shape), v])[:, :, 0]

    return solve


def _block_inverse(point: Point, mu: float, clock: Clock) -> Callable[[Floats], Floats]:
    """Precondition by each row's own Hessian, which suits few features however they are scaled."""
    model, H = point.model, _row_blocks(point, clock)
    band, P = model.graph if model.graph and model.graph.is_narrow else None, np.zeros(H.shape)
    for term, envelope in zip(model.terms, point.terms, strict=True):
        if term is not band:
            blocks = envelope.row_blocks()
            (H if term.with_shared else P)[:, : blocks.shape[1], : blocks.shape[1]] += blocks
    damped = P + mu * np.eye(H.shape[1])
    return row_solver(model, band.inverses(H + damped) if band else _inverses(H + P, mu), H, damped)


def _penalty_inverse(point: Point, mu: float) -> Callable[[Floats], Floats]:
    """Precondition by the penalty's Hessian and the diagonal of the loss's, which suits text."""
    model = point.model
    diagonal = np.zeros((model.n_own, model.shape[1]))
    for group, Z in zip(model.groups, point.Z, strict=True):
        group.squared.adjoint(abs(group.loss.diagonal(Z)), diagonal)
    diagonal = model.gathered(diagonal) + mu
    model.common(diagonal)[:] += 2 * model.shared
    model.add_adjoints(diagonal, model.others, [term.diagonal for term in point.terms[1:]])
    of_penalised = point.terms[0].preconditioner(model.penalised(diagonal))
    if not (model.intercept or model.n_shared):
        return of_penalised

    def apply(E: Floats) -> Floats:
        result = E / diagonal
        model.penalised(result)[:] = of_penalised(model.penalised(E))
        return result

    return apply
