"""Solve a convex model: keep the best primal and dual points until their values meet."""

from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask import alternating, direct, variances, working_set
from reference.dual.multitask.direction import Iterative
from reference.dual.multitask.gap import Best, Pair
from reference.dual.multitask.lagrangian import Point
from reference.dual.multitask.magnitudes import Entries, Lengths
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE, Newton, rounds
from reference.dual.multitask.penalties import only_reads
from reference.errors import SolverError
from reference.problems.checks import Floats

# Newton's system is factorised from the start if a step takes up to CHEAP operations. Up to
# AFFORDABLE, that takes over from conjugate gradients after STALLED rounds with little progress.
CHEAP, AFFORDABLE, STALLED = 2 * 10**7, 10**10, 5
# With mixed terms or none, a certificate loses more in making G feasible than is estimated here.
MARGIN = 1e-3
NEGLIGIBLE = 1e-18  # This share of the loss at 0 is below its rounding.
STRETCH = 1e-11  # Of W, which may clear a margin that rounding leaves it just inside.
MAX_WEIGHT = 1e140  # The methods square it.


def minimise(
    model: Model,
    W: Floats,
    G: Floats | None,
    *,
    tol: float,
    clock: Clock,
    progress: Callable[[float], None] | None,
    passes_after: int = 1,
) -> Best:
    """Return the best points found, starting from W and G. It aims below `tol`, for a margin.

    It leaves time on the clock for `passes_after` passes over the data. A certificate is about one.
    """
    with clock.keeping_back(2 * passes_after):
        W, parts = model.confined(W), [np.zeros(model.penalised(W).shape) for _ in model.terms[1:]]
        if G is None:
            G = np.zeros(model.origin.gradient.shape)
            start = Pair(W, model.objective(W), G, parts, 0.0)
        else:
            start = Pair.of(model, W, G, parts)
        _check_sizes(model)
    best = Best(start, tol, progress, MARGIN if _is_mixed(model) else 1)
    if model.is_unpenalised:  # The optimum may be 0, and then no relative gap closes.
        best.negligible = NEGLIGIBLE * model.first_loss * tol
    best.report()
    if variances.suits(model):
        with np.errstate(all="ignore"):
            best.follow(variances.steps(model, best.W, clock), variances.PATIENCE)
    if working_set.suits(model):
        best.follow(working_set.rounds(model, best, clock, _close_gap), PATIENCE)
    elif not best.converged:
        _close_gap(model, best, clock)
    return best


def _is_mixed(model: Model) -> bool:
    """Return whether R is other than one norm, a ridge, or a sum of sparse norms."""
    if model.is_unpenalised or model.box or model.graph:
        return True
    return len(model.terms) > 1 and not only_reads(model.terms, Lengths, Entries)


def _check_sizes(model: Model) -> None:
    weight = model.terms[0].at(np.ones((1, 1)))
    if not (weight < MAX_WEIGHT and np.isfinite(np.linalg.norm(model.first_gradient))):
        raise SolverError(
            "the penalty's weights or loss_scale are so large that the solver's arithmetic "
            "would overflow; rescale the problem so that they are nearer 1"
        )


def _close_gap(model: Model, best: Best, clock: Clock) -> None:
    """Improve `best` on all of the model's features."""
    if alternating.suits(model):
        best.follow(alternating.alternate(model, best, clock), 1)
        if best.converged:
            return
    work = direct.step_work(model)
    if work > CHEAP:
        newton = Newton(Iterative(), clock)
        points = rounds(model, best.W, best.G, best.parts, newton)
        pairs = map(_pair, points)
        best.follow(pairs, STALLED if work <= AFFORDABLE else PATIENCE)
        if work > AFFORDABLE:
            return
        if best.gap > best.upper / 100:  # Under a hinge, the dual value lags until the last rounds.
            best.follow(pairs, 3 * STALLED)
        newton.direction = solver = direct.Direct()
        best.follow(_refined(points, solver, best, clock), STALLED)
    # The multipliers start afresh, since large features fill them with noise.
    solver, parts = direct.Direct(), [0 * part for part in best.parts]
    points = rounds(model, best.W, 0 * best.G, parts, Newton(solver, clock, careful=True))
    best.follow(_refined(points, solver, best, clock), PATIENCE)


def _pair(point: Point) -> Pair:
    return Pair.of(point.model, point.settled(), point.G, point.multipliers[1:])


def _refined(
    points: Iterator[Point], solver: direct.Direct, best: Best, clock: Clock
) -> Iterator[Pair]:
    """Yield each round's pair, with the dual point that its last factorisation gives.

    A large feature makes much of the small change that gives W its rank or its zeros. W goes
    without those if it is the better for it.
    """
    for point in points:
        clock.tick()
        model, (G, multipliers) = point.model, solver.multipliers(best.tol)
        pair = Pair.of(model, point.settled(), G, multipliers[1:], accurate=True)
        for W in map(model.confined, [point.W, (1 + STRETCH) * pair.W, (1 + STRETCH) * point.W]):
            upper = model.objective(W)
            if upper < (1 - best.tol / 10) * pair.upper:
                pair = pair._replace(W=W, upper=upper)
        yield pair
