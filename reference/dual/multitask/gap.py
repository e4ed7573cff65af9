"""Primal and dual points, and the best of each so far."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from reference.dual.multitask.model import Model, squared_norm
from reference.problems.checks import Floats

NOISE = 2e-15  # A few roundings of G and of its products, as a share of a typical term of M.


class Pair(NamedTuple):
    """A primal point with its objective, and a dual point with an estimate of its value.

    `parts` has the multipliers of the model's `others`. The penalty takes what they leave.
    """

    W: Floats
    upper: float
    G: list[Floats]
    parts: list[Floats]
    lower: float

    @classmethod
    def first(cls, model: Model, W: Floats, G: list[Floats] | None) -> "Pair":
        """Return a starting point, of which it is only known that no objective is negative."""
        W, G = model.confined(W), G or model.scores(np.zeros(W.shape))
        parts = [np.zeros(model.penalised(W).shape) for _ in model.others]
        return cls(W, model.objective(W), G, parts, 0.0)


class Best:
    """The best points so far.

    The gap aims at `margin` times `tol`. Each pair that only meets `tol` widens the margin tenfold.
    An objective up to `negligible` counts as 0.
    """

    negligible = 0.0

    def __init__(
        self, start: Pair, tol: float, progress: Callable[[float], None] | None, margin: float = 1
    ) -> None:
        self.W, self.upper, self.G, self.parts, self.lower = start
        self.tol, self.progress, self.margin = tol, progress, margin

    @property
    def gap(self) -> float:
        return abs(self.upper - self.lower) if self.upper > self.negligible else 0.0

    @property
    def converged(self) -> bool:
        return self.gap <= self.margin * self.tol / 2 * self.upper

    def follow(self, pairs: Iterator[Pair], patience: int) -> None:
        """Take pairs until the gap is closed, or `patience` in a row have hardly narrowed it."""
        milestone, idle = np.inf, 0
        while not self.converged and idle < patience and (pair := _next(pairs)):
            if self.gap <= self.tol / 2 * self.upper:
                self.margin = min(10 * self.margin, 1)
            if pair.upper < self.upper:
                self.W, self.upper = pair.W, pair.upper
            # An estimate that the upper bound has since passed was too hopeful.
            if pair.lower > self.lower or self.lower > (1 + self.tol) * self.upper:
                self.G, self.parts, self.lower = pair.G, pair.parts, pair.lower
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


def feasible(model: Model, G: list[Floats]) -> tuple[list[Floats], float]:
    """Return a point near G at which L* is finite, and -L* there."""
    duals = [group.loss.dual(g) for group, g in zip(model.groups, G, strict=True)]
    return [g for g, _ in duals], sum(offset for _, offset in duals)


def net_offset(model: Model, W: Floats, G: list[Floats], M: Floats, offset: float) -> float:
    """Return -L*(G) less what the intercepts take from it."""
    if model.intercept and G[0].size:
        # Each task's G must sum to 0. Mending that costs about a score for each unit moved.
        starts = np.unique([block.samples.start for block in model.blocks()])
        sums = np.add.reduceat(G[0], starts[starts < len(G[0])])
        score = abs(model.scores(W)[0]).max()
        offset -= abs(sums).sum() * (score + abs(offset) / (abs(G[0]).sum() or 1))
        offset -= abs(W[:, -1]) @ abs(M[:, -1])
    return offset


def with_noise(model: Model, G: list[Floats], M: Floats) -> Floats:
    """Return M = Aᵀ(G), with each entry enlarged by about what rounding may hide.

    Otherwise, where a large feature's terms cancel, the luckiest rounding passes for the best G.
    """
    if model.penalty.is_zero:  # All of M is charged for.
        return M
    size = np.sqrt(squared_norm(G[0]) / max(G[0].size, 1))
    return M + np.copysign(NOISE * size * model.lengths, M)


def dual_value(model: Model, W: Floats, M: Floats, parts: list[Floats], offset: float) -> float:
    """Estimate the dual value from M = Aᵀ(G), the other terms' multipliers and `net_offset`."""
    M = model.add_adjoints(M.copy(), model.others, parts) if parts else M
    offset -= model.shared_conjugate(M)
    for term, part in zip(model.others, parts, strict=True):
        offset = term.bound(offset, part, model.argument(term, W))
    if model.penalty.is_zero:  # What is left of M must be 0. Mending that costs about ⟨M, W⟩.
        return offset - np.vdot(abs(model.penalised(M)), abs(model.penalised(W)) + model.units)
    return model.penalty.bound(offset, model.penalised(M))
