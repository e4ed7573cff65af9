"""Solve a convex model: keep the best primal and dual points until their values meet."""

from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask import alternating
from reference.dual.multitask.lagrangian import Lagrangian, Point
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE, Scales, rounds
from reference.dual.multitask.penalty import singular_values
from reference.problems.checks import Floats


def minimise(
    model: Model,
    W: Floats,
    G: list[Floats] | None,
    *,
    tol: float,
    clock: Clock,
    progress: Callable[[float], None] | None,
) -> tuple[Floats, list[Floats]]:
    """Return the best W and G found, starting from these. It aims below `tol`, for a margin."""
    if G is None:
        G = [np.zeros(Z.shape) for Z in model.scores(W)]
    lower, upper = 0.0, model.loss(W) + model.penalty.at(model.penalised(W))
    if upper == 0:
        return W, G
    milestone, idle = np.inf, 0
    for point in _points(model, W, G, tol / 4, clock):
        if point.objective < upper:
            upper, W = point.objective, point.V
        # An estimate that the upper bound has since passed was too hopeful.
        if (value := _dual_value(point)) > lower or lower > (1 + tol) * upper:
            lower, G = value, point.G
        gap = abs(upper - lower)
        if progress is not None:
            progress(float(gap / upper) if gap else 0.0)
        milestone, idle = (gap, 0) if gap < 0.9 * milestone else (milestone, idle + 1)
        if gap <= tol / 2 * upper or idle >= PATIENCE:
            break
    return W, G


def _points(model: Model, W: Floats, G: list[Floats], tol: float, clock: Clock) -> Iterator[Point]:
    scales = Scales.of(model)
    if alternating.suits(model):
        phi = Lagrangian(model, -model.penalised(model.adjoint(G)), scales.rho)
        point = alternating.alternate(phi, W, tol, clock)
        yield point
        W, G = point.W, point.G
    yield from rounds(model, scales, W, G, clock)


def _dual_value(point: Point) -> float:
    """Estimate the dual value at the point's G, once it is made feasible."""
    model = point.model
    offset = sum(loss.offset for loss in point.losses)
    if model.intercept:
        # Each task's G must sum to 0. Mending that costs a score and an intercept for each unit
        # moved. The intercept is by far the greater where the features have a large mean.
        G, Z = point.G[0], point.Z[0]
        sums = np.add.reduceat(G, [block.samples.start for block in model.blocks()])
        offset -= abs(sums).sum() * (abs(Z).max() + abs(offset) / (abs(G).sum() or 1))
        offset -= abs(point.W[:, -1]) @ abs(point.M[:, -1])
    return model.penalty.dual_value(offset, singular_values(model.penalised(point.M)))
