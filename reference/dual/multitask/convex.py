"""Solve a convex model: keep the best primal and dual points until their values meet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from reference.dual.clock import Clock
from reference.dual.multitask import alternating, interior
from reference.dual.multitask.lagrangian import Lagrangian, Point
from reference.dual.multitask.model import Model
from reference.dual.multitask.multipliers import PATIENCE, Scales, rounds
from reference.dual.multitask.sparsity.penalty import Sparsity
from reference.problems.checks import Floats

# The interior-point method goes first if a step takes up to CHEAP operations. Up to AFFORDABLE, it
# takes over from the method of multipliers after STALLED rounds in a row with little progress.
# Under a sparse penalty it never goes first, as its zeros are not exact.
CHEAP, AFFORDABLE, STALLED = 10**8, 10**10, 5


class Pair(NamedTuple):
    """A primal point with its objective, and a dual point with an estimate of its value."""

    W: Floats
    upper: float
    G: list[Floats]
    lower: float


class Best:
    """The best points so far."""

    def __init__(self, start: Pair, tol: float, progress: Callable[[float], None] | None) -> None:
        self.W, self.upper, self.G, self.lower = start
        self.tol, self.progress = tol, progress

    @property
    def gap(self) -> float:
        return abs(self.upper - self.lower)

    @property
    def converged(self) -> bool:
        return self.gap <= self.tol / 2 * self.upper

    def follow(self, pairs: Iterator[Pair], patience: int) -> None:
        """Take pairs until the gap is closed, or `patience` in a row have hardly narrowed it."""
        milestone, idle = np.inf, 0
        while not self.converged and idle < patience and (pair := _next(pairs)):
            if pair.upper < self.upper:
                self.W, self.upper = pair.W, pair.upper
            # An estimate that the upper bound has since passed was too hopeful.
            if pair.lower > self.lower or self.lower > (1 + self.tol) * self.upper:
                self.G, self.lower = pair.G, pair.lower
            if self.progress is not None:
                self.progress(float(self.gap / self.upper) if self.gap else 0.0)
            milestone, idle = (self.gap, 0) if self.gap < 0.9 * milestone else (milestone, idle + 1)


def _next(pairs: Iterator[Pair]) -> Pair | None:
    """Return a method's next pair, or None if it has ended or its arithmetic has broken down."""
    try:
        pair = next(pairs)
    except (StopIteration, np.linalg.LinAlgError):
        return None
    return None if np.isnan([pair.upper, pair.lower]).any() else pair


def minimise(
    model: Model,
    W: Floats,
    G: list[Floats] | None,
    *,
    tol: float,
    clock: Clock,
    progress: Callable[[float], None] | None,
    passes_after: int = 1,
) -> tuple[Floats, list[Floats]]:
    """Return the best W and G found, starting from these. It aims below `tol`, for a margin.

    It leaves time on the clock for `passes_after` passes over the data. A certificate is about one.
    """
    with clock.keeping_back(passes_after):
        if G is None:
            G = [np.zeros(Z.shape) for Z in model.scores(W)]
        scales, work = Scales.of(model), interior.step_work(model)
        best = Best(Pair(W, model.objective(W), G, 0.0), tol, progress)
    with suppress(TimeoutError):
        clock.tick()
        if work > CHEAP or isinstance(model.penalty, Sparsity):
            pairs = map(_from_point, _points(model, scales, W, G, tol / 4, clock))
            best.follow(pairs, STALLED if work <= AFFORDABLE else PATIENCE)
        if work <= AFFORDABLE:
            best.follow(_interior(model, best, clock), PATIENCE)
    return best.W, best.G


def _points(
    model: Model, scales: Scales, W: Floats, G: list[Floats], tol: float, clock: Clock
) -> Iterator[Point]:
    if alternating.suits(model):
        phi = Lagrangian(model, -model.penalised(model.adjoint(G)), scales.rho)
        point = alternating.alternate(phi, W, tol, clock)
        yield point
        W, G = point.W, point.G
    yield from rounds(model, scales, W, G, clock)


def _from_point(point: Point) -> Pair:
    offset = sum(loss.offset for loss in point.losses)
    lower = _dual_value(point.model, point.W, point.G, point.M, offset)
    return Pair(point.V, point.objective, point.G, lower)


def _interior(model: Model, best: Best, clock: Clock) -> Iterator[Pair]:
    def pair(W: Floats, G: list[Floats]) -> Pair:
        G, offset = feasible(model, G)
        return Pair(W, model.objective(W), G, _dual_value(model, W, G, model.adjoint(G), offset))

    yield pair(best.W, best.G)
    for W, G in interior.path(model, best.W, best.gap, clock):
        yield pair(W, G)


def _dual_value(model: Model, W: Floats, G: list[Floats], M: Floats, offset: float) -> float:
    """Estimate the dual value at G, once it is made feasible, from M = Aᵀ(G) and -L*(G)."""
    return model.penalty.bound(net_offset(model, W, G, M, offset), model.penalised(M))


def feasible(model: Model, G: list[Floats]) -> tuple[list[Floats], float]:
    """Return a point near G at which L* is finite, and -L* there."""
    duals = [term.loss.dual(g) for term, g in zip(model.terms, G, strict=True)]
    return [g for g, _ in duals], sum(offset for _, offset in duals)


def net_offset(model: Model, W: Floats, G: list[Floats], M: Floats, offset: float) -> float:
    """Return -L*(G) less what the intercepts and the shared weights take from it."""
    if model.intercept:
        # Each task's G must sum to 0. Mending that costs about a score for each unit moved.
        sums = np.add.reduceat(G[0], [block.samples.start for block in model.blocks()])
        score = abs(model.scores(W)[0]).max()
        offset -= abs(sums).sum() * (score + abs(offset) / (abs(G[0]).sum() or 1))
        offset -= abs(W[:, -1]) @ abs(M[:, -1])
    return offset - model.price_conjugate(M)
