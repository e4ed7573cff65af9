"""A head start for the squared loss: the papers' two closed forms in turn (ADMM).

A ridge regression for each task alternates with the penalty's shrinkage. The subproblem is
that of the method of multipliers, given one cheap pass in place of Newton's method.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from reference.dual.clock import Clock
from reference.dual.multitask import direction
from reference.dual.multitask.gap import dual_value
from reference.dual.multitask.lagrangian import Lagrangian, Point
from reference.dual.multitask.model import Model, squared_norm
from reference.dual.multitask.terms import Graph
from reference.problems.checks import Floats

# The gap is measured, and ρ reviewed, after each batch of passes.
PASSES, MAX_BATCHES = 10, 40
# So many passes of a batch are extrapolated. DAMPING is for steps that are nearly dependent.
MEMORY, DAMPING = 8, 1e-10
MAX_ENTRIES = 2**22  # Of blocks that outgrow the data. Newton's method can be ten times as slow.
Iterate = dict[int, Floats]  # What each term that is split off is about to shrink.


def suits(model: Model) -> bool:
    """Return whether the closed forms exist, and cost much less than a Newton step."""
    group, band = model.groups[0], None if _separates(model) else model.graph
    count = len(group.blocks if model.box or band else group.distinct)
    has_room = group.table is None or direction.has_room(model, count, MAX_ENTRIES)
    is_small = has_room and direction.has_small_blocks(model, count)
    return group.loss.is_quadratic and is_small and (not band or band.is_narrow)


def _separates(model: Model) -> bool:
    """Return whether the tasks have one Hessian, and are few enough to diagonalise their graph."""
    return model.groups[0].alike and not model.box and model.n_own**3 <= direction.MAX_BLOCK_WORK


@np.errstate(over="ignore", invalid="ignore")
def alternate(phi: Lagrangian, W: Floats, tol: float, clock: Clock) -> Point:
    """Return a point whose gap is below `tol`, or the last one of a fixed number of passes.

    If ρ is lost in the rounding of a singular H, the passes diverge, and the start is returned.
    """
    model, rhos, start = phi.model, list(phi.rhos), W
    # The loss is constant - ⟨c, W⟩ + ⟨W, HW⟩/2, with a block of H for each distinct task.
    (origin,) = model.at_zero
    h = origin.curvature(np.ones(origin.gradient.shape))
    H = np.concatenate([b.grams(h[b.samples], clock) for b in model.groups[0].distinct])
    c, constant = -model.first_gradient, origin.value
    terms, multipliers = model.terms, list(phi.multipliers)
    # The quadratic terms join the regression. Each of the rest has a shrinkage.
    split = [k for k, term in enumerate(terms) if not term.is_quadratic]
    exact = [k for k, term in enumerate(terms) if term.is_quadratic]
    Y = {k: model.argument(terms[k], W) + multipliers[k] / rhos[k] for k in split}
    if len(split) == 1 and not model.box:  # A first multiplier may be far from any subgradient.
        Y = {k: model.penalised(W) + Y[k] - terms[k].shrunk(Y[k], rhos[k]) for k in split}
    inverted = _Inverted()
    inverse, M, V = _inverse(model, H, rhos, inverted), _times(model, H, W) - c, {}
    steps = np.empty((0 if model.box else MEMORY, len(split), *model.penalised(W).shape))
    for batch in range(MAX_BATCHES):
        # Solving for the change from a recent W keeps the inverse's rounding out of the answer.
        recent, seen = W, [model.argument(term, W) for term in terms]
        quadratics = [terms[k] for k in exact], [terms[k].gradient(seen[k]) for k in exact]
        gradient = model.add_adjoints(model.add_shared(M, W), *quadratics)
        for count in range(PASSES if split else 1):
            leaps = count == MEMORY and not model.box  # The ρ of a bound is uneven.
            before, pulled = _extrapolated(Y, steps) if leaps else Y, gradient.copy()
            for k in split:
                V[k] = terms[k].shrunk(before[k], rhos[k])
                multipliers[k] = rhos[k] * (before[k] - V[k])
                pull = multipliers[k] + rhos[k] * (seen[k] - V[k])
                model.add_adjoints(pulled, [terms[k]], [pull])
            W = recent - inverse(pulled)
            step = [terms[k].relaxation * (model.argument(terms[k], W) - V[k]) for k in split]
            if count < len(steps) and split:
                steps[count] = step
            if not leaps or sum(map(squared_norm, step)) <= squared_norm(steps[-1]):
                Y = {k: before[k] + change for k, change in zip(split, step, strict=True)}
        for k in exact:
            V[k] = model.penalised(W)
            multipliers[k] = terms[k].gradient(V[k])
        U = W.copy()
        model.penalised(U)[:] = V[0]
        U = model.confined(U, multipliers)
        upper = constant + np.vdot(U, _times(model, H, U) / 2 - c)
        upper += model.shared_cost(U) + model.regulariser(U)
        M = _times(model, H, W) - c
        lower = dual_value(model, W, M, multipliers[1:], constant - np.vdot(W, M + c) / 2)
        if upper - lower <= tol * upper or clock.expired or not np.isfinite(upper):
            break
        old = rhos.copy()
        for k in split:
            rhos[k] = terms[k].adapted(rhos[k], phi.rhos[k], multipliers[k], V[k], batch)
            Y[k] = V[k] + (Y[k] - V[k]) * (old[k] / rhos[k])
        if not all(map(np.array_equal, old, rhos)):
            del inverse
            inverse = _inverse(model, H, rhos, inverted)
    if not abs(upper) <= 2 * max(constant, model.objective(start) if model.box else 0):
        return Point(phi, start)  # That is far worse than W = 0.
    for k in split:
        if terms[k] is model.box:  # Its ρ has become too uneven for Newton's method.
            rhos[k] = phi.rhos[k]
        multipliers[k] = multipliers[k] + rhos[k] * (V[k] - model.argument(terms[k], W))
    return Point(Lagrangian(model, multipliers, rhos), W)


def _extrapolated(Y: Iterate, steps: Floats) -> Iterate:
    """Return the mean of the iterates under the weights that make the mean of their steps least.

    This is Anderson's acceleration. The steps led to Y, and so give the earlier iterates.
    """
    flat = steps.reshape(len(steps), -1)
    C = flat @ flat.T
    C.flat[:: len(C) + 1] *= 1 + DAMPING
    _, c, has_failed = linalg.lapack.dposv(C, np.ones(len(C)))
    if has_failed or not 0 < c.sum() < np.inf:
        return Y
    back = (c.cumsum()[:-1] / c.sum() @ flat[1:]).reshape(steps.shape[1:])
    return {k: Y[k] - change for k, change in zip(Y, back, strict=True)}


class _Inverted:
    """Inverts a stack of matrices. Under bounds, most soon stay the same from call to call."""

    stack = inverses = np.array(np.nan)

    def __call__(self, stack: Floats) -> Floats:
        changed = (stack != self.stack).any(axis=(1, 2))
        if self.stack.shape != stack.shape:
            self.inverses = np.empty(stack.shape)
        self.stack = stack
        self.inverses[changed] = np.linalg.inv(stack[changed])
        return self.inverses


def _inverse(
    model: Model, H: Floats, rhos: list[Any], inverted: _Inverted
) -> Callable[[Floats], Floats]:
    """Invert the regression's Hessian. Any P on the tasks' own rows is the same for all."""
    d, n = H.shape[1], model.is_feature.sum()
    P = np.zeros((d, d))
    for term, rho in zip(model.terms, rhos, strict=True):
        if term.with_shared:
            H = np.broadcast_to(H, (model.n_own, d, d)).copy()
            np.einsum("rjj->rj", H)[:, :n] += rho
        elif term is not model.graph:
            ridge = term.gradient(np.ones(n)) if term.is_quadratic else 0
            P.ravel()[: n * (d + 1) : d + 1] += ridge if np.count_nonzero(ridge) else rho
    total = H + P
    diagonal = np.einsum("rjj->rj", total)
    diagonal += direction.JITTER * diagonal + (diagonal == 0)  # An intercept may have no rows.
    if model.graph and _separates(model):
        inverses = _diagonalised(model.graph, total[0])
    elif model.graph:
        H, total = (np.broadcast_to(A, (model.n_own, d, d)) for A in (H, total))
        inverses = model.graph.inverses(total)
    else:
        invert: Any = inverted if model.box else np.linalg.inv
        inverses = partial(direction.each, invert(total))
    return direction.row_solver(model, inverses, H, P)


def _diagonalised(graph: Graph, H: Floats) -> Callable[[Floats], Floats]:
    """Invert the graph's Hessian plus one H for each row of W, by the eigenvectors of both."""
    weights = np.pad(2 * graph.weight, (0, len(H) - len(graph.weight)))
    (a, U), (b, Q) = np.linalg.eigh(graph.laplacian.toarray()), linalg.eigh(np.diag(weights), H)
    scale = 1 / (1 + np.outer(np.where(a > direction.JITTER * a[-1], a, 0), b.clip(0)))

    def apply(E: Floats) -> Floats:
        if len(E) == 1:  # It is the same for all rows, which the graph leaves free.
            return Q @ (Q.T @ E)
        return (U @ (scale * (U.T @ E.transpose(2, 0, 1) @ Q)) @ Q.T).transpose(1, 2, 0)

    return apply


def _times(model: Model, H: Floats, W: Floats) -> Floats:
    return model.gathered(direction.each(H, model.whole(W)[:, :, None])[:, :, 0])
