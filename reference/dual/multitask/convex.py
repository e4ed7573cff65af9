"""Solve a convex model: keep the best primal and dual points until their values meet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask import alternating, interior, variances, working_set
from reference.dual.multitask.gap import Best, Pair, dual_value, feasible, net_offset, with_noise
from reference.dual.multitask.lagrangian import Lagrangian, Point
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE, Scales, first_multipliers, rounds
from reference.problems.checks import Floats

# The interior-point method goes first if a step takes up to CHEAP operations. Up to AFFORDABLE, it
# takes over from the method of multipliers after STALLED rounds in a row with little progress.
# Under a sparse penalty or bounds it never goes first, as its zeros are not exact.
CHEAP, AFFORDABLE, STALLED = 10**8, 10**10, 5
# With several terms or none, a certificate loses more in making G feasible than is estimated here.
MARGIN = 1e-3
NEGLIGIBLE = 1e-18  # This share of the loss at 0 is below its rounding.


def minimise(
    model: Model,
    W: Floats,
    G: list[Floats] | None,
    *,
    tol: float,
    clock: Clock,
    progress: Callable[[float], None] | None,
    passes_after: int = 1,
) -> Best:
    """Return the best points found, starting from W and G. It aims below `tol`, for a margin.

    It leaves time on the clock for `passes_after` passes over the data. A certificate is about one.
    """
    with clock.keeping_back(passes_after):
        margin = MARGIN if model.others or model.penalty.is_zero else 1
        best = Best(Pair.first(model, W, G), tol, progress, margin)
        if model.penalty.is_zero:  # The optimum may be 0, and then no relative gap closes.
            best.negligible = NEGLIGIBLE * model.origin[0] * tol
    if variances.suits(model):
        with np.errstate(all="ignore"):
            best.follow(variances.steps(model, best.W, clock), variances.PATIENCE)
    if model.penalty.selects_features and all(t.by_feature for t in model.others):
        best.follow(working_set.rounds(model, best, clock, _close_gap), PATIENCE)
    else:
        _close_gap(model, best, clock, passes_after)
    return best


def _close_gap(model: Model, best: Best, clock: Clock, passes_after: int = 0) -> None:
    """Improve `best` on all of the model's features."""
    with clock.keeping_back(passes_after):
        scales, work = Scales.of(model), interior.step_work(model)
    with suppress(TimeoutError):
        clock.tick()
        if work > CHEAP or model.box or not model.penalty.rotates_features:
            pairs = (_from_point(model, point) for point in _points(model, scales, best, clock))
            best.follow(pairs, STALLED if work <= AFFORDABLE else PATIENCE)
        if work <= AFFORDABLE:
            best.follow(_interior(model, best, clock), PATIENCE)


def _points(model: Model, scales: Scales, best: Best, clock: Clock) -> Iterator[Point]:
    W, G, parts = best.W, best.G, best.parts
    if alternating.suits(model):
        phi = Lagrangian(model, first_multipliers(model, G, parts), scales.rhos)
        point = alternating.alternate(phi, W, best.margin * best.tol / 4, clock)
        yield point
        W, G, parts = point.W, point.G, point.multipliers[1:]
    yield from rounds(model, scales, W, G, parts, clock)


def _from_point(model: Model, point: Point) -> Pair:
    offset = net_offset(model, point.W, point.G, point.M, sum(z.offset for z in point.losses))
    parts = point.multipliers[1:]
    lower = dual_value(model, point.W, with_noise(model, point.G, point.M), parts, offset)
    return Pair(point.V, point.objective, point.G, parts, lower)


def _interior(model: Model, best: Best, clock: Clock) -> Iterator[Pair]:
    """Yield the best so far, and then the path, whose G keeps clear of the constraints on M."""
    first = best.W, best.G, best.parts
    for found in chain([first], interior.path(model, best.W, best.gap, clock)):
        W, G, parts = found
        G, offset = feasible(model, G)
        M = model.accurate_adjoint(G)
        offset = net_offset(model, W, G, M, offset)
        M = with_noise(model, G, M) if found is first else M
        yield Pair(W, model.objective(W), G, parts, dual_value(model, W, M, parts, offset))
