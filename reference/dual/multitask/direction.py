"""Newton's direction by preconditioned conjugate gradients."""

from functools import partial

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask import blocks
from reference.dual.multitask.hessians import Linear
from reference.dual.multitask.lagrangian import System, add
from reference.dual.multitask.losses import inner
from reference.problems.checks import Floats

FEW_ENTRIES = 10**5  # The blocks may always take so many.
# Conjugate gradients stop at this relative residual, or after this many iterations.
ACCURACY, MAX_ITERATIONS = 0.1, 500


class Iterative:
    """Finds Newton's direction, or if the Hessian is not positive definite another of descent.

    Where a block for each row would outgrow the data, the rows pool theirs, until that once takes
    about as long as to form them all.
    """

    pools = True

    def __call__(self, system: System, clock: Clock) -> Floats:
        model, (rows, d) = system.point.model, system.point.W.shape
        solve = partial(_conjugate_gradients, system, clock)
        if not blocks.are_cheap(model, rows):
            return solve(_penalty_inverse(system))[0]
        if self.pools and not blocks.have_room(model, rows, FEW_ENTRIES):
            E, self.pools = solve(_pooled_inverse(system, clock), d)
            if self.pools or clock.expired:
                return E
        return solve(_block_inverse(system, clock))[0]


def _conjugate_gradients(
    system: System, clock: Clock, precondition: Linear, limit: int = MAX_ITERATIONS
) -> tuple[Floats, bool]:
    """Return the direction, and whether they ended within the limit.

    Unlike SciPy's, this stops at negative curvature, so that its result always descends.
    """
    residual = -system.point.gradient
    E, search = np.zeros(residual.shape), precondition(residual).copy()
    size = first = inner(residual, search)
    for iteration in range(limit):
        if iteration == E.size:  # But for rounding, they would have ended by now.
            return _factorised(system, clock), True
        image = system.times(search)
        curvature = inner(search, image)
        if not curvature > 0:
            return E + search * (size / -curvature if curvature < 0 else 1), True
        E = add(E, size / curvature, search)
        residual = add(residual, -size / curvature, image)
        scaled = precondition(residual)
        size, previous = inner(residual, scaled), size
        if size <= ACCURACY**2 * first or clock.expired:
            return E, True
        search *= size / previous
        search += scaled
    return E, False


def _factorised(system: System, clock: Clock) -> Floats:
    """Solve the system outright, with a product by the Hessian for each entry of W."""
    H, gradient = [], system.point.gradient
    for E in np.eye(gradient.size):
        clock.tick()
        H.append(system.times(E.reshape(gradient.shape)).ravel())
    solved = linalg.cho_solve((blocks.cholesky(np.array(H)), False), gradient.ravel())
    return -solved.reshape(gradient.shape)


def _block_inverse(system: System, clock: Clock, pooled: bool = False) -> Linear:
    """Precondition by each row's own Hessian, which suits few features however they are scaled."""
    model, n = system.point.model, system.point.model.n_features
    H = model.grams(system.loss_diagonal(), clock, pooled)
    P = np.tile(np.diag(system.of_weights), (len(H), 1, 1))
    is_banded = model.graph and not pooled and blocks.has_narrow_band(model.graph, n)
    graph = model.graph if is_banded else None
    for term, envelope in zip(model.terms, system.point.envelopes, strict=True):
        if term is not graph:
            own = (H if term.with_shared else P)[:, :n, :n]
            envelope.hessian.add_blocks(own, lambda A: A.mean(0, keepdims=True) if pooled else A)
    return blocks.inverse(model, H, P, graph)


def _pooled_inverse(system: System, clock: Clock) -> Linear:
    """Precondition by the mean of the rows' Hessians, scaled to the diagonal of each."""
    model, scale = system.point.model, _diagonal(system)
    inverse = _block_inverse(system, clock, pooled=True)
    model.penalised(scale)[:] += system.point.envelopes[0].hessian.diagonal()
    own = scale[: model.n_own]
    own[:] = np.sqrt(own.mean(axis=0) / own)
    model.common(scale)[:] = 1
    return lambda E: scale * inverse(scale * E)


def _penalty_inverse(system: System) -> Linear:
    """Precondition by the first term's Hessian and the diagonal of the rest, which suits text."""
    model, diagonal = system.point.model, _diagonal(system)
    of_penalised = system.point.envelopes[0].hessian.preconditioner(model.penalised(diagonal))
    if not (model.intercept or model.shared):
        return of_penalised

    def apply(E: Floats) -> Floats:
        result = E / diagonal
        model.penalised(result)[:] = of_penalised(model.penalised(E))
        return result

    return apply


def _diagonal(system: System) -> Floats:
    """Return the diagonal of the Hessian, but for the first term's part."""
    model = system.point.model
    diagonal = model.squared.adjoint(system.loss_diagonal()) + system.of_weights
    model.common(diagonal)[:] += 2 * model.shared
    for term, envelope in zip(model.terms[1:], system.point.envelopes[1:], strict=True):
        model.add_part(diagonal, term, envelope.hessian.diagonal())
    return diagonal
